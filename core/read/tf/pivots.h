// The control edges that matter once effects are data.
#pragma once

#include "ir/graph.h"

namespace pb2onnx::tf {

// Leaves each node only the control edges that place it in a branch or a frame of TensorFlow 1. The others order
// effects, which are data by now, or run checks and prints, which we drop.
void keep_only_pivots(Graph& graph);

}  // namespace pb2onnx::tf
