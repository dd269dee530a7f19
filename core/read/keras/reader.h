// Keras's files, and the layers models of TensorFlow.js.
#pragma once

#include "read/reader.h"

namespace pb2onnx::keras {

const Reader& reader();

}  // namespace pb2onnx::keras
