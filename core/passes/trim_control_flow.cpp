// A Loop or an If computes all of its outputs, wanted or not, and a loop variable keeps itself alive. Dropping those
// saves their work, and leaves a recurrent loop with nothing but its cell.
#include <array>
#include <unordered_set>

#include "passes/passes.h"

namespace pb2onnx::passes {
namespace {

// A body's inputs are the turn, the condition and the variables; its outputs the condition, the variables and the
// scans.
constexpr size_t kFirstVariableInput = 2;

// Of each of the loop's outputs, whether it is used or something used is computed from it.
std::vector<bool> needed_outputs(const Node& loop) {
  const Graph& body = *loop.regions().at(0);
  std::vector<bool> is_needed(loop.outputs().size());
  Values pending{body.outputs().at(0)};
  const auto need = [&](size_t output) {
    if (!is_needed.at(output)) pending.push_back(body.outputs().at(output + 1));
    is_needed[output] = true;
  };
  for (size_t i = 0; i < is_needed.size(); ++i) {
    if (loop.output(i)->is_used()) need(i);
  }
  std::unordered_set<const Node*> seen;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value->graph() != &body) continue;
    if (const Node* node = value->producer(); node == nullptr) {
      if (value->output_index() >= kFirstVariableInput) need(value->output_index() - kFirstVariableInput);
    } else if (seen.insert(node).second) {
      for (Value* input : dependencies(*node)) pending.push_back(input);
    }
  }
  return is_needed;
}

template <typename List>
List kept(const List& items, size_t always, const std::vector<bool>& is_needed) {
  List result;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i < always || is_needed.at(i - always)) result.push_back(items[i]);
  }
  return result;
}

// Moves a region's nodes into a new region of `owner`, with these of its inputs and outputs.
void move_region(Graph& region, const Values& inputs, const Values& outputs, Node& owner) {
  Graph& moved = region.module().add_graph(owner.graph());
  for (Node* node : region.nodes()) moved.move_node(*node);
  moved.set_outputs(outputs);
  region.set_outputs({});
  for (Value* input : inputs) {
    Value* twin = moved.add_input(input->type);
    twin->known_contents = input->known_contents;
    input->replace_uses_with(twin);
  }
  moved.erase_dead_nodes();
  owner.add_region(moved);
}

Outcome keep_only(Node& node, const std::vector<bool>& is_needed, Rewriter& rewriter) {
  const Values outputs = kept(node.outputs(), 0, is_needed);
  if (outputs.size() == node.outputs().size() || outputs.empty()) return no_match();
  const bool is_loop = node.op == "Loop";
  std::vector<Type> types;
  for (const Value* output : outputs) types.push_back(output->type);
  Node& trimmed = rewriter.emit_typed(
      node.op, is_loop ? kept(node.inputs(), kFirstVariableInput, is_needed) : node.inputs(), node.attributes, types);
  trimmed.origins = node.origins;
  for (Graph* region : node.regions()) {
    move_region(*region, kept(region->inputs(), kFirstVariableInput, is_needed),
                kept(region->outputs(), is_loop ? 1 : 0, is_needed), trimmed);
  }
  Values replacements(is_needed.size());
  for (size_t i = 0; i < outputs.size(); ++i) replacements[outputs[i]->output_index()] = trimmed.output(i);
  rewriter.replace(node, replacements);
  return applied("");
}

Outcome trim_loop(Node& loop, Rewriter& rewriter) { return keep_only(loop, needed_outputs(loop), rewriter); }

Outcome trim_branch(Node& branch, Rewriter& rewriter) {
  std::vector<bool> is_used;
  for (const Value* output : branch.outputs()) is_used.push_back(output->is_used());
  return keep_only(branch, is_used, rewriter);
}

}  // namespace

bool trim_control_flow(Rewriter& rewriter) {
  constexpr Topic kTopic{"trim_control_flow"};
  // Required: lowering gives some loops a sequence in case they need it, which an old opset could not express.
  const std::array rules{Rule{.topic = kTopic, .ops = {"Loop"}, .apply = trim_loop},
                         Rule{.topic = kTopic, .ops = {"If"}, .apply = trim_branch}};
  bool has_changed = false;
  // What one edit leaves unused in an outer graph is found by a sweep.
  while (rewriter.run(rules)) {
    rewriter.main_graph().erase_dead_nodes();
    has_changed = true;
  }
  return has_changed;
}

}  // namespace pb2onnx::passes
