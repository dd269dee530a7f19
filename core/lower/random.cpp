#include "lower/random.h"

#include <optional>

#include "lower/functions.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// `kind` is RandomUniform or RandomNormal.
Term draw(Builder& builder, std::string_view kind, Value* shape, DType dtype) {
  const DType drawn = dtype == DType::f64 ? dtype : DType::f32;
  const Attributes attributes{{"dtype", static_cast<int>(drawn)}};
  const std::optional<Ints> sizes = shape->ints();
  if (sizes && !sizes->empty()) {
    return Term(builder, builder.emit(kind, {}, Attributes(attributes).set("shape", *sizes))).to(dtype);
  }
  return Term(builder, builder.fill(shape, builder.scalar(drawn, 0))).apply(cat(kind, "Like"), attributes).to(dtype);
}

Outputs random_uniform(OpContext& op) {
  begin_random_op(op);
  const DType dtype = op.output_dtype();
  if (byte_width(dtype) > 2) return uniform_numbers(op, op.input(0), dtype);
  // Rounding to so few digits could give 1.
  const int steps = dtype == DType::f16 ? 1024 : 128;
  return (uniform_numbers(op, op.input(0), DType::f32) * steps).apply("Floor") / steps;
}

Outputs random_normal(OpContext& op) {
  begin_random_op(op);
  return draw(op, "RandomNormal", op.input(0), op.output_dtype());
}

// Draws again, for as long as any number lies more than two standard deviations out.
Outputs truncated_normal(OpContext& op) {
  begin_random_op(op);
  const auto fresh = [&] { return draw(op, "RandomNormal", op.input(0), op.output_dtype()); };
  const auto is_far = [](const Term& x) { return x.apply("Abs") >= 2; };
  const Term first = fresh();
  return op.loop(nullptr, any_of(is_far(first)), {first}, [&](Value*, const Values& now) {
    const Term next = is_far({op, now[0]}).choose(fresh(), now[0]);
    return Turn{{next}, {}, any_of(is_far(next))};
  });
}

Outputs random_uniform_int(OpContext& op) {
  begin_random_op(op);
  const Term least = term(op, 1).to_int64();
  const Term limit = term(op, 2).to_int64();
  const Term offsets = uniform_numbers(op, op.input(0), DType::f64) * (limit.to(DType::f64) - least.to(DType::f64));
  return offsets.to_int64() + least;
}

Outputs random_shuffle(OpContext& op) {
  begin_random_op(op);
  const Term x = term(op, 0);
  if (x->has_rank() && (x->rank() == 0 || x->dim(0).is_at_most(1))) return x;
  const Term count = x.shape(0, 1);
  return x.gather(op.emit_multi("TopK", {uniform_numbers(op, count, DType::f64), count}, {}, 2)[1]);
}

// Counts how many of the distribution's first running totals lie below one uniform number.
Term poisson_by_inversion(const Term& rates) {
  constexpr int64_t kCounts = 48;  // for a rate below 10, the rest have a chance of 1e-17
  Builder& builder = rates.builder();
  Term chance = (-rates).apply("Exp");
  Term left = uniform_numbers(builder, rates.shape(), DType::f64) - chance;
  const auto turn = [&](Value* index, const Values& now) {
    const Term next = rates.lift(now[0]) * rates / (rates.lift(index) + 1).to(DType::f64);
    const Term rest = rates.lift(now[1]);
    return Turn{{next, rest - next, rates.lift(now[2]) + (rest >= 0).to(DType::f64)}, {}, any_of(rest >= next)};
  };
  return rates.lift(builder.loop(builder.integer(kCounts), nullptr, {chance, left, rates * 0}, turn)[2]);
}

// Hormann's transformed rejection (1993), which holds from a rate of 10. A count that is still wanted is -1.
Term poisson_by_rejection(const Term& rates) {
  Builder& builder = rates.builder();
  const Term b = rates.apply("Sqrt") * 2.53 + 0.931;
  const Term a = b * 0.02483 - 0.059;
  const auto turn = [&](Value* /*index*/, const Values& now) {
    const Term u = uniform_numbers(builder, rates.shape(), DType::f64) - 0.5;
    const Term v = uniform_numbers(builder, rates.shape(), DType::f64);
    const Term edge = 0.5 - u.apply("Abs");
    const Term count = ((a * 2 / edge + b) * u + rates + 0.43).apply("Floor");
    const Term height = v * (1.1328 / (b - 3.4) + 1.1239) / (a / (edge * edge) + b);
    const Term log_chance = count * rates.apply("Log") - rates - log_gamma_of_positive(builder, count.at_least(0) + 1);
    // An infinite rate, or NaN, is taken as it is, so that the loop ends.
    const Term drawn =
        (rates < highest_value(DType::f64)).choose((height.apply("Log") <= log_chance).choose(count, -1), rates);
    const Term next = (rates.lift(now[0]) < 0).choose(drawn, now[0]);
    return Turn{{next}, {}, any_of(next < 0)};
  };
  return rates.lift(builder.loop(nullptr, nullptr, {builder.fill(rates.shape(), rates.number(-1))}, turn)[0]);
}

// The result's shape is the given one, followed by that of the rates.
Outputs random_poisson(OpContext& op) {
  constexpr double kHighRate = 10;
  begin_random_op(op);
  const Term rates =
      term(op, 1).to(DType::f64).expand(op.vector_of({op.with_rank(op.input(0), 1), term(op, 1).shape()}));
  const Term is_low = rates < kHighRate;
  return is_low.choose(poisson_by_inversion(is_low.choose(rates, 0)),
                       poisson_by_rejection(is_low.choose(kHighRate, rates)));
}

Outputs multinomial(OpContext& op) {
  begin_random_op(op);
  const Term logits = term(op, 0).with_rank(2).to(DType::f32);
  if (op.input(1)->uniform_value() > 0.0) {
    return logits.apply("Multinomial", {{"dtype", static_cast<int>(op.output_dtype())},
                                        {"sample_size", op.constant_int(1, "the number of samples")}});
  }
  // ONNX wants the count as an attribute. The largest of logits plus Gumbel noise has the same distribution.
  const Term noise = uniform_numbers(op, op.vector_of({logits.size(0), op.input(1), logits.size(1)}), DType::f32);
  return (logits.unsqueeze({1}) - (-noise.apply("Log")).apply("Log")).apply("ArgMax", {{"axis", 2}, {"keepdims", 0}});
}

}  // namespace

void begin_random_op(OpContext& op) {
  op.ignore({"seed", "seed2"});
  op.warn_inexact("its random numbers have the same distribution as TensorFlow's, but other values, whatever the seed");
}

Term uniform_numbers(Builder& builder, Value* shape, DType dtype) {
  return draw(builder, "RandomUniform", shape, dtype);
}

void add_random(Table& table) {
  table.add("Multinomial", multinomial, kRandomLimits);
  table.add("RandomShuffle", random_shuffle, kRandomLimits);
  table.add("RandomStandardNormal", random_normal, kRandomLimits);
  table.add("RandomUniform", random_uniform, kRandomLimits);
  table.add("RandomUniformInt", random_uniform_int, kRandomLimits);
  table.add("TruncatedNormal", truncated_normal, kRandomLimits);
  table.add({"RandomPoisson", "RandomPoissonV2"}, random_poisson, kRandomLimits);
}

}  // namespace pb2onnx::lower
