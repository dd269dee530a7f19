// A variable of a loop is Enter -> Merge -> Switch -> body -> NextIteration -> the Merge again, and leaves through an
// Exit on the Switch's false side. Frames are told apart by their edges: their names repeat once functions are inlined.
#include "read/tf/control_flow/loops.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ir/see_through.h"
#include "read/tf/control_flow/regions.h"

namespace pb2onnx::tf {
namespace {

struct Variable {
  Node* merge;
  Node* enter;
  Node* next;
};

struct Frame {
  Node* condition = nullptr;  // the LoopCond
  Nodes exits;
  std::vector<Variable> variables;
  Nodes constants;                        // Enters
  std::unordered_set<const Node*> gates;  // the Switches on the condition
};

Node* source_of(const Node& node, size_t input) {
  return node.input(input) != nullptr ? skip_identities(node.input(input))->producer() : nullptr;
}

Node& gate_of(const Node& exit) {
  Node* gate = source_of(exit, 0);
  if (gate == nullptr || !is_switch(*gate)) refuse_control_flow(exit, "does not follow a Switch");
  return *gate;
}

// The nodes that use a value, directly or through Identities.
Nodes users_of(const Value* value) {
  Nodes users;
  for (const Use& use : real_uses(value)) users.push_back(use.node);
  std::ranges::sort(users, {}, &Node::id);
  return users;
}

std::optional<Variable> as_variable(Node& merge) {
  if (!is_merge(merge) || merge.inputs().size() != 2) return std::nullopt;
  Node* enter = source_of(merge, 0);
  Node* next = source_of(merge, 1);
  if (enter == nullptr || next == nullptr) return std::nullopt;
  if (is_next_iteration(*enter)) std::swap(enter, next);
  if (!is_next_iteration(*next)) return std::nullopt;
  if (!is_enter(*enter)) refuse_control_flow(merge, "closes a loop that no Enter opens");
  return Variable{.merge = &merge, .enter = enter, .next = next};
}

// Walks back from the exits to the Enters. The depth counts the inner frames around a node's output.
void find_members(Frame& frame) {
  std::vector<std::pair<Node*, int>> pending;
  std::unordered_set<const Node*> seen;
  const auto visit = [&](Node* node, int depth) {
    if (seen.insert(node).second) pending.emplace_back(node, depth);
  };
  for (const Node* exit : frame.exits) visit(&gate_of(*exit), 0);
  while (!pending.empty()) {
    const auto [node, depth] = pending.back();
    pending.pop_back();
    if (depth == 0 && is_enter(*node)) {
      frame.constants.push_back(node);
    } else if (const auto variable = depth == 0 ? as_variable(*node) : std::nullopt) {
      frame.variables.push_back(*variable);
      visit(variable->next, 0);
    } else {
      const int inner = depth + static_cast<int>(is_exit(*node)) - static_cast<int>(is_enter(*node));
      for (Node* source : predecessors(*node)) visit(source, inner);
    }
  }
  std::ranges::sort(frame.variables, {}, [](const Variable& variable) { return variable.merge->id(); });
  std::ranges::sort(frame.constants, {}, &Node::id);
}

Frame frame_of(const Node& exit) {
  Frame frame;
  frame.condition = source_of(gate_of(exit), 1);
  if (frame.condition == nullptr || frame.condition->op != "LoopCond") {
    refuse_control_flow(exit, "leaves a loop that has no LoopCond");
  }
  for (const Node* gate : users_of(frame.condition->output())) {
    if (!is_switch(*gate) || !frame.gates.insert(gate).second) continue;
    for (Node* user : users_of(gate->output(0))) {
      if (is_exit(*user)) frame.exits.push_back(user);
    }
  }
  if (std::ranges::find(frame.exits, &exit) == frame.exits.end()) {
    refuse_control_flow(exit, "leaves its loop while the condition holds");
  }
  find_members(frame);
  return frame;
}

class LoopBuilder {
 public:
  LoopBuilder(Graph& graph, Frame frame) : graph_(&graph), frame_(std::move(frame)) {
    for (const Variable& variable : frame_.variables) add_slot(*variable.merge, *variable.enter);
    for (const Node* enter : frame_.constants) add_slot(*enter, *enter);
  }

  Node& build() {
    Node& loop = graph_->add_node("While", initial_);
    loop.name = scope_of(*frame_.condition);
    loop.control_inputs = controls_;
    for (const Value* initial : initial_) loop.add_output({.dtype = initial->dtype()});
    loop.add_region(test());
    loop.add_region(body());
    for (Node* exit : frame_.exits) {
      const auto slot = slots_.find(source_of(gate_of(*exit), 0));
      if (slot == slots_.end()) refuse_control_flow(*exit, "returns what is no variable of its loop");
      turn_into_identity(*exit, loop.output(slot->second));
      exit->control_inputs.clear();
    }
    return loop;
  }

 private:
  void add_slot(const Node& inside, const Node& enter) {
    if (enter.input(0) == nullptr) refuse_control_flow(enter, "has no input");
    slots_[&inside] = initial_.size();
    initial_.push_back(enter.input(0));
    controls_.insert(controls_.end(), enter.control_inputs.begin(), enter.control_inputs.end());
  }

  Graph& new_region() const {
    Graph& region = graph_->module().add_graph(graph_);
    for (const Value* initial : initial_) region.add_input({.dtype = initial->dtype()});
    return region;
  }

  RegionCopier copier_into(Graph& region) const {
    const auto argument = [this, &region](const Value* value) {
      if (value->producer() == nullptr) refuse_control_flow(*frame_.condition, "rules a loop with an input inside it");
      if (value->output_index() != 0) refuse_control_flow(*value->producer(), "tells which turn of a loop it is");
      return region.inputs().at(slots_.at(value->producer()));
    };
    const auto is_open = [this](const Node& node) { return &node == frame_.condition || frame_.gates.contains(&node); };
    return RegionCopier(region, {.contains = [this](const Node& node) { return !slots_.contains(&node); },
                                 .is_open = is_open,
                                 .argument = argument});
  }

  Graph& test() const {
    Graph& region = new_region();
    region.set_outputs({copier_into(region).copy(frame_.condition->output())});
    return region;
  }

  Graph& body() const {
    Graph& region = new_region();
    RegionCopier copier = copier_into(region);
    Values outputs = region.inputs();
    for (size_t i = 0; i < frame_.variables.size(); ++i) {
      Node* next = copier.copy(*frame_.variables[i].next);
      turn_into_identity(*next, next->inputs().at(0));
      outputs[i] = next->output();
    }
    region.set_outputs(outputs);
    return region;
  }

  Graph* graph_;
  Frame frame_;
  std::unordered_map<const Node*, size_t> slots_;  // of the Merges and the constants' Enters
  Values initial_;
  Nodes controls_;
};

}  // namespace

void rebuild_loops(Graph& graph, const Nodes& roots, Log& log) {
  Nodes pending = roots;
  std::unordered_set<const Node*> seen(roots.begin(), roots.end());
  while (!pending.empty()) {
    Node* node = pending.back();
    pending.pop_back();
    if (is_enter(*node) || is_next_iteration(*node)) refuse_control_flow(*node, "is in a loop that no Exit leaves");
    if (is_exit(*node)) {
      const Node& loop = LoopBuilder(graph, frame_of(*node)).build();
      log.note(kRebuildTopic, cat("Rebuilt the frame ", loop.name, " as a loop."), {loop.name});
    }
    for (Node* source : predecessors(*node)) {
      if (seen.insert(source).second) pending.push_back(source);
    }
  }
}

}  // namespace pb2onnx::tf
