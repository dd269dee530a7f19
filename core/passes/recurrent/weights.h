// A cell's weights, as ONNX's node wants them.
#pragma once

#include <vector>

#include "passes/recurrent/cell.h"
#include "passes/recurrent/weighted_sum.h"

namespace pb2onnx::passes::recurrent {

struct CellWeights {
  std::vector<Columns> inputs;  // side by side they are the node's X
  Value* input = nullptr;       // W
  Value* recurrent = nullptr;   // R
  Value* bias = nullptr;        // B, or null
  Value* peepholes = nullptr;   // P, or null
};

// Whatever a gate sums up besides the cell's own state counts as an input.
CellWeights weights_of(Builder& build, SumReader& reader, const Cell& cell);

}  // namespace pb2onnx::passes::recurrent
