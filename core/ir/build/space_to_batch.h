// TensorFlow's SpaceToBatchND and BatchToSpaceND in plain ONNX.
//
// With a constant block they are first emitted as pseudo-ops of the same names, for the dilation pass to find:
// the inputs are the tensor and an int64 [M,2] of paddings or crops, and `block_shape` is an attribute.
#pragma once

#include "ir/build/builder.h"

namespace pb2onnx {

// `block` is an int64 vector of fixed length M, and `x` has a known rank.
Value* space_to_batch(Builder& builder, Value* x, Value* block, Value* paddings);
Value* batch_to_space(Builder& builder, Value* x, Value* block, Value* crops);

}  // namespace pb2onnx
