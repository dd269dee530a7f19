#include "lower/random.h"

#include <optional>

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
  const auto any_far = [&](const Term& x) { return is_far(x).to(DType::f32).reduce_all("ReduceSum") > 0; };
  const Term first = fresh();
  return op.loop(nullptr, any_far(first), {first}, [&](Value*, const Values& now) {
    const Term next = is_far({op, now[0]}).choose(fresh(), now[0]);
    return Turn{{next}, {}, any_far(next)};
  });
}

// The bounds are the last two inputs.
Outputs random_uniform_int(OpContext& op) {
  begin_random_op(op);
  const Term least = term(op, op.input_count() - 2).to_int64();
  const Term limit = term(op, op.input_count() - 1).to_int64();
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
  table.add({"Multinomial", "StatelessMultinomial"}, multinomial, kRandomLimits);
  table.add("RandomShuffle", random_shuffle, kRandomLimits);
  table.add({"RandomStandardNormal", "StatelessRandomNormal", "StatelessRandomNormalV2"}, random_normal, kRandomLimits);
  table.add({"RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2"}, random_uniform, kRandomLimits);
  table.add({"RandomUniformInt", "StatelessRandomUniformIntV2"}, random_uniform_int, kRandomLimits);
  table.add({"TruncatedNormal", "StatelessTruncatedNormalV2"}, truncated_normal, kRandomLimits);
}

}  // namespace pb2onnx::lower
