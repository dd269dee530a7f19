// For ops whose lists name some axes: the same, with lists for all.
#pragma once

#include "ir/build/builder.h"

namespace pb2onnx {

// `list` has an element for each of `axes`, and `neutral` one for each axis of the tensor.
Value* for_all_axes(Value* list, const Ints& axes, Value* neutral, Builder& b);
// Null where the Resize names no axes, or crops.
Value* resize_on_all_axes(const Node& node, Builder& b);

}  // namespace pb2onnx
