#include "ir/census.h"

#include <algorithm>

#include "support/hash_index.h"

namespace pb2onnx {
namespace {

// In one walk, since a large graph does not fit in the processor's caches.
void take(Census& census, const Graph& graph, HashIndex& ops_by_name) {
  for (Node* node = graph.first(); node; node = node->next()) {
    for (const Graph* region : node->regions()) take(census, *region, ops_by_name);
    census.nodes.push_back(node);
    census.id_of_node.push_back(node->id());
    const uint32_t hash = hash_of(node->op);
    const auto known = ops_by_name.find(hash, [&](uint32_t op) { return census.ops[op] == node->op; });
    census.op_of_node.push_back(known.value_or(census.ops.size()));
    if (known) continue;
    ops_by_name.add(hash, census.ops.size());
    census.ops.push_back(node->op);
  }
}

}  // namespace

Census::Census(const Graph& graph) : revision(graph.module().revision()) {
  nodes.reserve(graph.size());
  id_of_node.reserve(graph.size());
  op_of_node.reserve(graph.size());
  HashIndex ops_by_name;
  take(*this, graph, ops_by_name);
}

size_t Census::count(std::string_view op) const {
  const auto place = static_cast<uint32_t>(std::ranges::find(ops, op) - ops.begin());
  return static_cast<size_t>(std::ranges::count(op_of_node, place));
}

}  // namespace pb2onnx
