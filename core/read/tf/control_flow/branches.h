// Switch and Merge become If and Case.
#pragma once

#include "api/log.h"
#include "ir/graph.h"

namespace pb2onnx::tf {

// Of a sorted graph without frames. Leaves the old nodes unused, and the graph unsorted. A Merge that more than one
// predicate decides leaves smaller Merges in the new regions.
void rebuild_branches(Graph& graph, Log& log);

}  // namespace pb2onnx::tf
