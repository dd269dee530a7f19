#include <array>

#include "read/keras/reader.h"
#include "read/reader.h"
#include "read/tf/reader.h"
#include "read/tfjs/reader.h"
#include "read/tflite/reader.h"

namespace pb2onnx {

std::span<const Reader* const> readers() {
  static const std::array all{
      &tflite::reader(),
      &keras::reader(),
      &tf::reader(),
      &tfjs::reader(),
  };
  return all;
}

}  // namespace pb2onnx
