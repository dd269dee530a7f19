#include "read/tf/state/variables.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "read/limits.h"
#include "read/tf/ops/constants.h"
#include "read/tf/state/variable_ops.h"

namespace pb2onnx::tf {
namespace {

constexpr std::string_view kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

// A resource handle, or a reference. An Identity of a reference shares the variable's buffer, so it is a reference too.
struct Handle {
  size_t variable;
  bool is_reference;
  // The Switch or Enter of TensorFlow 1 through which it came.
  Node* gate = nullptr;
  size_t port = 0;
  const Handle* outer = nullptr;
  int depth = 0;
};

// Each variable's value at the node in hand.
using Current = std::unordered_map<size_t, Value*>;

bool lets_handles_through(const Node& node) {
  return node.op == "Switch" || (node.op == "Enter" && node.attributes.get<int64_t>("is_constant") != 0);
}

void retype(Node& node, DType dtype) {
  node.attributes.set("T", dtype);
  for (Value* output : node.outputs()) output->type.dtype = dtype;
}

// An assignment behind a constant condition, as of training, must not turn a weight into state.
bool can_run(const Node& owner, size_t region) {
  const Tensor* condition = owner.op == "If" ? constant_behind(owner.input(0)) : nullptr;
  return !condition || condition->dtype() != DType::boolean || condition->rank() != 0 ||
         condition->to_ints().front() == (region == 0 ? 1 : 0);
}

class Resolver {
 public:
  Resolver(Program& program, Flaws& flaws) : program_(program), flaws_(flaws) {}

  std::vector<Variable> run(Graph& graph) {
    Current current;
    resolve(graph, current);
    read_outputs(graph, current);
    for (size_t i = 0; i < variables_.size(); ++i) {
      Variable& variable = variables_[i];
      if (current.contains(i) && current[i] != variable.node->output()) variable.last_value = current[i];
      if (assigned_.contains(variable.key) && opened_in_region_.contains(variable.key)) {
        flag(*variable.node, "is assigned, and a branch or loop opens it by its name");
      }
    }
    erase_if(variables_, [](const Variable& variable) { return variable.node->op == "Const"; });
    return std::move(variables_);
  }

 private:
  void flag(const Node& node, std::string what) {
    flaws_.add_about(node, Refusal({{"unsupported-state", std::move(what),
                                     "Choose outputs that do not depend on it, or freeze the graph."}}));
  }

  const Handle* handle_of(const Value* value) const {
    const auto found = handles_.find(value);
    return found == handles_.end() ? nullptr : found->second;
  }

  void add_handle(const Value* value, const Handle& handle) { handles_[value] = &storage_.emplace_back(handle); }

  DType dtype_of(const Handle& handle) const { return variables_[handle.variable].node->output()->dtype(); }

  void resolve(Graph& graph, Current& current) {
    for (Node* node : graph.nodes()) {
      try {
        resolve_node(*node, current);
      } catch (const Refusal& refusal) {
        flaws_.add_about(*node, refusal);
      }
    }
  }

  void resolve_node(Node& node, Current& current) {
    if (!node.regions().empty()) {
      resolve_regions(node, current);
    } else if ((is_variable_op(node.op) || node.op == "TemporaryVariable") && !flaws_.find(node)) {
      declare(node, current);
    } else if (!handles_.empty() &&
               std::ranges::any_of(node.inputs(), [&](const Value* input) { return handle_of(input); })) {
      resolve_use(node, current);
    } else if (node.op == "ReadVariableOp" && constant_behind(node.input(0)) && !flaws_.find(node)) {
      restate_on_value(program_, node);  // left by a freezing tool
    }
  }

  void declare(Node& node, Current& current) {
    const std::string key = node.op == "TemporaryVariable" ? cat("\n", node.id()) : resource_key(node);
    const auto dtype = node.attributes.get<DType>("dtype");
    const auto shape = node.attributes.get<DeclaredShape>("shape", {});
    const bool is_reference = node.op != "VarHandleOp";
    node.output()->type.dtype = dtype;
    const auto [known, is_new] = by_key_.try_emplace(key, variables_.size());
    if (!is_new && current.contains(known->second)) {
      add_handle(node.output(), {known->second, is_reference});
      return;
    }
    if (node.op == "TemporaryVariable") {
      node.op = "Const";
      node.attributes = {
          {"dtype", dtype},
          {"value", Tensor::repeating_last(Tensor::scalar(dtype, 0).reshaped({1}), shape.sizes.value_or(Ints{}))}};
    } else if (node.graph()->parent()) {
      opened_in_region_.insert(key);
    }
    known->second = variables_.size();
    current[variables_.size()] = node.output();
    add_handle(node.output(), {variables_.size(), is_reference});
    variables_.push_back({&node, key, shape});
  }

  Value* read(const Handle& handle, Current& current, Node& user) {
    if (!handle.gate) return current.at(handle.variable);
    return pass_gate(read(*handle.outer, current, user), *handle.gate, handle.port, user);
  }

  // The gate itself holds the value that the variable had when it ran. A newer one needs a gate of its own.
  Value* pass_gate(Value* outside, Node& gate, size_t port, Node& user) {
    if (gate.input(0) == outside) return gate.output(port);
    Values inputs = gate.inputs();
    inputs[0] = outside;
    Node& copy = add_op(program_, gate.op, inputs, gate.attributes, user);
    copy.control_inputs = gate.control_inputs;
    return copy.output(port);
  }

  void read_input(Node& node, size_t index, Current& current) {
    Value* value = read(*handle_of(node.input(index)), current, node);
    const Node* alias = node.input(index)->producer_if("Identity");
    if (!alias || alias->input(0) != value) node.set_input(index, value);
  }

  void read_outputs(Graph& graph, Current& current) {
    for (size_t i = 0; i < graph.outputs().size(); ++i) {
      if (handle_of(graph.outputs()[i])) read_input(graph.exit(), i, current);
    }
  }

  void assign(const Handle& handle, Value* value, Current& current, const Node& writer) {
    if (handle.gate) flag(writer, "may change a variable behind a Switch or an Enter, which cannot be converted");
    current[handle.variable] = value;
    assigned_.insert(variables_[handle.variable].key);
  }

  bool takes_reference(const Node& node, size_t index) {
    const OpSpec* spec = program_.spec(node.op);
    return spec && index < spec->inputs.size() && spec->inputs[index].is_reference;
  }

  void resolve_use(Node& node, Current& current) {
    std::vector<const Handle*> handles;
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      handles.push_back(handle_of(node.input(i)));
      if (handles[i]) read_input(node, i, current);
    }
    const bool is_sound = !flaws_.find(node);
    if (is_sound && pass_on(node, handles)) return;
    for (size_t i = 0; i < handles.size(); ++i) {
      if (!handles[i] || (handles[i]->is_reference && !takes_reference(node, i))) continue;
      const Access access = is_sound && i == 0 ? restate_on_value(program_, node) : Access::unknown;
      if (access == Access::assigns) {
        assign(*handles[i], node.output(), current, node);
        if (handles[i]->is_reference) handles_[node.output()] = handles[i];
      } else if (access == Access::unknown && node.op != "NoOp") {
        flag(node, cat("works on the variable ", variables_[handles[i]->variable].node->name,
                       " in a way that cannot be converted"));
        assign(*handles[i], node.add_output({dtype_of(*handles[i])}), current, node);
      }
    }
  }

  // For the ops whose outputs are the same handles again.
  bool pass_on(Node& node, const std::vector<const Handle*>& handles) {
    if (node.op == "IdentityN") {
      for (size_t i = 0; i < handles.size(); ++i) {
        if (!handles[i] || handles[i]->is_reference) continue;
        node.output(i)->type.dtype = dtype_of(*handles[i]);
        handles_[node.output(i)] = handles[i];
      }
      return true;
    }
    const Handle* handle = handles.front();
    if (!handle) return false;
    if (node.op == "Identity") {
      handles_[node.output()] = handle;
    } else if (lets_handles_through(node) && handle->depth < kMaxNesting) {
      for (size_t port = 0; port < node.outputs().size(); ++port) {
        add_handle(node.output(port), {handle->variable, handle->is_reference, &node, port, handle, handle->depth + 1});
      }
    } else {
      return false;
    }
    retype(node, dtype_of(*handle));
    return true;
  }

  // The handles among a node's arguments, by their place among its regions' inputs.
  using Passed = std::map<size_t, const Handle*>;

  void resolve_regions(Node& node, Current& current) {
    const size_t first = node.op == "While" ? 0 : 1;
    Passed passed;
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      const Handle* handle = handle_of(node.input(i));
      if (!handle) continue;
      read_input(node, i, current);
      // A reference may also be the first value of one of a loop's own variables.
      const Graph& last = *node.regions().back();
      const bool is_carried = first == 0 && handle->is_reference && last.outputs()[i] != last.inputs()[i];
      if (i >= first && !is_carried) passed[i - first] = handle;
    }
    std::vector<Current> after;
    for (Graph* region : node.regions()) {
      Current& inner = after.emplace_back();
      for (const auto& [slot, handle] : passed) {
        Value* input = region->inputs()[slot];
        input->type.dtype = dtype_of(*handle);
        inner.try_emplace(handle->variable, input);
        add_handle(input, {handle->variable, handle->is_reference});
      }
      resolve(*region, inner);
    }
    return_handles(node, passed, after);
    std::set<size_t> seen;
    for (const auto& [slot, handle] : passed) {
      if (seen.insert(handle->variable).second) return_value(node, slot, *handle, after, current);
    }
  }

  // An output that is a handle must be the same variable whichever way the node runs.
  void return_handles(Node& node, const Passed& passed, std::vector<Current>& after) {
    const bool is_loop = node.op == "While";
    for (size_t i = 0; i < node.outputs().size(); ++i) {
      const Handle* returned = handle_of(node.regions().back()->outputs()[i]);
      if ((!returned || returned->is_reference) && !(is_loop && passed.contains(i))) continue;
      const auto is_same = [&](const Handle* other) {
        return returned && other && other->variable == returned->variable;
      };
      const auto source = is_loop ? passed.find(i) : std::ranges::find_if(passed, is_same, &Passed::value_type::second);
      const bool is_steady = is_loop || std::ranges::all_of(node.regions(), [&](const Graph* region) {
                               return is_same(handle_of(region->outputs()[i]));
                             });
      if (source == passed.end() || !is_same(source->second) || !is_steady) {
        flag(node, "chooses between variables at run time, which cannot be converted");
        continue;
      }
      node.output(i)->type.dtype = dtype_of(*returned);
      handles_[node.output(i)] = source->second;
    }
    for (size_t r = 0; r < after.size(); ++r) read_outputs(*node.regions()[r], after[r]);
  }

  void return_value(Node& node, size_t slot, const Handle& handle, std::vector<Current>& after, Current& current) {
    const auto changes_in = [&](size_t r) { return after[r].at(handle.variable) != node.regions()[r]->inputs()[slot]; };
    bool changes = false;
    for (size_t r = 0; r < after.size(); ++r) changes = changes || (changes_in(r) && can_run(node, r));
    if (node.op == "While") {
      if (changes_in(0)) flag(node, "assigns a variable in its test, which cannot be converted");
      node.regions().back()->exit().set_input(slot, after.back().at(handle.variable));
      if (changes) assign(handle, node.output(slot), current, node);
    } else if (changes) {
      for (size_t r = 0; r < after.size(); ++r)
        node.regions()[r]->exit().set_input(node.outputs().size(), after[r].at(handle.variable));
      assign(handle, node.add_output({dtype_of(handle)}), current, node);
    }
  }

  Program& program_;
  Flaws& flaws_;
  std::vector<Variable> variables_;
  std::unordered_map<std::string, size_t> by_key_;
  std::deque<Handle> storage_;
  std::unordered_map<const Value*, const Handle*> handles_;
  std::set<std::string> assigned_;
  std::set<std::string> opened_in_region_;
};

}  // namespace

std::vector<Variable> resolve_variables(Program& program, Graph& graph, Flaws& flaws) {
  return Resolver(program, flaws).run(graph);
}

bool assigns_behind_switches(const Graph& graph) {
  std::vector<bool> is_behind(graph.module().value_count());
  std::vector<bool> is_handle(graph.module().value_count());
  for (const Node* node : graph.all_nodes()) {
    const Value* first = node->input(0);
    const bool is_gate = node->op == "Switch" || node->op == "Enter";
    if (first && is_behind[first->id()] && is_assignment_op(node->op)) return true;
    const bool passes_handle = first && is_handle[first->id()] && (is_gate || node->op == "Identity");
    for (const Value* output : node->outputs()) {
      is_handle[output->id()] = passes_handle || is_variable_op(node->op);
      is_behind[output->id()] = passes_handle && (is_gate || is_behind[first->id()]);
    }
    const auto takes_one = [&](const Value* input) {
      return is_behind[input->id()] && input->dtype() == DType::resource;
    };
    if (!node->regions().empty() && std::ranges::any_of(node->inputs(), takes_one)) return true;
  }
  return false;
}

std::string resource_key(const Node& node) {
  const auto shared = node.attributes.get<std::string>("shared_name", "");
  const auto container = node.attributes.get<std::string>("container", "");
  const std::string& name = shared.empty() || shared == kAnonymousName ? node.name : shared;
  return container.empty() ? name : cat(container, "\n", name);
}

}  // namespace pb2onnx::tf
