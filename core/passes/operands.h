// Questions that folds and fusions ask about a node's operands.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/graph.h"

namespace pb2onnx::passes {

// The number in a constant of one element.
std::optional<double> single_number(const Value* value);

// A binary node with exactly one constant input.
struct WithConstant {
  Value* x;
  Value* constant;
  bool is_constant_first;
};
std::optional<WithConstant> with_constant(const Node& node);
// The same, for a constant of one element that adds no axes to the result.
std::optional<WithConstant> with_number(const Node& node);

// The producer, if only one node uses the value, so that a rewrite of that node can take its place.
Node* private_producer(const Value* value);
// Whether nothing but `user` reads the value's elements. Others may read its shape.
bool only_feeds(const Value* value, const Node& user);

// Whether both are one value, or constants with the same elements. Either may be null.
bool is_same_tensor(const Value* a, const Value* b);
// Whether both have the same rank and provably the same sizes.
bool same_dims(const Value* a, const Value* b);
// A reduction's constant axes, counted from the front and sorted.
std::optional<Ints> reduced_axes(const Node& node);
bool keeps_dims(const Node& reduction);

// Whether another copy of this constant would make the model noticeably larger.
bool is_large_and_shared(const Value* weights);

}  // namespace pb2onnx::passes
