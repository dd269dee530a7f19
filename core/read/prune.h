// Keeps only what the outputs need, down to single outputs of branches and single variables of loops.
#pragma once

#include <unordered_map>
#include <vector>

#include "ir/graph.h"

namespace pb2onnx {

class Liveness {
 public:
  // Marks the value and all that it depends on, through data and control edges.
  void need(Value* root);
  // From now on, what needs `value` needs `other` too.
  void need_along(const Value* value, Value* other) { companions_[value] = other; }
  bool is_needed(const Value* value) const { return is_marked(values_, value->id()); }
  bool is_needed(const Node& node) const { return is_marked(nodes_, node.id()); }

 private:
  static bool is_marked(const std::vector<bool>& marks, size_t id) { return id < marks.size() && marks[id]; }
  void push(Value* value);
  void need_node(Node& node);
  void need_region_output(Node& owner, size_t index);
  void need_region_input(const Value& input);

  std::vector<bool> values_;
  std::vector<bool> nodes_;
  Values waiting_;
  std::unordered_map<const Value*, Value*> companions_;
};

// `liveness` must hold the graph's outputs.
void prune(Graph& graph, const Liveness& liveness);

}  // namespace pb2onnx
