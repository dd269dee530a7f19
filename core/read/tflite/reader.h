// TensorFlow Lite's files.
#pragma once

#include "read/reader.h"

namespace pb2onnx::tflite {

const Reader& reader();

}  // namespace pb2onnx::tflite
