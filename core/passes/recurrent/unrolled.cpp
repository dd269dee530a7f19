// `static_rnn` and `unroll=True` write a layer's cell out for each step. One step is rolled up into a Loop again, so
// that the same code recognises its cell; the Loop itself never stays.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "ir/infer/inference.h"
#include "ir/op_traits.h"
#include "passes/operands.h"
#include "passes/recurrent/loop_body.h"
#include "passes/recurrent/rules.h"
#include "passes/recurrent/stack.h"
#include "passes/recurrent/steps.h"

namespace pb2onnx::passes::recurrent {
namespace {

using ValueSet = std::unordered_set<const Value*>;
using NodeSet = std::unordered_set<const Node*>;

// What meets a kernel that another MatMul has too, as a step's output does in the next step.
ValueSet possible_outputs(const Nodes& nodes) {
  std::map<Ints, std::vector<Nodes>> by_shape;
  for (Node* node : nodes) {
    if (node->op != "MatMul" || !node->input(1)->constant() || !all_columns(node->input(0))) continue;
    constexpr size_t kMostCompared = 32;
    std::vector<Nodes>& kernels = by_shape[node->input(1)->constant()->shape()];
    const auto recent = std::span(kernels).last(std::min(kernels.size(), kMostCompared));
    const auto same = std::ranges::find_if(
        recent, [&](const Nodes& users) { return is_same_tensor(users[0]->input(1), node->input(1)); });
    (same != recent.end() ? *same : kernels.emplace_back()).push_back(node);
  }
  ValueSet found;
  const auto add = [&](const auto& self, const Value* value, int depth) -> void {
    found.insert(value);
    const Node* node = value->producer();
    if (depth == 0 || !node || !is_one_of(node->op, {"Concat", "Mul"})) return;
    for (const Value* input : node->inputs()) self(self, input, depth - 1);
  };
  for (const auto& [shape, kernels] : by_shape) {
    for (const Nodes& users : kernels) {
      for (size_t i = 0; users.size() > 1 && i < users.size(); ++i) add(add, users[i]->input(0), 1);
    }
  }
  return found;
}

// The nearest first.
Values earlier_outputs(Value* output, const ValueSet& possible) {
  constexpr size_t kMostValues = 128;
  Values reached{output};
  Values found;
  for (size_t i = 0; i < reached.size() && reached.size() < kMostValues; ++i) {
    const Node* node = reached[i]->producer();
    if (!node) continue;
    if (i > 0 && possible.contains(reached[i]) && node->op == output->producer()->op && all_columns(reached[i]) &&
        reached[i]->dim(1) == output->dim(1)) {
      found.push_back(reached[i]);
    }
    for (Value* input : node->inputs()) {
      if (input && !input->constant() && std::ranges::count(reached, input) == 0) reached.push_back(input);
    }
  }
  return found;
}

class Roller {
 public:
  Roller(const UnrolledLayer& layer, Rewriter& rewriter)
      : layer_(&layer), last_(&layer.steps.back()), rewriter_(&rewriter) {
    for (const Step& step : layer.steps) nodes_.insert(step.stateful.begin(), step.stateful.end());
  }

  Outcome fuse() {
    check_uses();
    check_inputs();
    const Values results = fused_outputs(roll_up(), *rewriter_);
    std::vector<std::pair<Value*, Value*>> replacements;
    for (size_t i = 1; i < last_->next.size(); ++i) replacements.emplace_back(last_->next[i], results[i]);
    for (size_t t = 0; t < layer_->steps.size(); ++t) {
      Value* output = layer_->steps[t].next[0];
      if (is_used_outside(output)) replacements.emplace_back(output, rewriter_->gather(results.back(), t));
    }
    rewriter_->sort_afterwards(*last_->next[0]->graph());
    for (const auto& [old_value, new_value] : replacements) rewriter_->replace(old_value, new_value);
    return applied(cat("Replaced the ", layer_->steps.size(), " unrolled steps of {name} with one recurrent node of ",
                       last_->next[0]->dim(1), " units."));
  }

 private:
  bool is_used_outside(const Value* value) const {
    return std::ranges::any_of(value->uses(), [&](const Use& use) { return !nodes_.contains(use.node); });
  }

  void check_uses() const {
    for (const Step& step : layer_->steps) {
      // What a first step needs of its gates, it can go on computing.
      Values inner = step.next;
      for (const Node* node : step.previous[0] ? step.stateful : Nodes{})
        inner.insert(inner.end(), node->outputs().begin(), node->outputs().end());
      for (const Value* value : inner) {
        const bool is_given = value == step.next[0] || std::ranges::count(last_->next, value) > 0;
        if (!is_given && is_used_outside(value))
          throw Unfusable{"more than its output is wanted at every step, and ONNX's cells give only that"};
      }
    }
  }

  void check_inputs() const {
    Values pending = layer_->steps.front().previous;
    for (const Step& step : layer_->steps) pending.insert(pending.end(), step.inputs.begin(), step.inputs.end());
    for (NodeSet seen; !pending.empty();) {
      const Node* node = pending.back() ? pending.back()->producer() : nullptr;
      pending.pop_back();
      if (nodes_.contains(node)) throw Unfusable{"a step's input depends on the output before"};
      if (!node || !seen.insert(node).second) continue;
      for (Value* input : dependencies(*node)) pending.push_back(input);
    }
  }

  Node& roll_up() const {
    Values sequences;
    for (size_t i = 0; i < last_->inputs.size(); ++i) {
      Values rows;
      for (const Step& step : layer_->steps) rows.push_back(step.inputs[i]);
      Value* whole = tensor_behind(*rewriter_, rows);
      sequences.push_back(whole ? whole : rewriter_->stack(rows, 0));
    }
    Values initial = layer_->steps.front().previous;
    for (size_t i = 0; i < initial.size(); ++i) {
      const Value* state = last_->previous[i];
      if (initial[i]) continue;
      initial[i] = rewriter_->fill(rewriter_->vector_of({rewriter_->size_of(sequences[0], 1), state->dim(1).value()}),
                                   rewriter_->scalar(state->dtype(), 0));
    }
    const auto turn = [&](Value* index, const Values& carried) {
      std::unordered_map<const Value*, Value*> copies;
      for (size_t i = 0; i < carried.size(); ++i) copies[last_->previous[i]] = carried[i];
      for (size_t i = 0; i < sequences.size(); ++i) copies[last_->inputs[i]] = rewriter_->gather(sequences[i], index);
      const auto copies_of = [&](Values values) {
        for (Value*& value : values) value = copies.try_emplace(value, value).first->second;
        return values;
      };
      for (const Node* node : layer_->pattern) {
        const Values outputs = rewriter_->emit_like(*node, copies_of(node->inputs()));
        for (size_t i = 0; i < outputs.size(); ++i) copies[node->output(i)] = outputs[i];
      }
      return Turn{.carried = copies_of(last_->next), .scanned = {copies.at(last_->next[0])}};
    };
    return *rewriter_->loop(rewriter_->integer(std::ssize(layer_->steps)), nullptr, initial, turn).at(0)->producer();
  }

  const UnrolledLayer* layer_;
  const Step* last_;
  Rewriter* rewriter_;
  NodeSet nodes_;
};

}  // namespace

bool fuse_unrolled(const Topic& topic, Rewriter& rewriter) {
  if (rewriter.skips(topic) || rewriter.census().count("MatMul") < 2) return false;
  const Nodes nodes = rewriter.census().nodes;
  const ValueSet possible = possible_outputs(nodes);
  ValueSet tried;
  bool has_fused = false;
  // From the end, to meet each layer at its last step.
  for (auto node = nodes.rbegin(); node != nodes.rend() && !possible.empty(); ++node) {
    if (!(*node)->graph() || (*node)->outputs().size() != 1) continue;
    Value* output = (*node)->output();
    if (!all_columns(output) || tried.contains(output) || !is_elementwise((*node)->op)) continue;
    has_fused |= rewriter.attempt(topic, **node, [&] {
      for (Value* before : earlier_outputs(output, possible)) {
        const auto layer = find_steps(rewriter, output, before);
        if (!layer) continue;
        for (const Step& step : layer->steps) tried.insert(step.next[0]);
        try {
          return Roller(*layer, rewriter).fuse();
        } catch (const Unfusable& unfusable) {
          return decline(unfusable.reason);
        }
      }
      return no_match();
    });
  }
  return has_fused;
}

}  // namespace pb2onnx::passes::recurrent
