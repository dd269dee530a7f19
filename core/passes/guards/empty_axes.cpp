// Guards for axes that turn out empty, or too short for a window.
#include <algorithm>
#include <limits>

#include "ir/build/window.h"
#include "ir/infer/inference.h"
#include "passes/guards/guards.h"
#include "passes/operands.h"

namespace pb2onnx::passes::guards {
namespace {

constexpr int kFirstAllowZero = 14;

// Whether the reduction's result is only ever broadcast over its input again, so that none of it shows if that is
// empty.
bool is_spread_back(const Value* result, const Value* input, int depth = 6) {
  return depth > 0 && std::ranges::all_of(result->uses(), [&](const Use& use) {
           if (!is_elementwise(use.node->op)) return false;
           return same_dims(use.node->output(), input) || is_spread_back(use.node->output(), input, depth - 1);
         });
}

std::optional<Ints> axes_of(const Node& reduction) {
  const Value* x = reduction.input(0);
  if (reduction.op != "GlobalAveragePool")
    return x->has_rank() && reduction.input(1) ? reduced_axes(reduction) : std::nullopt;
  const Ints all = identity_permutation(x->rank());
  return Ints(all.begin() + 2, all.end());
}

bool may_reduce_nothing(const Node& node, Facts& facts) {
  const Value* x = node.input(0);
  const std::optional<Ints> axes = axes_of(node);
  const auto may_be_empty = [&](int64_t axis) { return facts.may_be_below(x, x->dim(axis), 1); };
  return (axes ? std::ranges::any_of(*axes, may_be_empty) : facts.may_be_empty(x)) && !is_spread_back(node.output(), x);
}

// Where the input has no elements, each element of the result, if it has any, is reduced from none.
void answer_no_elements(Node& node, Rewriter& rewriter, double answer) {
  rewriter.emit_after(node);
  Value* x = node.input(0);
  // A pool takes no empty image.
  Value* result = node.op == "GlobalAveragePool"
                      ? rewriter.reduce("ReduceMean", x, axes_of(node).value_or(Ints{}), true)
                      : node.output();
  rewriter.replace(node, rewriter.where(rewriter.equal(rewriter.element_count(x), 0), answer, result));
}

Outcome mean_of_nothing(Node& node, Rewriter& rewriter, Facts& facts) {
  if (!comes_from(node, "Mean") || !may_reduce_nothing(node, facts)) return no_match();
  answer_no_elements(node, rewriter, std::numeric_limits<double>::quiet_NaN());
  return applied("Made {ops} ({name}) give NaN over an empty axis");
}

Outcome extreme_of_nothing(Node& node, Rewriter& rewriter, Facts& facts) {
  const DType dtype = node.output()->dtype();
  const bool is_max = node.op == "ReduceMax";
  if (!is_integer(dtype) || byte_width(dtype) > 4 || !comes_from(node, is_max ? "Max" : "Min")) return no_match();
  if (!may_reduce_nothing(node, facts)) return no_match();
  answer_no_elements(node, rewriter, is_max ? lowest_value(dtype) : highest_value(dtype));
  return applied("Made {ops} ({name}) give its type's limit over an empty axis");
}

// Padding of a stride less one, at the back, gives the windows that rounding their number up gives without it.
std::optional<Attributes> in_ceil_mode(const Node& pool, const Window& window, const Target& target) {
  constexpr int kFirstCeilMode = 10;
  if (pool.op != "MaxPool" || target.opset < kFirstCeilMode || window.is_dilated()) return std::nullopt;
  Ints pads = window.pads;
  for (size_t i = 0; i < window.rank(); ++i) pads[window.rank() + i] -= window.strides[i] - 1;
  if (std::ranges::min(pads) < 0) return std::nullopt;
  return Attributes(pool.attributes).set("pads", pads).set("ceil_mode", 1);
}

// A runtime may round the number of windows towards 0, and so give one where less than a stride is missing.
Outcome pool_of_short_input(Node& node, Rewriter& rewriter, Facts& facts) {
  const Window window = window_of(node.attributes, nullptr);
  Value* x = node.input(0);
  if (window.is_same || node.attributes.get<int64_t>("ceil_mode", 0) != 0 || !x->has_rank()) return no_match();
  Ints axes;
  Ints spare;
  Ints strides;
  for (size_t i = 0; i < window.rank(); ++i) {
    const int64_t axis = static_cast<int64_t>(i) + 2;
    const int64_t least = window.span(i).value() - window.pads[i] - window.pads[i + window.rank()];
    if (window.strides[i] == 1 || least <= 1 || !facts.may_be_below(x, x->dim(axis), least)) continue;
    axes.push_back(axis);
    spare.push_back(window.strides[i] - least);
    strides.push_back(window.strides[i]);
  }
  if (axes.empty()) return no_match();
  if (const auto attributes = in_ceil_mode(node, window, rewriter.target())) {
    rewriter.set_op(node, node.op, *attributes);
    return applied("Wrote {ops} ({name}) in ceil mode, which gives no window where its input is too short for one");
  }
  rewriter.emit_after(node);
  Value* counts = rewriter.div(rewriter.add(rewriter.gather(rewriter.shape(x), axes), spare), strides);
  for (Value* output : node.outputs()) {
    if (output->is_used()) rewriter.replace(output, rewriter.slice(output, Ints(axes.size(), 0), counts, axes));
  }
  return applied("Made {ops} ({name}) give no window where its input is too short for one");
}

Value* product_of(Builder& build, Value* sizes) {
  return build.reduce("ReduceProd", build.vector_of({1, sizes}), Ints{0});
}

// Such a Reshape takes a 0 for the input's size. Still older opsets have no means to avoid that.
bool lacks_allow_zero(const Target& target) { return target.opset < kFirstAllowZero && target.has("Range"); }

// To sizes that may hold 0, but not -1. Without `allowzero`: to sizes of at least 1, and then cut.
Value* reshape_to_sizes(Builder& build, Value* x, Value* sizes) {
  if (!lacks_allow_zero(build.target())) return build.emit("Reshape", {x, sizes}, {{"allowzero", 1}});
  sizes = build.vector_of({1, sizes});  // since a scalar cannot be sliced
  Value* roomy = build.max(sizes, 1);
  Value* missing = build.sub(product_of(build, roomy), build.element_count(x));
  Value* filling =
      x->dtype() == DType::string ? build.constant(Tensor::from_strings({}, {""})) : build.scalar(x->dtype(), 0);
  Value* flat = build.concat({build.flatten(x), build.fill(missing, filling)}, 0);
  return build.squeeze(build.emit("Slice", {build.emit("Reshape", {flat, roomy}), build.mul(sizes, 0), sizes}), {0});
}

Value* pad_at_back(Builder& build, Value* x, const Ints& axes) {
  Ints pads(2 * x->rank());
  for (const int64_t axis : axes) pads[x->rank() + axis] = 1;
  return build.pad(x, pads);
}

Value* without_last(Builder& build, Value* x, const Ints& axes) {
  return build.slice(x, Ints(axes.size(), 0), Ints(axes.size(), -1), axes);
}

// A runtime's process may die on no rows, so there is always a spare one.
Outcome top_k_of_no_rows(Node& node, Rewriter& rewriter, Facts& facts) {
  Value* x = node.input(0);
  Value* leading = nullptr;
  Ints axes;
  if (x->has_rank()) {
    axes = identity_permutation(x->rank());
    erase(axes, normalise_axis(node.attributes.get<int64_t>("axis", -1), x->rank()));
    // A recurrent layer sorts its mask, and fails on an empty batch in any case.
    const bool is_of_layer = comes_from(node, "While");
    erase_if(axes, [&](int64_t axis) {
      return is_of_layer ? !facts.data_may_empty(x, x->dim(axis)) : !facts.may_be_below(x, x->dim(axis), 1);
    });
  } else if (facts.may_be_empty(x) && node.attributes.get<int64_t>("axis", -1) == -1) {
    leading = rewriter.shape(x, 0, -1);
    x = rewriter.emit("Flatten", {x}, {{"axis", -1}});
    axes = {0};
  }
  if (axes.empty()) return no_match();
  Values results = rewriter.emit_like(node, {pad_at_back(rewriter, x, axes), node.input(1)});
  for (Value*& result : results) {
    result = without_last(rewriter, result, axes);
    if (leading) result = reshape_to_sizes(rewriter, result, rewriter.vector_of({leading, node.input(1)}));
  }
  rewriter.replace(node, results);
  return applied("Gave {ops} ({name}) a spare row, since it may have no other");
}

// The same for no sequences, and for no steps, after which the states are the first ones.
Outcome recur_over_nothing(Node& node, Rewriter& rewriter, Facts& facts) {
  constexpr size_t kLengths = 4;
  constexpr size_t kFirstState = 5;
  Value* x = node.input(0);
  const bool may_lack_steps = facts.data_may_empty(x, x->dim(0));
  if (!may_lack_steps && !facts.data_may_empty(x, x->dim(1))) return no_match();
  Value* steps = rewriter.size_of(x, 0);
  Value* has_no_steps = may_lack_steps ? rewriter.equal(steps, 0) : rewriter.scalar(DType::boolean, 0);
  Values inputs = node.inputs();
  inputs[0] = rewriter.pad(x, rewriter.vector_of({0, 0, 0, has_no_steps, 1, 0}));
  if (node.input(kLengths)) inputs[kLengths] = pad_at_back(rewriter, inputs[kLengths], {0});
  for (size_t state = kFirstState; state < kFirstState + 2; ++state) {
    if (node.input(state)) inputs[state] = pad_at_back(rewriter, inputs[state], {1});
  }
  Values results = rewriter.emit_like(node, inputs);
  results[0] = rewriter.slice(results[0], Ints{0, 0},
                              rewriter.vector_of({may_lack_steps ? steps : Operand(kToEnd), -1}), {0, 2});
  for (size_t i = 1; i < results.size(); ++i) {
    results[i] = without_last(rewriter, results[i], {1});
    Value* first = node.input(kFirstState + i - 1);
    if (may_lack_steps) results[i] = rewriter.where(has_no_steps, first ? first : Operand(0), results[i]);
  }
  rewriter.replace(node, results);
  return applied(cat("Gave the ", node.op, " ({name}) a spare sequence, since a selection may leave it no other"));
}

// Beside a 0, TensorFlow works a -1 out from the sizes that are not 0.
Value* without_open_size(Builder& build, Value* x, Value* target) {
  Value* ignores_zeros = build.to_int64(build.equal(product_of(build, target), 0));
  Value* total = product_of(build, build.max(build.shape(x), ignores_zeros));
  return build.where(build.less(target, 0), build.div(total, product_of(build, build.max(target, 1))), target);
}

Outcome reshape_of_nothing(Node& node, Rewriter& rewriter, Facts& facts) {
  Value* x = node.input(0);
  Value* target = node.input(1);
  const auto sizes = target->contents();
  const bool allows_zero = node.attributes.get<int64_t>("allowzero", 0) != 0;
  const bool copies_sizes = !allows_zero && sizes && std::ranges::count(*sizes, Dim(0)) > 0;
  const auto may_be_open = [](Dim size) { return size == -1 || (!size.is_at_least(0) && !size.follows_from_sizes()); };
  const bool is_open =
      sizes ? sizes->size() > 1 && std::ranges::any_of(*sizes, may_be_open) : !target->producer_if("Shape");
  const bool loses_zeros = allows_zero && lacks_allow_zero(rewriter.target());
  if (!(loses_zeros || (is_open && (allows_zero || copies_sizes))) || !facts.may_be_empty(x)) return no_match();
  // A layer that is fed an empty batch fails, and so may the Reshape before it.
  const auto data_may_empty = [&](Dim size) { return facts.data_may_empty(x, size); };
  if (!facts.bypasses_layers(node.output()) && !(x->has_rank() && std::ranges::any_of(x->dims(), data_may_empty))) {
    return no_match();
  }
  Value* result = nullptr;
  if (copies_sizes && sizes == Dims{0, -1}) {
    result = rewriter.emit("Flatten", {x});
  } else {
    if (copies_sizes) {
      std::vector<Operand> given;
      for (const Dim size : *sizes)
        given.push_back(size == 0 ? rewriter.size_of(x, std::ssize(given)) : Operand(size.value()));
      target = rewriter.vector_of(given);
    }
    if (is_open) target = without_open_size(rewriter, x, target);
    result = reshape_to_sizes(rewriter, x, target);
  }
  rewriter.replace(node, result);
  return applied("Wrote the Reshape of {name} so that it takes an empty tensor");
}

constexpr Guard kGuards[] = {
    {"AveragePool", pool_of_short_input}, {"GRU", recur_over_nothing},      {"GlobalAveragePool", mean_of_nothing},
    {"LSTM", recur_over_nothing},         {"MaxPool", pool_of_short_input}, {"RNN", recur_over_nothing},
    {"ReduceMax", extreme_of_nothing},    {"ReduceMean", mean_of_nothing},  {"ReduceMin", extreme_of_nothing},
    {"Reshape", reshape_of_nothing},      {"TopK", top_k_of_no_rows},
};

}  // namespace

std::span<const Guard> for_empty_axes() { return kGuards; }

}  // namespace pb2onnx::passes::guards
