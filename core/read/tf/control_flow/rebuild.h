// TensorFlow 1 spells control flow as data flow, with Switch, Merge and frames. This turns it into TensorFlow 2's If,
// Case and While with closed regions, so that each is lowered once.
#pragma once

#include "api/log.h"
#include "ir/graph.h"

namespace pb2onnx::tf {

// The graph may be unsorted and have back edges; it and all its regions are left sorted, control inputs included.
// What the exit needs stays, through inputs or control inputs, and so does a node that nothing used before.
// Each Merge and Exit becomes an Identity of the same name. The new nodes have no attributes. A value that enters a
// loop unchanged is a variable that the body returns as it is.
void rebuild_control_flow(Graph& graph, Log& log);

}  // namespace pb2onnx::tf
