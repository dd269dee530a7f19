// Reductions and running totals.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>

#include "ir/facts.h"
#include "lower/idioms.h"
#include "lower/table.h"
#include "target/quirks.h"

namespace pb2onnx::lower {
namespace {

// ONNX Runtime overlooks the negative axes of an empty tensor, and an older opset cannot turn them round at run time.
Value* reduced_from_back(Builder& build, std::string_view name, Value* x, const Ints& axes, bool keeps) {
  for (const int64_t axis : axes) {
    const AxisView view(build, x, build.integer(axis));
    x = view.restore(build.reduce(name, view.cube(), Ints{1}, true));
  }
  return keeps ? x : build.squeeze(x, axes);
}

// Reduces `x` over the node's axes.
Value* reduced(OpContext& op, std::string_view name, Value* x, bool keeps) {
  Value* axes = as_index_vector(op, op.input(1));
  auto known = known_ints(axes);
  if (known) {
    for (int64_t& axis : *known) axis = settle_axis(x, axis);
    std::ranges::sort(*known);
    axes = op.ints(*known);
  }
  if (is_at_least(axes, 0)) return op.reduce(name, x, axes, keeps);
  const bool takes_run_time_axes = op.target().opset >= (name == "ReduceSum" ? 13 : 18);
  if (takes_run_time_axes) return op.reduce(name, x, op.mod(axes, op.max(op.rank_of(x), 1)), keeps);
  return known && Facts().may_be_empty(x) ? reduced_from_back(op, name, x, *known, keeps)
                                          : op.reduce(name, x, axes, keeps);
}

Value* reduced(OpContext& op, std::string_view name, Value* x) { return reduced(op, name, x, op.flag("keep_dims")); }

// An int64 as two digits that each fit a double: x = high * kBase + low.
constexpr int64_t kBase = int64_t{1} << 32;

struct Digits {
  Value* high;
  Value* low;
};

Digits digits_of(Builder& build, Value* x) {
  Value* high = build.div(x, kBase);
  return {high, build.sub(x, build.mul(high, kBase))};
}

// ONNX Runtime adds integers up as doubles, and saturates where TensorFlow wraps round.
Value* exact_sum(OpContext& op, Value* x) {
  if (is_floating(x->dtype()) || holds_sizes(x)) return reduced(op, "ReduceSum", x);
  const Node* cast = x->producer_if("Cast");
  const DType source = cast && !is_floating(cast->input(0)->dtype()) ? cast->input(0)->dtype() : x->dtype();
  const size_t width = std::min(byte_width(source), byte_width(x->dtype()));
  if (source == DType::boolean && x->dtype() == DType::i32) return reduced(op, "ReduceSum", x);
  if (width < 8 || op.target().has(Quirk::no_wide_integers)) return reduced(op, "ReduceSum", op.to_int64(x));
  const auto [high, low] = digits_of(op, op.to_int64(x));
  return op.add(op.mul(reduced(op, "ReduceSum", high), kBase), reduced(op, "ReduceSum", low));
}

Outputs sum(OpContext& op) { return exact_sum(op, op.input(0)); }

// Multiplies the two halves of an axis, until one element is left.
Value* product_along(Builder& build, Value* x, Value* axis) {
  const AxisView view(build, x, axis);
  const auto halve = [&](Value* rest) {
    Value* length = build.size_of(rest, 1);
    Value* half = build.max(build.div(build.add(length, 1), 2), 1);
    Value* even = build.pad(rest, build.vector_of({0, 0, 0, 0, build.sub(build.mul(half, 2), length), 0}), 1);
    return build.mul(build.slice(even, 0, half, {1}), build.slice(even, half, kToEnd, {1}));
  };
  Value* rest = halve(view.cube());
  while (rest->dim(1).fixed() > 1) rest = halve(rest);
  if (rest->dim(1).is_fixed()) return view.restore(rest);
  const auto is_long = [&](Value* factors) { return build.greater(build.size_of(factors, 1), 1); };
  const auto turn = [&](Value* /*index*/, const Values& carried) {
    Value* next = halve(carried[0]);
    return Turn{.carried = {next}, .go_on = is_long(next)};
  };
  return view.restore(build.loop(nullptr, is_long(rest), {rest}, turn)[0], build.ints({1}));
}

// ONNX Runtime's ReduceProd takes integers through doubles too, which only sizes and their like survive.
Outputs prod(OpContext& op) {
  Value* x = op.input(0);
  if (is_floating(x->dtype()) || holds_sizes(x)) return reduced(op, "ReduceProd", x);
  Value* axes = as_index_vector(op, op.input(1));
  x = op.to_int64(x);
  Value* sizes = op.shape(reduced(op, "ReduceSum", x));
  if (const auto count = known_axis_count(axes)) {
    for (int64_t i = 0; i < *count; ++i) x = product_along(op, x, op.gather(axes, i));
  } else {
    x = op.loop(op.size_of(axes, 0), nullptr, {x}, [&](Value* index, const Values& carried) {
      return Turn{{product_along(op, carried[0], op.gather(axes, index))}};
    })[0];
  }
  return op.reshape(x, sizes);
}

// Max or Min. For an int64, finds the best high digit, then the best low one of those that have it.
Value* extreme_of(OpContext& op, Value* x) {
  const bool is_max = op.node().op == "Max";
  const std::string_view name = is_max ? "ReduceMax" : "ReduceMin";
  if (x->dtype() == DType::u64) return as_ordered_int64(op, extreme_of(op, as_ordered_int64(op, x)));
  const auto neutral_of = [&](DType dtype) { return is_max ? least_of(op, dtype) : greatest_of(op, dtype); };
  if (is_known_empty(x)) return op.add(reduced(op, "ReduceSum", x), neutral_of(x->dtype()));
  if (!may_be_misordered(x) || op.target().has(Quirk::no_wide_integers)) return reduced(op, name, x);
  const Digits digits = digits_of(op, x);
  Value* high = op.cast(digits.high, DType::f64);
  Value* low = op.cast(digits.low, DType::f64);
  Value* neutral = neutral_of(DType::f64);
  Value* best_low = reduced(op, name, op.where(op.equal(high, reduced(op, name, high, true)), low, neutral));
  Value* best = op.add(op.mul(op.to_int64(reduced(op, name, high)), kBase), op.to_int64(best_low));
  return op.where(op.equal(best_low, neutral), neutral_of(DType::i64), best);
}

Outputs extreme(OpContext& op) { return extreme_of(op, op.input(0)); }

Outputs mean(OpContext& op) {
  Value* x = op.input(0);
  if (is_floating(x->dtype())) {
    if (!is_known_empty(x)) return reduced(op, "ReduceMean", x);
    return op.add(reduced(op, "ReduceSum", x), std::numeric_limits<double>::quiet_NaN());
  }
  // TensorFlow sums integers in 64 bits, and truncates the quotient.
  Value* count = product_of(op, op.gather(op.shape(x), as_index_vector(op, op.input(1))));
  return op.div(exact_sum(op, op.to_int64(x)), op.max(count, 1));
}

Outputs euclidean_norm(OpContext& op) {
  Value* x = op.input(0);
  Value* squares = op.cast(exact_sum(op, op.mul(x, x)), x->dtype());
  return op.emit("Sqrt", {is_floating(x->dtype()) ? squares : op.cast(squares, DType::f64)});
}

// Both count, since a sum is right for no elements too, and takes run-time axes at an older opset than the others.
Outputs any(OpContext& op) { return op.greater(reduced(op, "ReduceSum", op.cast(op.input(0), DType::i32)), 0); }

Outputs all(OpContext& op) {
  return op.equal(reduced(op, "ReduceSum", op.cast(op.logical_not(op.input(0)), DType::i32)), 0);
}

// ArgMax or ArgMin. The first of equal elements wins, in both.
Outputs arg_extreme(OpContext& op) {
  Value* x = op.input(0);
  if (x->dtype() == DType::boolean) x = op.cast(x, DType::i32);
  if (x->dtype() == DType::u64) x = as_ordered_int64(op, x);
  const auto along = [&](Value* data, int64_t axis) {
    return op.emit(op.node().op, {data}, {{"axis", axis}, {"keepdims", 0}});
  };
  if (const auto axis = known_int(op.input(1))) return along(x, settle_axis(x, *axis));
  const AxisView view(op, x, op.input(1));
  return view.restore_without_axis(along(view.cube(), 1));
}

Outputs cumsum(OpContext& op) {
  Attributes attributes;
  if (op.flag("exclusive")) attributes.set("exclusive", 1);
  if (op.flag("reverse")) attributes.set("reverse", 1);
  return op.emit("CumSum", {op.input(0), op.to_int64(op.input(1))}, attributes);
}

using Combine = std::function<Value*(Value*, Value*)>;

// A running total of any associative operation. Each round combines the totals with those `distance` places before,
// and the distance doubles, so n elements take log n rounds.
Value* running_total(OpContext& op, Value* neutral, const Combine& combine) {
  const AxisView view(op, op.input(0), op.input(1));
  const bool backwards = op.flag("reverse");
  const auto shifted = [&](Value* x, Value* distance) {
    Value* pads = backwards ? op.vector_of({0, 0, 0, 0, distance, 0}) : op.vector_of({0, distance, 0, 0, 0, 0});
    Value* padded = op.pad(x, pads, neutral);
    Value* kept = backwards ? op.slice(padded, distance, kToEnd, {1}) : op.slice(padded, 0, view.length(), {1});
    return op.with_dims(kept, x->dims());
  };
  Value* totals = op.flag("exclusive") ? shifted(view.cube(), op.integer(1)) : view.cube();
  if (const auto length = known_int(view.length())) {
    for (int64_t distance = 1; distance < *length; distance *= 2) {
      totals = combine(totals, shifted(totals, op.integer(distance)));
    }
  } else {
    const auto round = [&](Value* /*index*/, const Values& carried) {
      Value* next = op.mul(carried[1], 2);
      return Turn{.carried = {combine(carried[0], shifted(carried[0], carried[1])), next},
                  .go_on = op.less(next, view.length())};
    };
    totals = op.loop(nullptr, op.greater(view.length(), 1), {totals, op.integer(1)}, round)[0];
  }
  return op.reshape(totals, op.shape(op.input(0)));
}

Outputs cumprod(OpContext& op) {
  return running_total(op, op.scalar(op.output_dtype(), 1), [&](Value* a, Value* b) { return op.mul(a, b); });
}

Outputs cumulative_logsumexp(OpContext& op) {
  const auto log_add = [&](Value* a, Value* b) {
    Value* high = op.max(a, b);
    // Equal infinities have no difference.
    Value* gap = op.where(op.equal(a, b), 0, op.sub(op.min(a, b), high));
    return op.add(high, op.emit("Softplus", {gap}));
  };
  return running_total(op, least_of(op, op.output_dtype()), log_add);
}

}  // namespace

void add_reductions(Table& table) {
  table.add("Sum", sum);
  table.add("Prod", prod);
  table.add({"Max", "Min"}, extreme);
  table.add("Mean", mean);
  table.add("EuclideanNorm", euclidean_norm);
  table.add("Any", any);
  table.add("All", all);
  table.add({"ArgMax", "ArgMin"}, arg_extreme);
  table.add("Cumsum", cumsum);
  table.add("Cumprod", cumprod);
  table.add("CumulativeLogsumexp", cumulative_logsumexp);
}

}  // namespace pb2onnx::lower
