#include "read/prune.h"

#include <algorithm>

namespace pb2onnx {
namespace {

bool is_loop(const Node& node) { return node.op == "While"; }

// An If's or a Case's first input chooses the branch, and is not passed to it.
size_t first_argument(const Node& node) { return is_loop(node) ? 0 : 1; }

template <typename List>
List chosen(const List& items, const std::vector<bool>& keep) {
  List kept;
  for (size_t i = 0; i < items.size(); ++i) {
    if (keep[i]) kept.push_back(items[i]);
  }
  return kept;
}

DTypes types_of(std::span<Value* const> values) {
  DTypes types;
  for (const Value* value : values) types.push_back(value->dtype());
  return types;
}

Graph& narrowed(Graph& region, const std::vector<bool>& keep_inputs, const Values& outputs) {
  Graph& narrow = region.module().add_graph(region.parent());
  for (Node* node : region.nodes()) narrow.move_node(*node);
  narrow.set_outputs(outputs);
  region.set_outputs({});
  for (Value* input : chosen(region.inputs(), keep_inputs)) input->replace_uses_with(narrow.add_input(input->type));
  return narrow;
}

// The lists of types and shapes follow the inputs and outputs.
void restate_attributes(Node& node, const std::vector<bool>& kept_outputs) {
  const DTypes arguments = types_of(std::span(node.inputs()).subspan(first_argument(node)));
  node.attributes.set(is_loop(node) ? "T" : "Tin", arguments);
  if (!is_loop(node)) node.attributes.set("Tout", types_of(node.outputs()));
  const Attribute* declared = node.attributes.find("output_shapes");
  const auto* listed = declared ? std::get_if<DeclaredShapes>(&declared->variant()) : nullptr;
  if (!listed || listed->empty()) return;
  DeclaredShapes shapes = *listed;
  shapes.resize(kept_outputs.size());
  node.attributes.set("output_shapes", chosen(shapes, kept_outputs));
}

// The IR cannot take an input or output away, so a narrower node replaces this one.
Node& drop_unneeded_slots(Node& node, const Liveness& liveness) {
  std::vector<bool> keep_outputs;
  for (const Value* output : node.outputs()) keep_outputs.push_back(liveness.is_needed(output));
  std::vector<bool> keep_arguments = keep_outputs;
  if (!is_loop(node)) {
    keep_arguments.assign(node.inputs().size() - 1, false);
    for (const Graph* region : node.regions()) {
      for (size_t i = 0; i < keep_arguments.size(); ++i) {
        if (liveness.is_needed(region->inputs()[i])) keep_arguments[i] = true;
      }
    }
  }
  std::vector<bool> keep_inputs = keep_arguments;
  keep_inputs.insert(keep_inputs.begin(), first_argument(node), true);

  Graph& graph = *node.graph();
  Node& narrow = graph.add_node(node.op, chosen(node.inputs(), keep_inputs), node.attributes, &node);
  narrow.name = node.name;
  narrow.control_inputs = node.control_inputs;
  for (Graph* region : node.regions()) {
    const bool is_test = is_loop(node) && region == node.regions().front();
    narrow.add_region(
        narrowed(*region, keep_arguments, is_test ? region->outputs() : chosen(region->outputs(), keep_outputs)));
  }
  for (Value* output : chosen(node.outputs(), keep_outputs)) output->replace_uses_with(narrow.add_output(output->type));
  restate_attributes(narrow, keep_outputs);
  graph.erase(node);
  return narrow;
}

}  // namespace

void Liveness::need(Value* root) {
  const Module& module = root->graph()->module();
  values_.resize(module.value_count());
  nodes_.resize(module.node_count());
  push(root);
  while (!waiting_.empty()) {
    const Value& value = *waiting_.back();
    waiting_.pop_back();
    if (const auto found = companions_.find(&value); found != companions_.end()) push(found->second);
    Node* producer = value.producer();
    if (!producer) {
      need_region_input(value);
      continue;
    }
    need_node(*producer);
    if (!producer->regions().empty()) need_region_output(*producer, value.output_index());
  }
}

void Liveness::push(Value* value) {
  if (!value || values_[value->id()]) return;
  values_[value->id()] = true;
  waiting_.push_back(value);
}

void Liveness::need_node(Node& node) {
  if (nodes_[node.id()]) return;
  nodes_[node.id()] = true;
  for (const Node* pivot : node.control_inputs) push(pivot->output());
  if (node.regions().empty()) {
    for (Value* input : node.inputs()) push(input);
  } else {
    push(is_loop(node) ? node.regions().front()->outputs().front() : node.input(0));
  }
}

void Liveness::need_region_output(Node& owner, size_t index) {
  if (is_loop(owner)) {
    push(owner.input(index));
    push(owner.regions().back()->outputs()[index]);
    return;
  }
  for (const Graph* region : owner.regions()) push(region->outputs()[index]);
}

void Liveness::need_region_input(const Value& input) {
  const Graph& region = *input.graph();
  const Node* owner = region.owner();
  if (!owner) return;
  const auto index = input.output_index();
  push(is_loop(*owner) ? owner->output(index) : owner->input(index + 1));
}

void prune(Graph& graph, const Liveness& liveness) {
  const Nodes nodes = graph.nodes();
  Nodes owners;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!liveness.is_needed(**node)) {
      graph.erase(**node);
    } else if (!(*node)->regions().empty()) {
      owners.push_back(*node);
    }
  }
  for (Node* owner : owners) {
    for (Graph* region : drop_unneeded_slots(*owner, liveness).regions()) prune(*region, liveness);
  }
}

}  // namespace pb2onnx
