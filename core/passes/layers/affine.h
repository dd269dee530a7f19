// x * scale + shift with constants: what a bias, a scale and a batch norm all are.
#pragma once

#include <optional>

#include "ir/build/builder.h"

namespace pb2onnx::passes::layers {

// The constants broadcast against x. They are at least float32, so that a chain is rounded to float16 only once.
struct Affine {
  Value* x;
  Value* scale = nullptr;  // null: 1
  Value* shift = nullptr;  // null: 0
};

// The input that varies, if the node is such a function of it and keeps its shape. Computes nothing.
Value* affine_input(const Node& node);
// The node that reads that input. With mixed precision a Cast to float32, such ops and a Cast back count as one.
const Node& first_node_of(const Node& node);
// Of a node that has an `affine_input`.
Affine read_affine(const Node& node, Builder& builder);
Affine compose(const Affine& first, const Affine& second, Builder& builder);

// The type to compute on constants of this type in.
DType working_type(DType dtype);
// Whether every element's magnitude is 0 or within the bounds, which NaN never is. True for null.
bool has_magnitudes_within(const Value* constant, double least, double most);
// Whether the constants can be moved past other arithmetic without overflow or cancellation.
bool is_tame(const Affine& affine);
// The first and the last axis of a tensor of this rank along which the constants vary. Nothing where they are numbers.
std::optional<std::pair<int64_t, int64_t>> varying_axes(const Affine& affine, int64_t rank);

}  // namespace pb2onnx::passes::layers
