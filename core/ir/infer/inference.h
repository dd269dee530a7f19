// Types and shapes of ONNX nodes. ONNX's own inference serves every op that has no rule here; a rule exists where
// that would lose a symbolic size, or for speed.
#pragma once

#include <cstddef>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/graph.h"
#include "support/hash_index.h"

namespace pb2onnx {

// A node that is about to be emitted.
struct Call {
  std::string_view op;
  const Values& inputs;
  const Attributes& attributes;
  size_t output_count;
  Symbols& symbols;

  Value* input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  // The elements of a small integer input of fixed shape. Those that nothing is known of become new variables.
  std::optional<Dims> contents(size_t index) const;
};

using Types = std::vector<Type>;
// One type an output. Refuses the graph where the inputs cannot be right.
using InferenceRule = Types (*)(const Call& call);
using InferenceRules = std::unordered_map<std::string_view, InferenceRule, OpHash>;

void add_elementwise_rules(InferenceRules& rules);
void add_movement_rules(InferenceRules& rules);
void add_reduction_rules(InferenceRules& rules);
void add_spatial_rules(InferenceRules& rules);

Types infer_types(const Call& call);
Types infer_with_onnx(const Call& call);

std::optional<Dims> contents_or_variables(Value* value, Symbols& symbols);
Dims broadcast(const Dims& a, const Dims& b);
// The sizes that a Shape node takes from its ranked input.
Dims shape_slice(const Call& call);

// Ops whose each output element depends only on the inputs' elements at the same place, after broadcasting.
bool is_elementwise(std::string_view op);
// Ops that give other values each time, and so are never folded or merged.
bool is_random(std::string_view op);

}  // namespace pb2onnx
