#include "passes/recurrent/steps.h"

#include <algorithm>
#include <unordered_map>

#include "ir/op_traits.h"
#include "passes/operands.h"
#include "passes/recurrent/loop_body.h"
#include "passes/recurrent/weighted_sum.h"

namespace pb2onnx::passes::recurrent {
namespace {

constexpr size_t kMostNodes = 400;
constexpr size_t kMostStates = 2;
constexpr int kDeepestKernel = 4;

using NodeSet = std::unordered_set<const Node*>;
using Binding = std::unordered_map<const Value*, Value*>;

bool is_twin(const Value* a, const Value* b) {
  const Node* one = a->producer();
  const Node* other = b->producer();
  return one && other && one->op == other->op && one->attributes == other->attributes &&
         one->inputs().size() == other->inputs().size() && a->output_index() == b->output_index();
}

bool is_pure(const Node& node) {
  return node.regions().empty() && node.domain.empty() && kind_of(node.op) != OpKind::random &&
         !node.outputs().empty() && node.op != "Shape";
}

// The nodes on a path from one of `sources` to `target`.
NodeSet nodes_between(const Values& sources, const Value* target) {
  NodeSet later;
  Values reached = sources;
  for (size_t i = 0; i < reached.size() && later.size() < kMostNodes; ++i) {
    if (reached[i] == target) continue;
    for (const Use& use : reached[i]->uses()) {
      const bool is_source = !use.node->outputs().empty() && std::ranges::count(sources, use.node->output()) > 0;
      if (is_source || !is_pure(*use.node) || use.node->graph() != target->graph() || !later.insert(use.node).second)
        continue;
      reached.insert(reached.end(), use.node->outputs().begin(), use.node->outputs().end());
    }
  }
  NodeSet between;
  for (std::vector<const Value*> pending{target}; !pending.empty();) {
    const Node* node = pending.back() ? pending.back()->producer() : nullptr;
    pending.pop_back();
    if (later.contains(node) && between.insert(node).second)
      pending.insert(pending.end(), node->inputs().begin(), node->inputs().end());
  }
  return between;
}

// What a value is where it follows from zeros and weights alone: one row of it, as a constant.
class Settled {
 public:
  Settled(Builder& build, Values zeros) : build_(&build), zeros_(std::move(zeros)) {}

  Value* row_of(Value* value, int depth = 6) {
    const auto all = all_columns(value);
    if (all && (std::ranges::count(zeros_, value) > 0 || is_filled_with(value, 0))) return zero_row(value);
    if (value->constant()) return value;
    const Node* node = value->producer();
    if (!all || !node || depth == 0 || !is_one_of(node->op, {"MatMul", "Add", "Mul", "Split", "Slice"})) return nullptr;
    Values inputs;
    for (Value* input : node->inputs()) inputs.push_back(input ? row_of(input, depth - 1) : nullptr);
    if (is_one_of(node->op, {"MatMul", "Mul"}) && std::ranges::any_of(inputs, is_zero)) return zero_row(value);
    if (std::ranges::count(inputs, nullptr) > 0) return nullptr;
    Value* result = build_->emit_like(*node, inputs).at(value->output_index());
    return result->constant() ? result : nullptr;
  }

  static bool is_zero(const Value* row) { return row && row->uniform_value() == 0; }

 private:
  Value* zero_row(const Value* like) const { return filled(*build_, like->dtype(), {1, like->dim(1).value()}, 0); }

  Builder* build_;
  Values zeros_;
};

class Pattern {
 public:
  Pattern(Builder& build, Value* output, Value* output_before)
      : build_(&build), last_{.previous = {output_before}, .next = {output}} {}

  // Sorts the last step's operands. False where the step before is not like it.
  bool learn() {
    for (size_t known = 0; known < last_.previous.size();) {
      known = last_.previous.size();
      stateful_ = nodes_ = nodes_between(last_.previous, last_.next[0]);
      if (known > kMostStates || nodes_.empty() || !lay_over_step_before()) return false;
      for (const auto& [value, twin] : pairs_) {
        if (!is_inside(value) || std::ranges::count(leaves_, twin) == 0 || is_state(twin)) continue;
        last_.previous.push_back(twin);
        last_.next.push_back(value);
      }
    }
    for (const Node* node : stateful_) {
      if (node->op == "Add" &&
          !std::ranges::all_of(node->inputs(), [&](const Value* term) { return take_kernel(term); }))
        return false;
    }
    if (!lay_over_step_before()) return false;
    for (Value* leaf : leaves_) {
      if (!is_state(leaf) && !is_same_tensor(leaf, bound_.at(leaf))) last_.inputs.push_back(leaf);
    }
    return !last_.inputs.empty();
  }

  const Nodes& nodes() const { return order_; }
  const Values& last_states() const { return last_.next; }

  // The step that gives these states. With `from_zeros`, one that had zeros folded into it.
  std::optional<Step> step_giving(const Values& states, bool from_zeros) {
    bound_.clear();
    from_zeros_ = from_zeros;
    for (size_t i = 0; i < states.size(); ++i) {
      if (!fits(last_.next[i], states[i])) return std::nullopt;
    }
    Step step{.next = states};
    for (const Value* state : last_.previous) step.previous.push_back(from_zeros ? nullptr : bound_[state]);
    for (const Value* input : last_.inputs) step.inputs.push_back(bound_[input]);
    if (std::ranges::count(step.inputs, nullptr) > 0) return std::nullopt;
    for (const auto& [value, twin] : bound_) {
      if (twin && stateful_.contains(value->producer()) && twin->producer()) step.stateful.push_back(twin->producer());
    }
    return step;
  }

 private:
  bool is_inside(const Value* value) const { return nodes_.contains(value->producer()); }
  bool is_state(const Value* value) const { return std::ranges::count(last_.previous, value) > 0; }

  // What a gate adds must be a state's, a bias, or an input times a kernel, which then belongs to the step.
  bool take_kernel(const Value* term, int depth = kDeepestKernel) {
    if (is_inside(term) || term->constant()) return true;
    const Node* node = term->producer();
    if (!node || depth == 0 || !is_one_of(node->op, {"MatMul", "Add", "Split", "Slice"})) return false;
    nodes_.insert(node);
    return node->op == "MatMul" || std::ranges::all_of(node->inputs(), [&](const Value* input) {
             return !input || take_kernel(input, depth - 1);
           });
  }

  bool lay_over_step_before() {
    bound_.clear();
    pairs_.clear();
    leaves_.clear();
    order_.clear();
    return pair_up(last_.next[0], last_.previous[0]);
  }

  bool pair_up(Value* value, Value* twin) {
    if (!value || !twin) return value == twin;
    if (value->constant()) return is_same_tensor(value, twin);
    if (const auto [entry, is_new] = bound_.emplace(value, twin); !is_new) return entry->second == twin;
    pairs_.emplace_back(value, twin);
    if (!is_inside(value)) {
      leaves_.push_back(value);
      return true;
    }
    if (!is_twin(value, twin)) return false;
    Node* node = value->producer();
    for (size_t i = 0; i < node->inputs().size(); ++i) {
      if (!pair_up(node->input(i), twin->producer()->input(i))) return false;
    }
    if (std::ranges::count(order_, node) == 0) order_.push_back(node);
    return true;
  }

  bool fits(Value* value, Value* twin) {
    if (!value || !twin) return value == twin;
    if (!is_inside(value) && !is_state(value) && std::ranges::count(last_.inputs, value) == 0)
      return is_same_tensor(value, twin);
    if (Value* row = from_zeros_ ? at_zero(value) : nullptr) {
      Value* twin_row = Settled(*build_, {}).row_of(twin);
      const bool is_as_wide = twin_row && (twin_row->rank() == 0 || twin_row->dim(-1) == row->dim(-1));
      return is_as_wide && twin_row->dtype() == row->dtype() && Settled::is_zero(build_->sub(row, twin_row));
    }
    if (const auto [entry, is_new] = bound_.emplace(value, twin); !is_new) return entry->second == twin;
    if (is_state(value)) return all_columns(twin) && twin->dim(1) == value->dim(1);
    if (!is_inside(value)) return same_dims(value, twin);
    const Node& node = *value->producer();
    // Adding zeros may have been dropped.
    for (size_t side = 0; from_zeros_ && node.op == "Add" && side < 2; ++side) {
      const Binding before = bound_;
      if (Settled::is_zero(at_zero(node.input(side))) && fits(node.input(1 - side), twin)) return true;
      bound_ = before;
    }
    if (!is_twin(value, twin)) return false;
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (!fits(node.input(i), twin->producer()->input(i))) return false;
    }
    return true;
  }

  Value* at_zero(Value* value) const {
    const bool needs_state = is_state(value) || stateful_.contains(value->producer());
    return needs_state ? Settled(*build_, last_.previous).row_of(value) : nullptr;
  }

  Builder* build_;
  Step last_;
  NodeSet stateful_;
  NodeSet nodes_;  // with the inputs' kernels
  Nodes order_;
  Values leaves_;
  std::vector<std::pair<Value*, Value*>> pairs_;
  Binding bound_;
  bool from_zeros_ = false;
};

}  // namespace

std::optional<UnrolledLayer> find_steps(Builder& build, Value* output, Value* output_before) {
  Pattern pattern(build, output, output_before);
  if (!pattern.learn()) return std::nullopt;
  UnrolledLayer layer{.pattern = pattern.nodes()};
  Values states = pattern.last_states();
  while (auto step = pattern.step_giving(states, false)) states = layer.steps.emplace_back(std::move(*step)).previous;
  if (auto first = pattern.step_giving(states, true)) layer.steps.push_back(std::move(*first));
  std::ranges::reverse(layer.steps);
  return layer.steps.size() > 1 ? std::optional(std::move(layer)) : std::nullopt;
}

}  // namespace pb2onnx::passes::recurrent
