// Finding the steps of an unrolled layer. The last step is the pattern: the nodes between its output and the output
// before. Laying it over the step before shows which of its operands are states, which change from step to step, and
// which stay. Then it is laid over each earlier step in turn.
#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "ir/build/builder.h"

namespace pb2onnx::passes::recurrent {

struct Step {
  Values previous;  // the states that it starts from, the output first; nulls for zeros that were folded in
  Values next;
  Values inputs;
  Nodes stateful;  // the nodes that need a state
};

struct UnrolledLayer {
  Nodes pattern;  // the last step's nodes, with the inputs' kernels, in an order that can be run
  std::vector<Step> steps;
};

// The layer whose last two outputs these are, if any.
std::optional<UnrolledLayer> find_steps(Builder& build, Value* output, Value* output_before);

}  // namespace pb2onnx::passes::recurrent
