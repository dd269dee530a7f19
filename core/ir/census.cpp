#include "ir/census.h"

#include <algorithm>

#include "ir/hash_index.h"

namespace pb2onnx {

Census::Census(const Graph& graph) : revision(graph.module().revision()), nodes(graph.all_nodes()) {
  HashIndex index;
  id_of_node.reserve(nodes.size());
  op_of_node.reserve(nodes.size());
  for (const Node* node : nodes) {
    id_of_node.push_back(node->id());
    const uint32_t hash = hash_of(node->op);
    const auto known = index.find(hash, [&](uint32_t op) { return ops[op] == node->op; });
    op_of_node.push_back(known.value_or(ops.size()));
    if (known) continue;
    index.add(hash, ops.size());
    ops.push_back(node->op);
  }
}

size_t Census::count(std::string_view op) const {
  const auto place = static_cast<uint32_t>(std::ranges::find(ops, op) - ops.begin());
  return static_cast<size_t>(std::ranges::count(op_of_node, place));
}

}  // namespace pb2onnx
