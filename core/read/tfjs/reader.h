// The reader of TensorFlow.js graph models. Layers models are Keras's.
#pragma once

#include "read/reader.h"

namespace pb2onnx::tfjs {

const Reader& reader();

}  // namespace pb2onnx::tfjs
