// Elementwise arithmetic, on numbers and on their bits.
#include <cstdint>
#include <numeric>

#include "ir/build/formulas.h"
#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// For ops that ONNX has under the same name.
Outputs same_binary(OpContext& op) { return op.binary(op.node().op, op.input(0), op.input(1)); }

Outputs add(OpContext& op) {
  auto [x, y] = op.inputs<2>();
  return x->dtype() == DType::string ? op.emit("StringConcat", {x, y}) : op.add(x, y);
}

Outputs add_n(OpContext& op) {
  op.ignore({"shape"});
  const Values terms = op.input_range(0, op.input_count());
  if (terms.size() > 2 && is_floating(op.output_dtype())) return op.emit("Sum", terms);
  Value* sum = terms.at(0);
  for (size_t i = 1; i < terms.size(); ++i) sum = op.add(sum, terms[i]);
  return sum;
}

Outputs divide(OpContext& op) { return op.div(op.input(0), op.input(1)); }
Outputs maximum(OpContext& op) { return larger(op, op.input(0), op.input(1)); }
Outputs minimum(OpContext& op) { return smaller(op, op.input(0), op.input(1)); }

Outputs squared_difference(OpContext& op) {
  Value* difference = op.sub(op.input(0), op.input(1));
  return op.mul(difference, difference);
}

// With the dividend's sign. Not by Mod for integers, since ONNX Runtime takes those through a double.
Value* truncated_remainder(Builder& build, Value* x, Value* y) {
  if (is_floating(x->dtype())) return build.binary("Mod", x, y, {{"fmod", 1}});
  return build.sub(x, build.mul(build.div(x, y), y));
}

bool has_no_negatives(const Value* x, const Value* y) {
  return is_unsigned(x->dtype()) || (is_at_least(x, 0) && is_at_least(y, 0));
}

// TensorFlow rounds towards minus infinity; ONNX's integer Div truncates.
Outputs floor_divide(OpContext& op) {
  auto [x, y] = op.inputs<2>();
  if (is_floating(x->dtype())) return op.emit("Floor", {op.div(x, y)});
  if (has_no_negatives(x, y)) return op.div(x, y);
  // This form keeps sizes symbolic, but would overflow for data near the ends of its type.
  if (x->contents()) return op.div(op.sub(x, op.mod(x, y)), y);
  Value* quotient = op.div(x, y);
  Value* back = op.mul(quotient, y);
  Value* rounded_up = is_at_least(y, 0) ? op.greater(back, x) : op.logical_not(op.equal(op.sub(x, back), op.mod(x, y)));
  return op.sub(quotient, op.cast(rounded_up, x->dtype()));
}

Outputs floor_modulo(OpContext& op) {
  auto [x, y] = op.inputs<2>();
  if (!is_floating(x->dtype())) return op.mod(x, y);
  Value* remainder = truncated_remainder(op, x, y);
  Value* signs_differ = op.less(op.mul(remainder, op.emit("Sign", {y})), 0);
  return op.where(signs_differ, op.add(remainder, y), remainder);
}

Outputs truncate_divide(OpContext& op) {
  Value* quotient = op.div(op.input(0), op.input(1));
  if (!is_floating(quotient->dtype())) return quotient;
  return op.where(op.less(quotient, 0), op.emit("Ceil", {quotient}), op.emit("Floor", {quotient}));
}

Outputs truncate_modulo(OpContext& op) {
  auto [x, y] = op.inputs<2>();
  return has_no_negatives(x, y) ? op.mod(x, y) : truncated_remainder(op, x, y);
}

// By squaring, since ONNX Runtime's Pow goes through a double and neither wraps round nor keeps 64 bits.
Value* integer_power(Builder& build, Value* base, Value* exponent) {
  const auto known = exponent->has_rank() && exponent->rank() == 0 ? known_int(exponent) : std::nullopt;
  Value* result = nullptr;
  if (known > 0) {
    for (int64_t rest = *known; rest > 0; rest /= 2, base = build.mul(base, base)) {
      if (rest % 2 == 1) result = result ? build.mul(result, base) : base;
    }
    return result;
  }
  // Six bits cover every power that fits in 64 bits, but for those of 0, 1 and -1, which need only its parity.
  constexpr int64_t kHighestPower = 63;
  Value* rest = smaller(build, exponent, build.add(build.mod(exponent, 2), kHighestPower - 1));
  for (int64_t bit = 1; bit <= kHighestPower; bit *= 2, base = build.mul(base, base)) {
    Value* factor = build.where(build.equal(build.mod(build.div(rest, bit), 2), 1), base, 1);
    result = result ? build.mul(result, factor) : factor;
  }
  return result;
}

Outputs power(OpContext& op) {
  auto [x, y] = op.inputs<2>();
  return is_floating(x->dtype()) ? op.binary("Pow", x, y) : integer_power(op, x, y);
}

Value* zero_where_zero(Builder& build, Value* tested, Value* result) {
  if (const auto number = tested->uniform_value(); number && *number != 0) return result;
  return build.where(build.equal(tested, 0), 0, result);
}

Outputs div_no_nan(OpContext& op) { return zero_where_zero(op, op.input(1), op.div(op.input(0), op.input(1))); }
Outputs mul_no_nan(OpContext& op) { return zero_where_zero(op, op.input(1), op.mul(op.input(0), op.input(1))); }
Outputs x_div_y(OpContext& op) { return zero_where_zero(op, op.input(0), op.div(op.input(0), op.input(1))); }

Outputs x_log_y(OpContext& op) {
  auto [x, y] = op.inputs<2>();
  return zero_where_zero(op, x, op.mul(x, op.emit("Log", {y})));
}

Outputs x_log1p_y(OpContext& op) {
  auto [x, y] = op.inputs<2>();
  return zero_where_zero(op, x, op.mul(x, log_one_plus(op, y)));
}

Outputs atan2(OpContext& op) { return arc_tangent(op, op.input(0), op.input(1)); }

// Where the bounds cross, TensorFlow gives the lower and Clip the upper.
Outputs clip_by_value(OpContext& op) {
  auto [x, low, high] = op.inputs<3>();
  const auto least = low->uniform_value();
  const auto most = high->uniform_value();
  const bool is_plain = is_floating(x->dtype()) && least && most && *least <= *most;
  if (!is_plain) return larger(op, smaller(op, x, high), low);
  return op.emit("Clip", {x, op.scalar(x->dtype(), *least), op.scalar(x->dtype(), *most)});
}

Value* flip_bits(Builder& build, Value* x) { return build.sub(build.integer(-1, x->dtype()), x); }

Outputs invert(OpContext& op) {
  Value* x = op.input(0);
  return op.target().has("BitwiseNot") ? op.emit("BitwiseNot", {x}) : flip_bits(op, x);
}

// TensorFlow clamps the count to the type's width. BitShift takes only unsigned types.
Value* shift_bits(Builder& build, Value* x, Value* count, const char* direction) {
  const auto width = static_cast<int64_t>(byte_width(x->dtype())) * 8;
  const DType bits = is_unsigned(x->dtype()) ? x->dtype() : (width == 64 ? DType::u64 : DType::u32);
  Value* clamped = smaller(build, count, build.integer(width - 1, x->dtype()));
  if (!is_unsigned(x->dtype())) clamped = larger(build, clamped, zero_of(build, x->dtype()));
  Value* shifted = build.binary("BitShift", build.cast(x, bits), build.cast(clamped, bits), {{"direction", direction}});
  return build.cast(shifted, x->dtype());
}

Outputs left_shift(OpContext& op) { return shift_bits(op, op.input(0), op.input(1), "LEFT"); }

Outputs right_shift(OpContext& op) {
  auto [x, count] = op.inputs<2>();
  if (is_unsigned(x->dtype())) return shift_bits(op, x, count, "RIGHT");
  // A negative number shifts ones in: flip it, shift zeros in, and flip it back.
  Value* is_negative = op.less(x, 0);
  Value* shifted = shift_bits(op, op.where(is_negative, flip_bits(op, x), x), count, "RIGHT");
  return op.where(is_negative, flip_bits(op, shifted), shifted);
}

Outputs population_count(OpContext& op) {
  Value* x = op.input(0);
  Ints places(byte_width(x->dtype()) * 8);
  std::iota(places.begin(), places.end(), 0);
  Value* shifted = op.binary("BitShift", op.unsqueeze(op.cast(x, DType::u64), {-1}), places, {{"direction", "RIGHT"}});
  return op.reduce("ReduceSum", op.mod(op.cast(shifted, DType::i32), 2), Ints{-1});
}

}  // namespace

void add_arithmetic(Table& table) {
  table.add({"Add", "AddV2"}, add);
  table.add({"AddN", "AccumulateNV2"}, add_n);
  table.add({"Sub", "Mul", "BitwiseAnd", "BitwiseOr", "BitwiseXor"}, same_binary);
  table.add({"Div", "RealDiv"}, divide);
  table.add("FloorDiv", floor_divide);
  table.add("FloorMod", floor_modulo);
  table.add("TruncateDiv", truncate_divide);
  table.add({"Mod", "TruncateMod"}, truncate_modulo);
  table.add("Maximum", maximum);
  table.add("Minimum", minimum);
  table.add("SquaredDifference", squared_difference);
  table.add("Pow", power);
  table.add("DivNoNan", div_no_nan);
  table.add("MulNoNan", mul_no_nan);
  table.add("Xdivy", x_div_y);
  table.add("Xlogy", x_log_y);
  table.add("Xlog1py", x_log1p_y);
  table.add("Atan2", atan2);
  table.add("ClipByValue", clip_by_value);
  table.add("PopulationCount", population_count);
  table.add("Invert", invert);
  table.add("LeftShift", left_shift);
  table.add("RightShift", right_shift);
}

}  // namespace pb2onnx::lower
