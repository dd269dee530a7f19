// Ops, and cases of ops, that an older opset lacks but can spell out.
#include <algorithm>
#include <numbers>
#include <unordered_map>

#include "export/legalise.h"
#include "ir/build/all_axes.h"
#include "target/cases.h"
#include "target/respell/respellings.h"

namespace pb2onnx {
namespace {

// Null where the node needs no expansion, or has none.
using Expansion = Value* (*)(const Node& node, Builder& b);

Value* gelu(const Node& node, Builder& b) {
  Value* x = node.input(0);
  Value* gate = nullptr;
  if (node.attributes.get<std::string>("approximate", "none") == "tanh") {
    Value* cubic = b.add(x, b.mul(b.mul(b.mul(x, x), x), 0.044715));
    gate = b.emit("Tanh", {b.mul(cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)});
  } else {
    gate = b.emit("Erf", {b.mul(x, 1 / std::numbers::sqrt2)});
  }
  return b.mul(b.mul(x, 0.5), b.add(gate, 1));
}

Value* hard_swish(const Node& node, Builder& b) {
  return b.mul(node.input(0), b.emit("HardSigmoid", {node.input(0)}, {{"alpha", 1.0 / 6}, {"beta", 0.5}}));
}

Value* or_equal(const Node& node, Builder& b) {
  Value* low = node.input(node.op == "LessOrEqual" ? 0 : 1);
  Value* high = node.input(node.op == "LessOrEqual" ? 1 : 0);
  Value* not_above = b.logical_not(b.greater(low, high));
  if (!is_floating(low->dtype())) return not_above;
  if (b.target().opset >= 11) return b.logical_or(b.less(low, high), b.equal(low, high));
  return b.logical_and(not_above, b.logical_not(b.logical_or(b.emit("IsNaN", {low}), b.emit("IsNaN", {high}))));
}

Value* equal(const Node& node, Builder& b) {
  if (!is_floating(node.input(0)->dtype())) return nullptr;
  return b.logical_and(b.less_equal(node.input(0), node.input(1)), b.greater_equal(node.input(0), node.input(1)));
}

// Only NaN is neither above 0 nor below 1.
Value* is_nan(const Node& node, Builder& b) {
  return b.logical_not(b.logical_or(b.greater(node.input(0), 0), b.less(node.input(0), 1)));
}

Value* is_inf(const Node& node, Builder& b) {
  Value* x = node.input(0);
  return node.attributes.empty() ? b.greater(b.emit("Abs", {x}), highest_value(x->dtype())) : nullptr;
}

Value* mod(const Node& node, Builder& b) {
  Value* x = node.input(0);
  Value* y = node.input(1);
  if (is_floating(x->dtype())) return nullptr;
  Value* remainder = b.sub(x, b.mul(b.div(x, y), y));
  if (node.attributes.get<int64_t>("fmod", 0) != 0 || is_unsigned(x->dtype())) return remainder;
  Value* signs_differ = b.emit("Xor", {b.less(remainder, 0), b.less(y, 0)});
  return b.where(b.logical_and(signs_differ, b.cast(remainder, DType::boolean)), b.add(remainder, y), remainder);
}

// Adding a number this large leaves no bits for a fraction, and the addition rounds to even.
Value* round(const Node& node, Builder& b) {
  Value* x = node.input(0);
  if (x->dtype() != DType::f32 && x->dtype() != DType::f64) return nullptr;
  const double whole = x->dtype() == DType::f32 ? 0x1p23 : 0x1p52;
  Value* size = b.emit("Abs", {x});
  return b.where(b.less(size, whole), b.mul(b.emit("Sign", {x}), b.sub(b.add(size, whole), whole)), x);
}

Value* constant_of_shape(const Node& node, Builder& b) {
  return b.expand(b.constant(node.attributes.get("value", Tensor::scalar(DType::f32, 0)).reshaped({})), node.input(0));
}

// NonZero counts from 0.
Value* range(const Node& node, Builder& b) {
  Value* start = node.input(0);
  Value* step = node.input(2);
  Value* length = b.div(b.cast(b.sub(node.input(1), start), DType::f64), b.cast(step, DType::f64));
  Value* count = b.emit("Ceil", {b.emit("Relu", {b.cast(length, DType::f32)})});
  Value* counting = b.flatten(b.emit("NonZero", {b.fill(count, b.scalar(DType::f32, 1))}));
  return b.add(start, b.mul(b.cast(counting, start->dtype()), step));
}

// A product would turn the side not chosen, if infinite, into NaN; so this is for integers only.
Value* where(const Node& node, Builder& b) {
  if (!is_integer(node.output()->dtype())) return nullptr;
  Value* chosen = b.cast(node.input(0), node.output()->dtype());
  return b.add(node.input(2), b.mul(chosen, b.sub(node.input(1), node.input(2))));
}

Value* trilu(const Node& node, Builder& b) {
  Value* x = node.input(0);
  Value* diagonals = b.sub(b.range(0, b.size_of(x, -1)), b.unsqueeze(b.range(0, b.size_of(x, -2)), {1}));
  Value* k = node.input(1) ? node.input(1) : b.integer(0);
  const bool is_upper = node.attributes.get<int64_t>("upper", 1) != 0;
  return b.where(is_upper ? b.less(diagonals, k) : b.greater(diagonals, k), 0, x);
}

Value* shape(const Node& node, Builder& b) {
  if (node.attributes.empty()) return nullptr;
  return b.slice(b.shape(node.input(0)), node.attributes.get<int64_t>("start", 0), node.attributes.get("end", kToEnd),
                 {0});
}

// Before opset 13 these flatten everything from their axis on.
Value* softmax(const Node& node, Builder& b) {
  Value* x = node.input(0);
  const int64_t axis = node.attributes.get<int64_t>("axis", -1);
  if (axis == -1 || normalise_axis(axis, x->rank()) == x->rank() - 1) return nullptr;
  Ints swapped = identity_permutation(x->rank());
  std::swap(swapped[normalise_axis(axis, x->rank())], swapped.back());
  return b.transpose(b.emit(node.op, {b.transpose(x, swapped)}, {{"axis", -1}}), swapped);
}

Value* clip(const Node& node, Builder& b) {
  const auto is_known = [](const Value* bound) { return !bound || bound->constant(); };
  if (is_known(node.input(1)) && is_known(node.input(2)) && node.output()->dtype() == DType::f32) return nullptr;
  return respellings::clip_by_extremes(node, b)[0];
}

// The old Max and Min are for floats only.
Value* extreme(const Node& node, Builder& b) {
  if (is_floating(node.output()->dtype()) || node.inputs().size() != 2) return nullptr;
  Value* first_is_less = b.less(node.input(0), node.input(1));
  return b.where(first_is_less, node.input(node.op == "Min" ? 0 : 1), node.input(node.op == "Min" ? 1 : 0));
}

// Without allowzero no shape can ask for an empty axis; but then there are no elements to move.
Value* reshape(const Node& node, Builder& b) {
  const auto target = node.input(1)->contents();
  if (!node.attributes.has("allowzero") || !target || std::ranges::count(*target, Dim(0)) == 0) return nullptr;
  if (std::ranges::count(*target, Dim(-1)) > 0 || node.output()->dtype() == DType::string) return nullptr;
  return b.fill(node.input(1), b.scalar(node.output()->dtype(), 0));
}

Value* pad(const Node& node, Builder& b) {
  const auto axes = node.input(3) ? node.input(3)->ints() : std::nullopt;
  if (!axes) return nullptr;
  Value* zeros = b.ints(Ints(static_cast<size_t>(node.input(0)->rank())));
  Values sides = b.split_evenly(node.input(1), 2, 0);
  for (Value*& side : sides) side = for_all_axes(side, *axes, zeros, b);
  return b.emit_like(node, {node.input(0), b.concat(sides, 0), node.input(2)})[0];
}

// A Gather takes the steps that the old Slice lacks.
Value* slice(const Node& node, Builder& b) {
  const Values results = respellings::slice_by_gathers(node, b);
  return results.empty() ? nullptr : results[0];
}

struct Entry {
  int needless_from;  // the first opset that has the op, or the case
  Expansion expand;
};

const std::unordered_map<std::string_view, Entry>& expansions() {
  static const std::unordered_map<std::string_view, Entry> table = {
      {"Clip", {12, clip}},
      {"ConstantOfShape", {9, constant_of_shape}},
      {"Equal", {11, equal}},
      {"Gelu", {20, gelu}},
      {"GreaterOrEqual", {12, or_equal}},
      {"HardSwish", {14, hard_swish}},
      {"Hardmax", {13, softmax}},
      {"IsInf", {10, is_inf}},
      {"IsNaN", {9, is_nan}},
      {"LessOrEqual", {12, or_equal}},
      {"LogSoftmax", {13, softmax}},
      {"Max", {12, extreme}},
      {"Min", {12, extreme}},
      {"Mod", {10, mod}},
      {"Pad", {18, pad}},
      {"Range", {11, range}},
      {"Reshape", {14, reshape}},
      {"Resize", {18, resize_on_all_axes}},
      {"Round", {11, round}},
      {"Shape", {15, shape}},
      {"Slice", {10, slice}},
      {"Softmax", {13, softmax}},
      {"Trilu", {14, trilu}},
      {"Where", {9, where}},
  };
  return table;
}

Outcome expand(Node& node, Rewriter& rewriter) {
  const Entry& entry = expansions().at(node.op);
  Value* result = rewriter.target().opset < entry.needless_from ? entry.expand(node, rewriter) : nullptr;
  if (!result) return no_match();
  rewriter.replace(node, result);
  return applied(cat("Spelled out ", node.op, " ({name}) that needs opset ", entry.needless_from));
}

// The same spellings serve a runtime that lacks the op at every opset.
Outcome expand_for_runtime(Node& node, Rewriter& rewriter) {
  const Target& target = rewriter.target();
  const bool can_stay = target.has(node.op) || !find_op_version(node.op, target.opset) ||
                        (target.runtime->falls_back && cases::computes_sizes(node));
  Value* result = can_stay ? nullptr : expansions().at(node.op).expand(node, rewriter);
  if (!result) return no_match();
  rewriter.replace(node, result);
  return applied(cat("Spelled out ", node.op, " ({name}), which ", target.runtime->title, " lacks"));
}

// A region hands an outer value on through an Identity, which takes no sequence before opset 14.
Outcome copy_sequences(Node& node, Rewriter& rewriter) {
  if (rewriter.target().opset >= 14) return no_match();
  for (Graph* region : node.regions()) {
    const Values& outputs = region->outputs();
    for (size_t i = 0; i < outputs.size(); ++i) {
      Value* list = outputs[i];
      const bool is_made_here = list->producer() && list->graph() == region && std::ranges::count(outputs, list) == 1;
      if (!list->type.is_sequence || is_made_here) continue;
      rewriter.emit_before(region->exit());
      Value* nothing = rewriter.constant(list->dtype() == DType::string ? Tensor::from_strings({0}, {})
                                                                        : Tensor::from_bytes(list->dtype(), {0}, {}));
      rewriter.set_input(region->exit(), i,
                         rewriter.emit("SequenceErase", {rewriter.emit("SequenceInsert", {list, nothing})}));
      rewriter.set_input(node, 0, node.input(0));  // so that the node is tried again
      return applied("Copied a list ({name}) without Identity, which takes lists from opset 14");
    }
  }
  return no_match();
}

}  // namespace

void add_runtime_expansions(const Runtime& runtime, std::vector<Rule>& rules) {
  if (&runtime == &default_runtime()) return;
  rules.push_back({runtime.topic,
                   {"ConstantOfShape", "Gelu", "HardSwish", "IsInf", "IsNaN", "Mod", "Round", "Trilu"},
                   expand_for_runtime});
}

void add_expansion_rules(std::vector<Rule>& rules) {
  Rule rule{kOlderOpset, {}, expand};
  for (const auto& [op, entry] : expansions()) rule.ops.push_back(op);
  rules.push_back(std::move(rule));
  rules.push_back({kOlderOpset, {"If", "Loop"}, copy_sequences});
}

}  // namespace pb2onnx
