// The nodes of a graph and its regions, with their ops numbered. Most passes look for a few ops and find none, so they
// share one walk of the graph for as long as it stays the same.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace pb2onnx {

struct Census {
  explicit Census(const Graph& graph);
  size_t count(std::string_view op) const;

  uint64_t revision;  // the module's, when it was taken
  Nodes nodes;        // as Graph::all_nodes() gives them
  std::vector<uint32_t> id_of_node;
  std::vector<uint32_t> op_of_node;  // places in `ops`
  Strings ops;
};

}  // namespace pb2onnx
