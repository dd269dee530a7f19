// Numbers as text. A runtime's Cast chooses a float's digits itself, so they are worked out here.
#include <cmath>

#include "lower/idioms.h"
#include "lower/table.h"
#include "lower/text/pieces.h"

namespace pb2onnx::lower {
namespace {

constexpr int64_t kUsualDecimals = 6;
// Up to here a power of 10 times a float32 is exact in float64.
constexpr int64_t kMostDecimals = 12;

// The whole number nearest to `fraction` times `scale`. The product is taken in two parts, lest its rounding make a
// tie.
Term nearest_multiple(const Term& fraction, double scale) {
  const Term head = fraction.to(DType::f32).to(DType::f64);
  const Term guess = (fraction * scale).apply("Round");
  const Term excess = head * scale - guess;
  const Term tail = (fraction - head) * scale;
  return guess + (excess - 0.5 + tail > 0).to(DType::f64) - (excess + 0.5 + tail < 0).to(DType::f64);
}

// As C's "%.*f" writes it.
Term with_decimals(const Term& x, int64_t decimals) {
  constexpr double kBeyondInt64 = 0x1p63;
  Builder& builder = x.builder();
  const Term size = x.apply("Abs");
  const Term fits = size < kBeyondInt64;
  const Term finite = fits.choose(size, 0);
  const Term whole = finite.apply(decimals == 0 ? "Round" : "Floor");
  const auto scale = static_cast<int64_t>(std::pow(10, decimals));
  const Term units = decimals == 0 ? x.lift(builder.integer(0))
                                   : nearest_multiple(finite - whole, static_cast<double>(scale)).to_int64();
  Term written = (whole.to_int64() + units / scale).to(DType::string);
  if (decimals > 0) written = followed_by(written, text(builder, "."));
  for (int64_t place = scale / 10; place > 0; place /= 10)
    written = followed_by(written, (units / place % 10).to(DType::string));
  const Term is_finite = size < greatest_of(builder, DType::f64);
  written = is_finite.choose(written, x.apply("IsNaN").choose(text(builder, "nan"), text(builder, "inf")));
  const Term sign = x.lift(has_sign_bit(builder, x)).choose(text(builder, "-"), text(builder, ""));
  return failing_where(is_finite && !fits, followed_by(sign, written));
}

Outputs as_string(OpContext& op) {
  const Term x = term(op, 0);
  const int64_t precision = op.attr<int64_t>("precision");
  const bool is_shortest = op.flag("shortest") && is_floating(x->dtype());
  if (op.attr<int64_t>("width") > 0 || precision > kMostDecimals || op.flag("scientific") || is_shortest) {
    op.unsupported(
        cat("ONNX cannot write a number with a chosen width or notation, or over ", kMostDecimals, " decimals"));
  }
  const auto& fill = op.attr<std::string>("fill");
  if (fill == "+" || fill == " ") op.unsupported("ONNX cannot put a sign before a positive number");
  if (x->dtype() == DType::boolean) return x.choose(text(op, "true"), text(op, "false"));
  if (!is_floating(x->dtype())) return x.to(DType::string);
  return with_decimals(x.to(DType::f64), precision < 0 ? kUsualDecimals : precision);
}

}  // namespace

void add_as_string(Table& table) {
  table.add("AsString", as_string,
            "No width or notation, and up to 12 decimals. The model stops at a finite float of 2^63 or more.");
}

}  // namespace pb2onnx::lower
