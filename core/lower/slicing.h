// TensorFlow's strided slices, for the ops that share their inputs and masks.
#pragma once

#include "lower/op_context.h"

namespace pb2onnx::lower {

// Slices `x` by the node's inputs 1 to 3 (begin, end, strides) and its five masks.
Value* strided_slice_of(OpContext& op, Value* x);
// `x`, with that slice of it replaced by `update`, which is broadcast.
Value* with_strided_slice(OpContext& op, Value* x, Value* update);

}  // namespace pb2onnx::lower
