#include "read/tf/ops/implied.h"

#include <algorithm>
#include <unordered_set>

namespace pb2onnx::tf {
namespace {

bool works_in_place(std::string_view op) { return op == "InplaceAdd" || op == "InplaceSub" || op == "InplaceUpdate"; }

bool shares_buffer(const Node& node) { return node.op == "Identity" || works_in_place(node.op); }

// The values that name the same buffer as this one.
Values aliases_of(Value* value) {
  while (value->producer() && shares_buffer(*value->producer())) value = value->producer()->input(0);
  Values aliases{value};
  for (size_t i = 0; i < aliases.size(); ++i) {
    for (const Use& use : aliases[i]->uses()) {
      if (use.index == 0 && shares_buffer(*use.node)) aliases.push_back(use.node->output());
    }
  }
  return aliases;
}

// Whatever must run after the op, and reads the buffer by an older name, sees the change. So do the graph's outputs.
void show_change(Node& change) {
  if (change.inputs().empty() || change.outputs().empty()) return;
  const Values aliases = aliases_of(change.input(0));
  const auto has_other_users = [](const Value* alias) { return alias->uses().size() > 1; };
  if (std::ranges::none_of(aliases, has_other_users)) return;
  std::unordered_set<const Node*> later{&change};
  const auto redirect = [&](Node& node) {
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      const Value* input = node.input(i);
      if (std::ranges::count(aliases, input) > 0 && !later.contains(input->producer()))
        node.set_input(i, change.output());
    }
  };
  for (Node* node = change.next(); node; node = node->next()) {
    const auto is_later = [&](const Node* other) { return later.contains(other); };
    if (std::ranges::none_of(node->inputs(), is_later, &Value::producer) &&
        std::ranges::none_of(node->control_inputs, is_later))
      continue;
    later.insert(node);
    redirect(*node);
  }
  redirect(change.graph()->exit());
}

// Where the function is one op on its two parameters, that op.
void name_reducer(Program& program, Node& node) {
  const auto name = node.attributes.get<std::string>("computation", "");
  if (!program.has_function(name)) return;
  const Function& function = program.function(name);
  const NodeDef* reducer = nullptr;
  for (const NodeDef& step : function.body) {
    if (step.op == "Identity") continue;
    if (reducer) return;
    reducer = &step;
  }
  if (reducer && reducer->inputs.size() == 2 && reducer->inputs[0].text != reducer->inputs[1].text) {
    node.attributes.set("reducer", std::string(reducer->op));
  }
}

}  // namespace

void spell_out_implied(Program& program, Graph& graph) {
  for (Node* node : graph.all_nodes()) {
    if (works_in_place(node->op)) show_change(*node);
    if (node->op == "XlaReduceWindow") name_reducer(program, *node);
  }
}

}  // namespace pb2onnx::tf
