// Frames become While nodes.
#pragma once

#include "api/log.h"
#include "ir/graph.h"

namespace pb2onnx::tf {

// Rebuilds the outermost loops that `roots` need. Their old nodes are left unused, and inner loops are copied as they
// are.
void rebuild_loops(Graph& graph, const Nodes& roots, Log& log);

}  // namespace pb2onnx::tf
