// Bitcast, which these opsets lack: the bits of each number are worked out by arithmetic, and carried in an int64.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <vector>

#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

int64_t bit_width(DType dtype) { return static_cast<int64_t>(byte_width(dtype)) * 8; }

// IEEE 754: a sign, a biased exponent, a fraction.
class FloatFormat {
 public:
  explicit FloatFormat(DType dtype) : width_(bit_width(dtype)), fraction_bits_(fraction_bits(dtype)) {}

  // The lowest bit of the exponent.
  int64_t unit() const { return int64_t{1} << fraction_bits_; }
  // That of infinity and NaN.
  int64_t top_exponent() const { return (int64_t{1} << (width_ - 1 - fraction_bits_)) - 1; }
  int64_t bias() const { return top_exponent() / 2; }
  int64_t largest_magnitude() const { return std::numeric_limits<int64_t>::max() >> (64 - width_); }

  // What the last bit of the fraction is worth, at each exponent.
  Value* steps(Builder& build) const {
    std::vector<double> worth;
    for (int64_t exponent = 0; exponent <= top_exponent(); ++exponent) {
      worth.push_back(std::ldexp(1.0, static_cast<int>(std::max<int64_t>(exponent, 1) - bias() - fraction_bits_)));
    }
    return build.constant(Tensor::from_doubles(DType::f64, {std::ssize(worth)}, worth));
  }

 private:
  static int64_t fraction_bits(DType dtype) {
    if (dtype == DType::f64) return 52;
    if (dtype == DType::f32) return 23;
    return dtype == DType::f16 ? 10 : 7;
  }

  int64_t width_;
  int64_t fraction_bits_;
};

DType signed_type(int64_t width) {
  if (width == 64) return DType::i64;
  return width == 32 ? DType::i32 : DType::i16;
}

Value* bits_of_float(Builder& build, Value* x) {
  const FloatFormat format(x->dtype());
  Value* wide = build.cast(x, DType::f64);
  Value* size = build.emit("Abs", {wide});
  Value* is_finite = build.less(size, kInfinity);
  Value* finite = build.where(is_finite, size, 0);
  // The rounded logarithm is the exponent or one more.
  Value* logarithm = build.emit("Round", {build.mul(build.emit("Log", {finite}), std::numbers::log2e)});
  Value* guess = build.to_int64(build.max(build.add(logarithm, format.bias()), 1));
  const auto steps_at = [&](Value* exponent) { return build.div(finite, build.gather(format.steps(build), exponent)); };
  Value* exponent = build.max(build.sub(guess, build.to_int64(build.less(steps_at(guess), format.unit()))), 1);
  // The leading 1 of a normal number carries into the exponent.
  Value* plain = build.add(build.mul(build.sub(exponent, 1), format.unit()), build.to_int64(steps_at(exponent)));
  const int64_t infinity = format.top_exponent() * format.unit();
  const int64_t quiet_nan = infinity + (format.unit() / 2);
  Value* special = build.where(build.equal(size, kInfinity), infinity, quiet_nan);
  Value* magnitude = build.where(is_finite, plain, special);
  return build.where(has_sign_bit(build, wide), build.add(magnitude, -format.largest_magnitude() - 1), magnitude);
}

Value* float_of_bits(Builder& build, Value* bits, DType dtype) {
  const FloatFormat format(dtype);
  Value* extended = build.to_int64(build.cast(bits, signed_type(bit_width(dtype))));
  Value* is_negative = build.less(extended, 0);
  Value* magnitude = build.where(is_negative, build.sub(extended, -format.largest_magnitude() - 1), extended);
  Value* exponent = build.div(magnitude, format.unit());
  Value* fraction = build.mod(magnitude, format.unit());
  Value* steps = build.add(fraction, build.mul(build.min(exponent, 1), format.unit()));
  Value* plain = build.mul(build.cast(steps, DType::f64), build.gather(format.steps(build), exponent));
  Value* special = build.where(build.equal(fraction, 0), build.scalar(DType::f64, kInfinity),
                               std::numeric_limits<double>::quiet_NaN());
  Value* size = build.where(build.equal(exponent, format.top_exponent()), special, plain);
  return build.mul(size, build.where(is_negative, build.scalar(DType::f64, -1), 1));
}

// A last axis holds the narrow parts of a wide number, the lowest first.
Value* regrouped(Builder& build, Value* bits, int64_t from, int64_t to) {
  if (from > to) {
    Ints shifts;
    for (int64_t shift = 0; shift < from; shift += to) shifts.push_back(shift);
    Value* spread = build.cast(build.unsqueeze(bits, {-1}), DType::u64);
    return build.to_int64(build.binary("BitShift", spread, shifts, {{"direction", "RIGHT"}}));
  }
  if (from == to) return bits;
  const int64_t base = int64_t{1} << from;
  Value* digits = build.mod(bits, base);
  Value* whole = build.gather(digits, -1, -1);
  for (int64_t part = (to / from) - 2; part >= 0; --part) {
    whole = build.add(build.mul(whole, base), build.gather(digits, part, -1));
  }
  return whole;
}

Outputs bitcast(OpContext& op) {
  Value* x = op.input(0);
  const DType to = op.output_dtype();
  if (x->dtype() == to) return x;
  const int64_t from_width = bit_width(x->dtype());
  const int64_t to_width = bit_width(to);
  if (from_width == 0 || to_width == 0) refuse_invalid("one of its types has no fixed width");
  if (from_width < to_width && x->has_rank() && x->dim(-1).is_fixed() && x->dim(-1) != to_width / from_width) {
    refuse_invalid("the last axis of its input does not make up one number");
  }
  if (const Tensor* known = x->constant()) {
    Ints shape = known->shape();
    if (from_width > to_width) shape.push_back(from_width / to_width);
    if (from_width < to_width) shape.pop_back();
    return op.constant(known->reinterpreted(to, shape));
  }
  if (from_width == to_width && is_integer(x->dtype()) && is_integer(to)) return op.cast(x, to);
  Value* bits = regrouped(op, is_floating(x->dtype()) ? bits_of_float(op, x) : op.to_int64(x), from_width, to_width);
  return is_floating(to) ? float_of_bits(op, bits, to) : bits;
}

}  // namespace

void add_bitcast(Table& table) { table.add("Bitcast", bitcast, "A NaN loses its sign and its payload."); }

}  // namespace pb2onnx::lower
