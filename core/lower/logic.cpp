// Comparisons, truth values, selection and casts.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

bool cannot_broadcast(const Value* x, const Value* y) {
  if (!x->has_rank() || !y->has_rank()) return false;
  for (int64_t axis = -std::min(x->rank(), y->rank()); axis < 0; ++axis) {
    const int64_t a = x->dim(axis).fixed().value_or(1);
    const int64_t b = y->dim(axis).fixed().value_or(1);
    if (a != b && a != 1 && b != 1) return true;
  }
  return false;
}

// Equal takes strings only from opset 19. Before that, Unique numbers them.
Value* equal_values(Builder& build, Value* x, Value* y) {
  constexpr int kComparesStrings = 19;
  if (x->dtype() != DType::string || build.target().opset >= kComparesStrings) return build.equal(x, y);
  Value* all = build.concat({build.flatten(x), build.flatten(y)}, 0);
  Value* numbers = build.emit_multi("Unique", {all}, {}, 3)[2];
  Value* count = build.element_count(x);
  return build.equal(build.reshape(build.slice(numbers, 0, count, {0}), build.shape(x)),
                     build.reshape(build.slice(numbers, count, kToEnd, {0}), build.shape(y)));
}

Value* are_equal(OpContext& op) {
  auto [x, y] = op.inputs<2>();
  if (!op.flag("incompatible_shape_error") && cannot_broadcast(x, y)) return op.scalar(DType::boolean, 0);
  return equal_values(op, x, y);
}

Outputs equal(OpContext& op) { return are_equal(op); }
Outputs not_equal(OpContext& op) { return op.logical_not(are_equal(op)); }
Outputs less(OpContext& op) { return op.less(op.input(0), op.input(1)); }
Outputs less_equal(OpContext& op) { return op.less_equal(op.input(0), op.input(1)); }
Outputs greater(OpContext& op) { return op.greater(op.input(0), op.input(1)); }
Outputs greater_equal(OpContext& op) { return op.greater_equal(op.input(0), op.input(1)); }

Outputs approximate_equal(OpContext& op) {
  return op.less_equal(op.emit("Abs", {op.sub(op.input(0), op.input(1))}), op.attr<float>("tolerance"));
}

Outputs logical_and(OpContext& op) { return op.logical_and(op.input(0), op.input(1)); }
Outputs logical_or(OpContext& op) { return op.logical_or(op.input(0), op.input(1)); }
Outputs logical_not(OpContext& op) { return op.logical_not(op.input(0)); }
Outputs is_nan(OpContext& op) { return op.emit("IsNaN", {op.input(0)}); }
Outputs is_inf(OpContext& op) { return op.emit("IsInf", {op.input(0)}); }

Outputs is_finite(OpContext& op) {
  Value* x = op.input(0);
  return op.less(op.emit("Abs", {x}), greatest_of(op, x->dtype()));
}

// A scalar is true unless it is zero or the empty string; any other tensor unless it has no elements.
Outputs to_bool(OpContext& op) {
  Value* x = op.input(0);
  if (x->has_rank() && x->rank() > 0) return op.greater(op.element_count(x), 0);
  Value* truth = x->dtype() == DType::boolean ? x : op.logical_not(equal_values(op, x, zero_of(op, x->dtype())));
  if (x->has_rank()) return truth;
  Value* counts = op.logical_or(truth, op.greater(op.rank_of(x), 0));
  return op.greater(op.reduce("ReduceSum", op.flatten(op.to_int64(counts)), Ints{0}), 0);
}

// The first Select lines a vector of conditions up with the first axis, not the last.
Outputs select(OpContext& op) {
  auto [condition, x, y] = op.inputs<3>();
  const bool is_elementwise = condition->has_rank() && condition->rank() > 1;
  Value* chosen = op.where(is_elementwise ? condition : align_to_front(op, condition, x->has_rank() ? x : y), x, y);
  // Nothing is broadcast to the result, so a recurrent state keeps its sizes from turn to turn.
  return x->has_rank() && chosen != y ? op.with_dims(chosen, x->dims()) : chosen;
}

Outputs select_v2(OpContext& op) { return op.where(op.input(0), op.input(1), op.input(2)); }

// Drops all but the first `digits` bits of a float64.
Value* truncated(Builder& build, Value* x, int digits) {
  constexpr double kBeyondNarrowTypes = 1e100;
  // Veltkamp's split: the product has no room for the later bits.
  const auto rounded = [&](Value* number) {
    Value* scaled = build.mul(number, std::ldexp(1.0, std::numeric_limits<double>::digits - digits) + 1);
    return build.sub(scaled, build.sub(scaled, number));
  };
  Value* nearest = rounded(x);
  Value* size = build.emit("Abs", {x});
  Value* before = rounded(build.mul(nearest, 1 - std::ldexp(1.0, -digits)));
  Value* result = build.where(build.greater(build.emit("Abs", {nearest}), size), before, nearest);
  return build.where(build.less(size, kBeyondNarrowTypes), result, x);
}

// The bits that `Truncate` keeps. TensorFlow rounds all the same between other types.
std::optional<int> digits_kept(DType from, DType to) {
  if (from == DType::f64 && to == DType::f32) return 24;
  if ((from == DType::f64 || from == DType::f32) && to == DType::f16) return 11;
  return from == DType::f32 && to == DType::bf16 ? std::optional(8) : std::nullopt;
}

Outputs cast(OpContext& op) {
  Value* x = op.input(0);
  const DType to = op.output_dtype();
  const auto digits = op.flag("Truncate") ? digits_kept(x->dtype(), to) : std::nullopt;
  if (!digits) return op.cast(x, to);
  return op.cast(op.cast(truncated(op, op.cast(x, DType::f64), *digits), DType::f32), to);
}

}  // namespace

void add_logic(Table& table) {
  constexpr auto kShapesMustFit = "Shapes that turn out not to broadcast at run time are an error.";
  table.add("Equal", equal, kShapesMustFit);
  table.add("NotEqual", not_equal, kShapesMustFit);
  table.add("Less", less);
  table.add("LessEqual", less_equal);
  table.add("Greater", greater);
  table.add("GreaterEqual", greater_equal);
  table.add("ApproximateEqual", approximate_equal);
  table.add("LogicalAnd", logical_and);
  table.add("LogicalOr", logical_or);
  table.add("LogicalNot", logical_not);
  table.add("IsNan", is_nan);
  table.add("IsInf", is_inf);
  table.add("IsFinite", is_finite);
  table.add("ToBool", to_bool);
  table.add("Select", select);
  table.add("SelectV2", select_v2);
  table.add("Cast", cast);
}

}  // namespace pb2onnx::lower
