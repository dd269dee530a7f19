#include "read/tf/control_flow/regions.h"

#include "api/problem.h"

namespace pb2onnx::tf {
namespace {

Node& add_twin(Graph& graph, const Node& node) {
  Node& twin = graph.add_node(node.op, {}, node.attributes);
  twin.name = node.name;
  for (const Value* output : node.outputs()) twin.add_output(output->type);
  return twin;
}

Graph& clone_region(const Graph& region, Graph& parent) {
  Graph& clone = parent.module().add_graph(&parent);
  std::unordered_map<const Value*, Value*> arguments;
  for (const Value* input : region.inputs()) arguments[input] = clone.add_input(input->type);
  RegionCopier copier(clone, {.contains = [](const Node&) { return true; },
                              .is_open = [](const Node&) { return false; },
                              .argument = [&](Value* value) { return arguments.at(value); }});
  Values outputs;
  for (Value* output : region.outputs()) outputs.push_back(copier.copy(output));
  clone.set_outputs(outputs);
  for (Node* effect : region.exit().control_inputs) clone.exit().control_inputs.push_back(copier.copy(*effect));
  return clone;
}

}  // namespace

bool is_switch(const Node& node) { return node.op == "Switch" || node.op == "RefSwitch" || node.op == "_SwitchN"; }
bool is_merge(const Node& node) { return node.op == "Merge" || node.op == "RefMerge"; }
bool is_enter(const Node& node) { return node.op == "Enter" || node.op == "RefEnter"; }
bool is_exit(const Node& node) { return node.op == "Exit" || node.op == "RefExit"; }
bool is_next_iteration(const Node& node) { return node.op == "NextIteration" || node.op == "RefNextIteration"; }

Nodes predecessors(const Node& node) {
  Nodes found;
  for (const Value* input : node.inputs()) {
    if (input != nullptr && input->producer() != nullptr) found.push_back(input->producer());
  }
  for (Node* control : node.control_inputs) {
    if (control->graph() != nullptr) found.push_back(control);
  }
  return found;
}

Value* skip_identities(Value* value) {
  // The bound ends a cycle of Identities, which sorting then reports.
  for (size_t left = value->graph() != nullptr ? value->graph()->size() : 0; left > 0; --left) {
    const Node* identity = value->producer_if("Identity");
    if (identity == nullptr || identity->input(0) == nullptr) break;
    value = identity->input(0);
  }
  return value;
}

std::string scope_of(const Node& node) { return node.name.substr(0, node.name.rfind('/')); }

void turn_into_identity(Node& node, Value* value, size_t output_count) {
  node.op = "Identity";
  node.attributes = {};
  node.set_inputs({value});
  for (size_t i = 1; i < output_count; ++i) node.output(i)->replace_uses_with(node.output());
}

void refuse_control_flow(const Node& node, std::string_view fault) {
  throw Refusal({{.code = "invalid-graph",
                  .message = cat("The ", node.op, " node \"", node.name, "\" ", fault, "."),
                  .hint = "Choose inputs and outputs that lie outside every loop, or export the model again.",
                  .node = node.name,
                  .op = node.op}});
}

Value* RegionCopier::copy(Value* value) {
  Value* result = counterpart(value);
  connect_all();
  return result;
}

Node* RegionCopier::copy(Node& node) {
  Node* result = copy_of(node);
  connect_all();
  return result;
}

Node* RegionCopier::copy_of(Node& node) {
  Node*& copy = copies_[&node];
  if (copy == nullptr) {
    copy = &add_twin(*region_, node);
    unconnected_.push_back(&node);
  }
  return copy;
}

Value* RegionCopier::counterpart(Value* value) {
  if (value == nullptr || value->constant() != nullptr) return value;
  Node* producer = value->producer();
  if (producer == nullptr || !boundary_.contains(*producer)) return boundary_.argument(value);
  return copy_of(*producer)->output(boundary_.is_open(*producer) ? 0 : value->output_index());
}

void RegionCopier::connect_all() {
  while (!unconnected_.empty()) {
    const Node* node = unconnected_.back();
    unconnected_.pop_back();
    connect(*node, *copies_.at(node));
  }
}

void RegionCopier::connect(const Node& node, Node& copy) {
  if (boundary_.is_open(node)) {
    turn_into_identity(copy, counterpart(node.input(0)));
  } else {
    Values inputs;
    for (Value* input : node.inputs()) inputs.push_back(counterpart(input));
    copy.set_inputs(inputs);
  }
  for (Node* control : node.control_inputs) {
    if (control->graph() == nullptr) continue;
    if (boundary_.contains(*control)) {
      copy.control_inputs.push_back(copy_of(*control));
    } else {
      outer_controls_.push_back(control);
    }
  }
  for (const Graph* region : node.regions()) copy.add_region(clone_region(*region, *region_));
}

}  // namespace pb2onnx::tf
