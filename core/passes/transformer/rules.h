// The rules of `fuse_transformers`.
#pragma once

#include <optional>

#include "ir/rewriter.h"

namespace pb2onnx::passes::transformer {

// At a Div.
Outcome fuse_rms_norm(Node& div, Rewriter& rewriter);
// At the MatMul that weighs the values.
Outcome fuse_attention(Node& product, Rewriter& rewriter);
// At an Attention.
Outcome take_in_heads(Node& attention, Rewriter& rewriter);
// At an Add, or a Concat.
Outcome fuse_rotation_as_sum(Node& sum, Rewriter& rewriter);
Outcome fuse_rotation_by_halves(Node& concat, Rewriter& rewriter);

// Square matrices, in the last two axes, that hold one number up to their diagonal and another above it.
struct Triangle {
  double seen;
  double hidden;
};
std::optional<Triangle> triangle_of(const Value* mask);

}  // namespace pb2onnx::passes::transformer
