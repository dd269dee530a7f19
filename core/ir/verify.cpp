#include <stdexcept>

#include "ir/graph.h"

namespace pb2onnx {
namespace {

void verify_inputs(const Node& node, const std::vector<bool>& is_visible) {
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Value* value = node.input(i);
    if (!value || value->constant() || is_visible[value->id()]) continue;
    const std::string source = value->producer() ? value->producer()->op : "a graph's input";
    throw std::logic_error(cat("input ", i, " of ", node.op, " ", node.name, " comes from ", source,
                               ", which is erased, later, or out of scope"));
  }
}

void verify_uses(const Value& value) {
  for (const Use& use : value.uses()) {
    if (!use.node->graph() || use.node->input(use.index) != &value) {
      throw std::logic_error(cat("a use by ", use.node->op, " is out of step"));
    }
  }
}

void verify_region(const Graph& graph, std::vector<bool>& is_visible) {
  Values defined;
  const auto define = [&](const Values& values) {
    for (Value* value : values) {
      verify_uses(*value);
      is_visible[defined.emplace_back(value)->id()] = true;
    }
  };
  define(graph.inputs());
  for (const Node* node = graph.first(); node; node = node->next()) {
    verify_inputs(*node, is_visible);
    for (const Graph* region : node->regions()) verify_region(*region, is_visible);
    define(node->outputs());
  }
  verify_inputs(graph.exit(), is_visible);
  for (const Value* value : defined) is_visible[value->id()] = false;
}

}  // namespace

void verify(const Graph& graph) {
  std::vector<bool> is_visible(graph.module().value_count());
  verify_region(graph, is_visible);
}

}  // namespace pb2onnx
