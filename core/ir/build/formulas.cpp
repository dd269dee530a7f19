#include "ir/build/formulas.h"

#include <cmath>
#include <numbers>

namespace pb2onnx {
namespace {

using std::numbers::pi;

// erfc(x) is 2x/pi exp(-x^2) times the integral of exp(-t^2) / (t^2 + x^2) over t > 0. The midpoint rule with a step of
// 1/2 gives that to within exp(-4 pi^2), but for the integrand's poles. They add 2 / (1 + exp(4 pi x)) while x < 2 pi.
Value* midpoint_sum(Builder& build, Value* x) {
  constexpr int kPoints = 13;
  constexpr double kVanishes = 30;
  std::vector<double> squares;
  std::vector<double> weights;
  for (int point = 0; point < kPoints; ++point) {
    squares.push_back(std::pow((point + 0.5) / 2, 2));
    weights.push_back(std::exp(-squares.back()) / pi);
  }
  const auto list = [&](const std::vector<double>& numbers) {
    return build.constant(Tensor::from_doubles(x->dtype(), {kPoints}, numbers));
  };
  x = build.where(build.greater(build.emit("Abs", {x}), kVanishes), kVanishes, x);
  Value* square = build.mul(x, x);
  Value* terms = build.div(list(weights), build.add(build.unsqueeze(square, {-1}), list(squares)));
  return build.mul(build.mul(x, build.emit("Exp", {build.neg(square)})), build.reduce("ReduceSum", terms, Ints{-1}));
}

}  // namespace

Value* log_one_plus(Builder& build, Value* x) {
  // Adds back what rounding took from 1 + x. Past 1 that no longer matters, and infinity would make it NaN.
  Value* small = build.min(x, 1);
  Value* lost = build.sub(small, build.sub(build.add(small, 1), 1));
  return build.add(build.emit("Log", {build.add(x, 1)}), lost);
}

Value* exp_minus_one(Builder& build, Value* x) {
  return build.mul(build.emit("Tanh", {build.mul(x, 0.5)}), build.add(build.emit("Exp", {x}), 1));
}

Value* logistic(Builder& build, Value* x) {
  return build.emit("Reciprocal", {build.add(build.emit("Exp", {build.neg(x)}), 1)});
}

Value* error_function(Builder& build, Value* x) {
  return build.sub(build.emit("Tanh", {build.mul(x, 2 * pi)}), midpoint_sum(build, x));
}

Value* error_function_complement(Builder& build, Value* x) {
  Value* poles = build.div(2, build.add(build.emit("Exp", {build.mul(x, 4 * pi)}), 1));
  return build.add(midpoint_sum(build, x), build.where(build.less(x, 2 * pi), poles, 0));
}

}  // namespace pb2onnx
