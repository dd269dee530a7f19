#include <array>

#include "read/reader.h"
#include "read/tf/reader.h"
#include "read/tfjs/reader.h"

namespace pb2onnx {

std::span<const Reader* const> readers() {
  static const std::array all{
      &tf::reader(),
      &tfjs::reader(),
  };
  return all;
}

}  // namespace pb2onnx
