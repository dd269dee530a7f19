// What the nodes of an ONNX graph demand of the sizes of its inputs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/graph.h"
#include "ir/sizes/atoms.h"

namespace pb2onnx {

struct SizeDemand {
  enum class Kind : uint8_t { equal, broadcasts, at_least };

  Kind kind;
  Dim left;
  Dim right;
  bool is_certain;  // its node runs in every call
};

// Each once, in the graph's order, and without those that hold whatever the sizes are.
std::vector<SizeDemand> size_demands(const Graph& graph);

// All that the sizes are made of, each after its operands.
std::vector<const Atom*> atoms_of(std::span<const Dim> dims);
// Null unless the size is just one variable.
const Atom* as_variable(Dim dim);

}  // namespace pb2onnx
