// The values of a Lite file's tensors. Only strings and sparse tensors come into the heap.
#pragma once

#include "read/tflite/file.h"

namespace pb2onnx::tflite {

// Dense, and with int4 as int8.
Tensor stored_value(File& file, const TensorDef& tensor);
// What a variable tensor holds before the first call: a real 0.
Tensor blank_value(File& file, const TensorDef& tensor);
// As float32. An empty grid only changes the type.
Tensor real_numbers(const Tensor& levels, Grid grid);

}  // namespace pb2onnx::tflite
