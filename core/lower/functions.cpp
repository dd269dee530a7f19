// Elementwise functions of one number.
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "ir/build/formulas.h"
#include "lower/functions.h"
#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// For ops that ONNX has under the same name.
Outputs same_unary(OpContext& op) { return op.emit(op.node().op, {op.input(0)}); }

Outputs sign(OpContext& op) {
  Value* x = op.input(0);
  return op.emit("Sign", {may_be_misordered(x) ? op.cast(x, DType::f32) : x});
}

Outputs round_to_even(OpContext& op) {
  Value* x = op.input(0);
  return is_floating(x->dtype()) ? op.emit("Round", {x}) : x;
}

Outputs reciprocal(OpContext& op) {
  Value* x = op.input(0);
  return is_floating(x->dtype()) ? op.emit("Reciprocal", {x}) : op.div(1, x);
}

Outputs rsqrt(OpContext& op) { return op.emit("Reciprocal", {op.emit("Sqrt", {op.input(0)})}); }
Outputs square(OpContext& op) { return op.mul(op.input(0), op.input(0)); }
// In the narrower types, a guard spells it out where its tail matters.
Outputs erfc(OpContext& op) {
  Value* x = op.input(0);
  return x->dtype() == DType::f64 ? error_function_complement(op, x) : op.sub(1, op.emit("Erf", {x}));
}
Outputs log1p(OpContext& op) { return log_one_plus(op, op.input(0)); }

Outputs expm1(OpContext& op) { return exp_minus_one(op, op.input(0)); }

// The series below cancel heavily, so they are summed in float64. They hold from x = 8 up, and smaller arguments are
// first raised by that much.
constexpr int kRaise = 8;

// c[0] + c[1] y + c[2] y^2 + ...
Value* polynomial(Builder& build, Value* y, const std::array<double, 5>& coefficients) {
  Value* sum = build.scalar(y->dtype(), coefficients.back());
  for (size_t i = coefficients.size() - 1; i-- > 0;) sum = build.add(build.mul(sum, y), coefficients.at(i));
  return sum;
}

// sin(pi x) but for its sign, and exactly 0 at the integers.
Value* sine_of_half_turns(Builder& build, Value* x) {
  return build.emit("Sin", {build.mul(build.sub(x, build.emit("Round", {x})), std::numbers::pi)});
}

Outputs lgamma(OpContext& op) {
  Value* x = op.cast(op.input(0), DType::f64);
  Value* is_negative = op.less(x, 0);
  Value* direct = log_gamma_of_positive(op, op.where(is_negative, op.sub(1, x), x));
  Value* sine = op.emit("Abs", {sine_of_half_turns(op, x)});
  Value* reflected = op.sub(op.emit("Log", {op.div(std::numbers::pi, sine)}), direct);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return op.where(op.equal(x, -kInfinity), kInfinity, op.where(is_negative, reflected, direct));
}

Value* digamma_of_positive(Builder& build, Value* x) {
  Value* steps = build.emit("Reciprocal", {x});
  for (int step = 1; step < kRaise; ++step) steps = build.add(steps, build.emit("Reciprocal", {build.add(x, step)}));
  Value* z = build.add(x, kRaise);
  Value* inverse = build.emit("Reciprocal", {z});
  Value* squared = build.mul(inverse, inverse);
  Value* tail = polynomial(build, squared, {1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132});
  Value* head = build.sub(build.emit("Log", {z}), build.mul(inverse, 0.5));
  return build.sub(build.sub(head, build.mul(tail, squared)), steps);
}

Outputs digamma(OpContext& op) {
  Value* x = op.cast(op.input(0), DType::f64);
  Value* is_reflected = op.less_equal(x, 0);
  Value* direct = digamma_of_positive(op, op.where(is_reflected, op.sub(1, x), x));
  Value* offset = op.sub(x, op.emit("Round", {x}));
  Value* cosine = op.emit("Sin", {op.mul(op.sub(0.5, offset), std::numbers::pi)});
  Value* reflected = op.sub(direct, op.div(op.mul(cosine, std::numbers::pi), sine_of_half_turns(op, x)));
  Value* at_poles = op.where(op.equal(offset, 0), std::numeric_limits<double>::quiet_NaN(), reflected);
  return op.where(is_reflected, at_poles, direct);
}

}  // namespace

// Stirling's series.
Value* log_gamma_of_positive(Builder& build, Value* x) {
  Value* small = build.min(x, kRaise);
  Value* factors = small;
  for (int step = 1; step < kRaise; ++step) factors = build.mul(factors, build.add(small, step));
  Value* is_small = build.less(x, kRaise);
  Value* z = build.where(is_small, build.add(x, kRaise), x);
  Value* inverse = build.emit("Reciprocal", {z});
  Value* tail =
      polynomial(build, build.mul(inverse, inverse), {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188});
  Value* head = build.mul(build.sub(z, 0.5), build.sub(build.emit("Log", {z}), 1));
  Value* series = build.add(build.add(head, (std::log(2 * std::numbers::pi) - 1) / 2), build.mul(tail, inverse));
  return build.where(is_small, build.sub(series, build.emit("Log", {factors})), series);
}

void add_functions(Table& table) {
  table.add({"Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos", "Cosh", "Exp", "Floor", "Log",
             "Neg", "Sin", "Sinh", "Sqrt", "Tan", "Tanh"},
            same_unary);
  table.add("Sign", sign);
  table.add({"Rint", "Round"}, round_to_even);
  table.add({"Inv", "Reciprocal"}, reciprocal);
  table.add("Rsqrt", rsqrt);
  table.add("Square", square);
  table.add("Erf", same_unary);
  table.add("Erfc", erfc);
  table.add("Expm1", expm1);
  table.add("Log1p", log1p);
  table.add("Lgamma", lgamma);
  table.add("Digamma", digamma);
}

}  // namespace pb2onnx::lower
