#include "read/tf/control_flow/rebuild.h"

#include <algorithm>
#include <unordered_set>

#include "api/problem.h"
#include "read/tf/control_flow/branches.h"
#include "read/tf/control_flow/loops.h"
#include "read/tf/control_flow/regions.h"

namespace pb2onnx::tf {
namespace {

// The nodes that nothing needs, which are there for their effects, and then the exit.
Nodes roots_of(const Graph& graph) {
  Nodes roots = graph.nodes();
  roots.push_back(&graph.exit());
  std::unordered_set<const Node*> needed;
  for (const Node* node : roots) {
    for (const Node* source : predecessors(*node)) needed.insert(source);
  }
  erase_if(roots, [&](const Node* node) { return needed.contains(node); });
  return roots;
}

// The nodes that the roots need, each after its inputs and control inputs, and otherwise in the order they had.
Nodes needed_in_order(const Graph& graph, const Nodes& roots) {
  std::unordered_set<const Node*> needed(roots.begin(), roots.end());
  for (Nodes pending = roots; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    for (Node* source : predecessors(*node)) {
      if (needed.insert(source).second) pending.push_back(source);
    }
  }
  Nodes order;
  std::unordered_map<const Node*, bool> is_placed;
  Nodes stack = graph.nodes();
  erase_if(stack, [&](const Node* node) { return !needed.contains(node); });
  std::ranges::reverse(stack);
  while (!stack.empty()) {
    Node* node = stack.back();
    const auto [entry, is_new] = is_placed.try_emplace(node, false);
    if (!is_new) {
      if (!entry->second) order.push_back(node);
      entry->second = true;
      stack.pop_back();
      continue;
    }
    for (Node* source : predecessors(*node)) {
      const auto found = is_placed.find(source);
      if (found == is_placed.end()) {
        if (source->graph() == &graph) stack.push_back(source);
      } else if (!found->second) {
        throw Refusal({{.code = "cycle",
                        .message = cat("The graph has a cycle through the node \"", source->name, "\"."),
                        .hint = "TensorFlow cannot run it either. Export the model again.",
                        .node = source->name,
                        .op = source->op}});
      }
    }
  }
  return order;
}

void prune_and_sort(Graph& graph, const Nodes& roots) {
  const Nodes order = needed_in_order(graph, roots);
  const std::unordered_set<const Node*> kept(order.begin(), order.end());
  Nodes unused = graph.nodes();
  erase_if(unused, [&](const Node* node) { return kept.contains(node); });
  // An old frame is a cycle, so no order of erasing would do without this.
  for (Node* node : unused) node->set_inputs({});
  for (Node* node : unused) graph.erase(*node);
  for (Node* node : order) graph.move_node(*node);
}

void rebuild(Graph& graph, Log& log, size_t depth) {
  if (depth > kDeepestNesting) refuse_control_flow(*graph.owner(), "lies in too many nested loops and branches");
  const Nodes roots = roots_of(graph);
  rebuild_loops(graph, roots, log);
  prune_and_sort(graph, roots);
  if (std::ranges::any_of(graph.nodes(), [](const Node* node) { return is_switch(*node) || is_merge(*node); })) {
    rebuild_branches(graph, log);
    prune_and_sort(graph, roots);
  }
  for (const Node* node : graph.nodes()) {
    for (Graph* region : node->regions()) rebuild(*region, log, depth + 1);
  }
}

}  // namespace

void rebuild_control_flow(Graph& graph, Log& log) { rebuild(graph, log, 0); }

}  // namespace pb2onnx::tf
