// One notation for Transpose, Squeeze, Unsqueeze and the Reshapes that only add or drop unit axes.
#pragma once

#include <optional>

#include "ir/build/builder.h"

namespace pb2onnx::passes::layout {

// For each axis of a tensor, the axis of another that it shows, or kUnit. The axes that it leaves out have size 1.
using View = Ints;
inline constexpr int64_t kUnit = -1;

// What the node's output shows of its first input, if it does nothing else.
std::optional<View> view_of(const Node& node);

// `outer` is a view of a tensor that is the view `inner` of a third. The result is a view of the third.
View through(const View& inner, const View& outer);
// The way back to a tensor of this rank.
View undone(const View& view, int64_t rank);
// The axis that shows `axis`, or kUnit.
int64_t position_of(const View& view, int64_t axis);
View without_units(View view);
// Marks every axis of size 1 as kUnit, so that views which give the same tensor are equal.
View canonical(View view, const Dims& dims);
Dims dims_of(const View& view, const Dims& dims);

// A constant for Reshape's second input, in which 0 copies a size. With both 0 and -1 it fails on an empty tensor.
std::optional<Ints> reshape_target(const Dims& from, const Dims& to, bool may_copy_and_infer);

// Both views are canonical, of one tensor, and `x` is the first. Emits at most two nodes.
// Where only unit axes move, `prefer_reshape` chooses between a Reshape and a Transpose.
Value* change_view(Builder& builder, Value* x, const View& from, const View& to, bool prefer_reshape);
// `view` of x.
Value* emit_view(Builder& builder, Value* x, const View& view);

}  // namespace pb2onnx::passes::layout
