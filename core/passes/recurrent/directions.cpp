// TensorFlow runs a layer backwards by reversing its input, and its output again. ONNX's nodes have a direction, and
// one node can run both.
#include <algorithm>
#include <unordered_set>

#include "passes/recurrent/loop_body.h"
#include "passes/recurrent/rules.h"
#include "target/quirks.h"

namespace pb2onnx::passes::recurrent {
namespace {

bool is_layer(const Node& node) { return node.op == "LSTM" || node.op == "GRU" || node.op == "RNN"; }

std::string direction_of(const Node& layer) { return layer.attributes.get<std::string>("direction", "forward"); }

// A value of three axes as Transpose(source, order).
struct Transposed {
  Value* source;
  Ints order;
  bool operator==(const Transposed&) const = default;
};

Transposed without_transposes(Value* value) {
  Transposed result{.source = value, .order = identity_permutation(value->rank())};
  while (const Node* transpose = result.source->producer_if("Transpose")) {
    result = {.source = transpose->input(0), .order = permuted(transpose->attributes.get<Ints>("perm"), result.order)};
  }
  return result;
}

// The value itself, and all that is transposed from it.
Values transposes_of(Value* value) {
  Values found{value};
  for (size_t i = 0; i < found.size(); ++i) {
    for (const Use& use : found[i]->uses()) {
      if (use.node->op == "Transpose") found.push_back(use.node->output());
    }
  }
  std::ranges::sort(found, {}, &Value::id);
  return found;
}

// Lengths without the bounds that do not matter: to at least `floor`, and to at most all steps.
Value* unbounded(Value* lengths, int64_t floor, Dim steps) {
  while (true) {
    lengths = without_index_casts(lengths);
    const Node* node = lengths->producer();
    const auto bound = node != nullptr && node->inputs().size() == 2 ? node->input(1)->contents() : std::nullopt;
    if (!bound || bound->size() != 1) return lengths;
    const bool is_floor = node->op == "Max" && (bound->at(0).is_at_most(floor) || bound->at(0) == min(steps, floor));
    if (!is_floor && (node->op != "Min" || bound->at(0) != steps)) return lengths;
    lengths = node->input(0);
  }
}

bool are_same_lengths(Value* a, Value* b, int64_t floor, Dim steps) {
  if (a == nullptr || b == nullptr) return a == b;
  const auto first = a->ints();
  const auto second = b->ints();
  if (!first || !second) return unbounded(a, floor, steps) == unbounded(b, floor, steps);
  const auto bounded = [&](int64_t length) { return std::max(length, floor); };
  return std::ranges::equal(*first, *second, {}, bounded, bounded);
}

// Whether the node reverses just the steps that the layer takes. `time` and `batch` are axes of the node's input.
bool reverses_steps(const Node& node, const Node& layer, int64_t time, int64_t batch) {
  if (node.op == "ReverseSequence") {
    return node.attributes.get<int64_t>("time_axis", 0) == time &&
           node.attributes.get<int64_t>("batch_axis", 1) == batch &&
           are_same_lengths(node.input(1), layer.input(kLengths), 1, layer.input(kX)->dim(0));
  }
  if (node.op != "Slice" || layer.input(kLengths) != nullptr || node.inputs().size() != 5) return false;
  const auto axes = node.input(3)->ints();
  const auto ends = node.input(2)->ints();
  return axes && axes->size() == 1 && normalise_axis(axes->at(0), 3) == time && node.input(4)->ints() == Ints{-1} &&
         (node.input(1)->ints() == Ints{-1} || node.input(1)->ints() == Ints{kToEnd}) && ends && ends->at(0) <= -kToEnd;
}

Value* reversed(Builder& build, Value* rows, const Node& reversal) {
  if (reversal.op == "Slice") return build.slice(rows, -1, kToStart, {0}, {-1});
  return build.emit("ReverseSequence", {rows, reversal.input(1)}, {{"batch_axis", 1}, {"time_axis", 0}});
}

// The layer whose Y this is, without the axis of directions.
const Node* squeezed_from(const Value* rows) {
  const Node* squeeze = rows->producer_if("Squeeze");
  if (squeeze == nullptr || squeeze->input(1) == nullptr || squeeze->input(1)->ints() != Ints{1}) return nullptr;
  return squeeze->input(0)->producer();
}

// Whether `node` needs what `source` computes.
bool needs(const Node& node, const Node& source) {
  std::unordered_set<const Node*> later{&source};
  for (const Node* next = source.next(); next != nullptr && next != node.next(); next = next->next()) {
    const auto is_later = [&](const Value* value) { return later.contains(value->producer()); };
    if (std::ranges::any_of(dependencies(*next), is_later)) later.insert(next);
  }
  return later.contains(&node);
}

bool can_merge(const Node& forward, const Node& backward, const Target& target) {
  const auto same = [&](std::string_view name) {
    return forward.attributes.get<int64_t>(name, 0) == backward.attributes.get<int64_t>(name, 0);
  };
  const bool alphas_line_up =
      backward.op != "RNN" || !target.has(Quirk::alpha_by_direction) ||
      forward.attributes.get<Strings>("activations", {}) == backward.attributes.get<Strings>("activations", {});
  return forward.op == backward.op && alphas_line_up && forward.graph() == backward.graph() &&
         direction_of(forward) == "forward" && same("hidden_size") && same("linear_before_reset") &&
         without_transposes(forward.input(kX)) == without_transposes(backward.input(kX)) &&
         are_same_lengths(forward.input(kLengths), backward.input(kLengths), 0, forward.input(kX)->dim(0)) &&
         !needs(forward, backward) && !needs(backward, forward);
}

Node* forward_partner(const Node& backward, const Target& target) {
  Node* first = nullptr;
  for (const Value* x : transposes_of(without_transposes(backward.input(kX)).source)) {
    for (const Use& use : x->uses()) {
      if (use.index != kX || (first != nullptr && first->id() < use.node->id())) continue;
      if (can_merge(*use.node, backward, target)) first = use.node;
    }
  }
  return first;
}

// An input that only one of them has is zeros for the other.
Value* both_directions(Builder& build, Value* forward, Value* backward) {
  Value* given = forward != nullptr ? forward : backward;
  if (given == nullptr) return nullptr;
  const auto or_zeros = [&](Value* value) {
    return value != nullptr ? value : build.fill(build.shape(given), build.scalar(given->dtype(), 0));
  };
  return build.concat({or_zeros(forward), or_zeros(backward)}, 0);
}

template <typename List>
void join_lists(Attributes& merged, const Node& forward, const Node& backward, std::string_view name,
                const List& fallback) {
  if (!forward.attributes.has(name) && !backward.attributes.has(name)) return;
  List both = forward.attributes.get<List>(name, fallback);
  const List second = backward.attributes.get<List>(name, fallback);
  both.insert(both.end(), second.begin(), second.end());
  merged.set(name, both);
}

// Which direction of which Split of a bidirectional Y this is, as [time, batch, units].
const Node* direction_split(const Value* rows, size_t direction) {
  const Node* split = squeezed_from(rows);
  if (split == nullptr || split->op != "Split" || split->outputs().size() != 2) return nullptr;
  const Node* layer = split->input(0)->producer();
  const bool is_y = layer != nullptr && is_layer(*layer) && split->input(0) == layer->output(0);
  return is_y && split->attributes.get<int64_t>("axis", 0) == 1 &&
                 rows->producer()->input(0) == split->output(direction)
             ? split
             : nullptr;
}

}  // namespace

bool takes_last(const Node& node, int64_t axis) {
  if (node.op != "Gather" || !node.input(0)->has_rank() || node.input(1)->type.shape != Dims{}) return false;
  if (normalise_axis(node.attributes.get<int64_t>("axis", 0), node.input(0)->rank()) != axis) return false;
  const auto index = node.input(1)->contents();
  return index == Dims{-1} || index == Dims{node.input(0)->dim(axis) - 1};
}

Strings default_activations(std::string_view op) {
  if (op == "RNN") return {"Tanh"};
  return op == "GRU" ? Strings{"Sigmoid", "Tanh"} : Strings{"Sigmoid", "Tanh", "Tanh"};
}

Values emit_layer(Builder& build, std::string_view op, Values inputs, Attributes attributes) {
  while (inputs.back() == nullptr) inputs.pop_back();
  const Value* x = inputs[kX];
  const Dim directions = inputs[kW]->dim(0);
  const Dim units = attributes.get<int64_t>("hidden_size");
  std::vector<Type> types(op == "LSTM" ? 3 : 2, {.dtype = x->dtype(), .shape = Dims{directions, x->dim(1), units}});
  types[0].shape = {x->dim(0), directions, x->dim(1), units};
  return build.emit_typed(op, inputs, std::move(attributes), types).outputs();
}

Outcome take_final_state(Node& gather, Rewriter& rewriter) {
  if (!gather.input(0)->has_rank()) return no_match();
  const auto [rows, order] = without_transposes(gather.input(0));
  const Node* layer = squeezed_from(rows);
  if (layer == nullptr || !is_layer(*layer) || rows->producer()->input(0) != layer->output(0)) return no_match();
  if (direction_of(*layer) != "forward" || layer->input(kLengths) != nullptr) return no_match();
  if (order.at(2) != 2 || !takes_last(gather, inverse(order)[0])) return no_match();
  rewriter.replace(gather, rewriter.squeeze(layer->output(1), {0}));
  return applied("");
}

Outcome run_backwards(Node& layer, Rewriter& rewriter) {
  if (direction_of(layer) != "forward") return no_match();
  const auto [source, order] = without_transposes(layer.input(kX));
  const Node* reversal = source->producer();
  if (reversal == nullptr || !reverses_steps(*reversal, layer, order.at(0), order.at(1))) return no_match();
  Values inputs = layer.inputs();
  inputs[kX] = rewriter.transpose(reversal->input(0), order);
  Values outputs = emit_layer(rewriter, layer.op, inputs, Attributes(layer.attributes).set("direction", "reverse"));
  Value* rows = rewriter.squeeze(outputs[0], {1});

  std::vector<std::pair<Value*, Value*>> turned_back;
  for (const Use& squeeze : layer.output(0)->uses()) {
    if (squeeze.node->outputs().empty() || squeezed_from(squeeze.node->output()) != &layer) continue;
    for (Value* view : transposes_of(squeeze.node->output())) {
      const Ints view_order = without_transposes(view).order;
      const Ints axes = inverse(view_order);
      for (const Use& use : view->uses()) {
        if (use.index != 0 || !reverses_steps(*use.node, layer, axes[0], axes[1])) continue;
        turned_back.emplace_back(use.node->output(), rewriter.transpose(rows, view_order));
      }
    }
  }
  for (const auto& [old_value, new_value] : turned_back) rewriter.replace(old_value, new_value);
  outputs[0] = rewriter.unsqueeze(reversed(rewriter, rows, *reversal), {1});
  rewriter.replace(layer, outputs);
  return applied(cat("The ", layer.op, " {name} reads its input backwards, so that need not be reversed."));
}

Outcome merge_directions(Node& backward, Rewriter& rewriter) {
  Node* forward = direction_of(backward) == "reverse" ? forward_partner(backward, rewriter.target()) : nullptr;
  if (forward == nullptr) return no_match();
  Values inputs(kInputCount);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_shared = i == kX || i == kLengths;
    inputs[i] = is_shared ? forward->input(i) : both_directions(rewriter, forward->input(i), backward.input(i));
  }
  Attributes attributes = Attributes(forward->attributes).set("direction", "bidirectional");
  join_lists(attributes, *forward, backward, "activations", default_activations(backward.op));
  join_lists(attributes, *forward, backward, "activation_alpha", Floats{});
  join_lists(attributes, *forward, backward, "activation_beta", Floats{});
  const Values outputs = emit_layer(rewriter, backward.op, inputs, attributes);
  Values forward_outputs;
  Values backward_outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Values halves = rewriter.split_evenly(outputs[i], 2, i == 0 ? 1 : 0);
    forward_outputs.push_back(halves[0]);
    backward_outputs.push_back(halves[1]);
  }
  const std::string op = backward.op;
  rewriter.sort_afterwards(*backward.graph());
  rewriter.replace(*forward, forward_outputs);
  rewriter.replace(backward, backward_outputs);
  return applied(cat("Merged both directions of {name} into one bidirectional ", op, " node."));
}

Outcome join_directions(Node& concat, Rewriter& rewriter) {
  if (concat.inputs().size() != 2 || !concat.input(0)->has_rank() || !concat.input(1)->has_rank()) return no_match();
  const Transposed forward = without_transposes(concat.input(0));
  const Transposed backward = without_transposes(concat.input(1));
  const Node* split = direction_split(forward.source, 0);
  if (split == nullptr || split != direction_split(backward.source, 1) || forward.order != backward.order)
    return no_match();
  if (forward.order.at(2) != 2 || normalise_axis(concat.attributes.get<int64_t>("axis"), 3) != 2) return no_match();
  Value* y = split->input(0);
  Value* pairs = rewriter.transpose(y, forward.order[0] == 0 ? Ints{0, 2, 1, 3} : Ints{2, 0, 1, 3});
  Value* joined = rewriter.emit("Reshape", {pairs, rewriter.ints({0, 0, 2 * y->dim(3).value()})});
  rewriter.replace(concat, joined);
  return applied("");
}

}  // namespace pb2onnx::passes::recurrent
