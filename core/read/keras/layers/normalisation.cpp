#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {
namespace {

// Under mixed precision these layers keep their weights, and compute, in float32.
Signal widened(const Call& call) { return call.input().to(call.dtype() == DType::f64 ? DType::f64 : DType::f32); }

Ints axes_of(const Call& call, Signal x) { return x.axes(call["axis"].is_none() ? Ints() : call["axis"].ints()); }

Ints sizes_along(Signal x, const Ints& axes) {
  Ints sizes;
  for (const int64_t axis : axes) sizes.push_back(x.size(axis));
  return sizes;
}

// From a tensor that has only these axes of x, one that broadcasts against it.
Signal spread(Signal weight, Signal x, const Ints& axes) {
  if (axes.empty()) return weight;
  for (int64_t axis = axes[0], next = 0; axis < x.rank(); ++axis) {
    if (next < std::ssize(axes) && axes[next] == axis) {
      ++next;
    } else {
      weight = weight.expand(axis - axes[0]);
    }
  }
  return weight;
}

Signal weight_like(const Call& call, const char* name, Signal x, const Ints& shape, bool is_trainable = true) {
  return call.weight({name, "", shape, x.dtype(), is_trainable});
}

struct Affine {
  Signal gamma;
  Signal beta;
};

Affine affine_of(const Call& call, Signal x, const Ints& shape) {
  Affine affine;
  if (call["scale"].flag(true)) affine.gamma = weight_like(call, "gamma", x, shape);
  if (call["center"].flag(true)) affine.beta = weight_like(call, "beta", x, shape);
  return affine;
}

Signal normalise(Signal x, Signal mean, Signal variance, Affine affine, double epsilon) {
  Signal factor = (variance + epsilon).apply("Rsqrt");
  if (affine.gamma) factor = factor * affine.gamma;
  return x * factor + (affine.beta ? affine.beta - mean * factor : mean.apply("Neg") * factor);
}

Signals batch_normalisation(Call& call) {
  call.ignore("momentum synchronized fused renorm_clipping renorm_momentum");
  // A frozen one uses its saved statistics even while training.
  if (call.arguments.is_training && call.layer.is_trainable) Call::refuse_training();
  const Signal x = widened(call);
  const Ints axes = axes_of(call, x);
  if (axes.empty()) call["axis"].refuse_value();
  Ints shape = sizes_along(x, axes);
  if (axes.size() > 1) {
    shape = Ints(x.shape().size(), 1);
    for (const int64_t axis : axes) shape[axis] = x.size(axis);
  }
  const auto [gamma, beta] = affine_of(call, x, shape);
  const Signal mean = weight_like(call, "moving_mean", x, shape, false);
  const Signal variance = weight_like(call, "moving_variance", x, shape, false);
  if (call["renorm"].flag()) {
    for (const char* name : {"moving_stddev", "renorm_mean", "renorm_stddev"}) call.skip_weight(name);
  }
  const double epsilon = call["epsilon"].real();
  if (x.rank() == 4 && axes.size() == 1 && (axes[0] == 1 || axes[0] == 3) && x.dtype() == DType::f32) {
    const Signals channels{mean.length(0)};
    const Signals others{gamma ? gamma : x.number(1).fill(channels), beta ? beta : x.number(0).fill(channels), mean,
                         variance};
    const Attributes attributes{
        {"epsilon", epsilon}, {"is_training", false}, {"data_format", axes[0] == 1 ? "NCHW" : "NHWC"}};
    return {x.op("FusedBatchNormV3", others, x.shape(), attributes).to(call.dtype())};
  }
  const auto fit = [&](Signal weight) { return weight && axes.size() == 1 ? spread(weight, x, axes) : weight; };
  return {normalise(x, fit(mean), fit(variance), {fit(gamma), fit(beta)}, epsilon).to(call.dtype())};
}

Signals layer_normalisation(Call& call) {
  const Signal x = widened(call);
  const Ints axes = axes_of(call, x);
  if (axes.empty()) call["axis"].refuse_value();
  const Signals statistics = moments(x, axes);
  const double epsilon = call["epsilon"].real();
  // This is not the root mean square, whatever its name: it divides by the standard deviation.
  if (call["rms_scaling"].flag()) {
    call.ignore("center scale");
    const Signal gamma = spread(weight_like(call, "gamma", x, sizes_along(x, axes)), x, axes);
    return {(x * (statistics[1] + epsilon).apply("Rsqrt") * gamma).to(call.dtype())};
  }
  Affine affine = affine_of(call, x, sizes_along(x, axes));
  for (Signal* weight : {&affine.gamma, &affine.beta}) *weight = *weight ? spread(*weight, x, axes) : *weight;
  return {normalise(x, statistics[0], statistics[1], affine, epsilon).to(call.dtype())};
}

Signals rms_normalisation(Call& call) {
  const Signal x = widened(call);
  const Ints axes = axes_of(call, x);
  const Signal factor = (x.apply("Square").reduce("Mean", axes, true) + call["epsilon"].real()).apply("Rsqrt");
  return {(x * factor * weight_like(call, "scale", x, sizes_along(x, axes))).to(call.dtype())};
}

Signals group_normalisation(Call& call) {
  if (call.mask() && !call.is_keras3()) Call::unsupported("its input has a mask");
  const int64_t axis = call["axis"].integer();
  const Signal x = widened(call).move_axis(axis, -1);
  const Signal groups = call["groups"].integer() == -1 ? x.length(-1) : x.integer(call["groups"].positive());
  const Signals split{groups, x.length(-1).apply("FloorDiv", groups)};
  Signals sizes = x.lengths();
  sizes.back() = split[0];
  sizes.push_back(split[1]);
  const Signal grouped = x.reshape(sizes);
  Ints axes = count_from(1, x.rank() - 1);
  axes.push_back(x.rank());
  const Signals statistics = moments(grouped, axes);
  Affine affine = affine_of(call, x, {x.size(-1)});
  for (Signal* weight : {&affine.gamma, &affine.beta}) *weight = *weight ? weight->reshape(split) : *weight;
  const Signal y = normalise(grouped, statistics[0], statistics[1], affine, call["epsilon"].real());
  return {y.reshape(x.lengths()).move_axis(-1, axis).to(call.dtype())};
}

// Keras 2 bounds the sum of squares, and Keras 3 its root.
Signals unit_normalisation(Call& call) {
  const Signal x = call.input().to(call.dtype());
  return {l2_normalise(x, call["axis"].ints(), call.is_keras3() ? 1e-24 : 1e-12)};
}

Signals normalisation(Call& call) {
  const Signal x = call.input().to(call.dtype());
  const Ints axes = axes_of(call, x);
  const auto statistic = [&](const char* name) {
    if (call[name].is_none()) return spread(weight_like(call, name, x, sizes_along(x, axes), false), x, axes);
    // Given ones line up with the last of the axes.
    const Signal given = call.operand(call[name], x.dtype()).to(x.dtype());
    if (given.rank() > std::ssize(axes)) return given;
    return spread(given, x, Ints(axes.end() - given.rank(), axes.end()));
  };
  const Signal mean = statistic("mean");
  const Signal deviation = statistic("variance").apply("Sqrt").apply("Maximum", 1e-7);
  if (call["mean"].is_none()) call.skip_weight("count");
  const Signal y = call["invert"].flag() ? mean + x * deviation : (x - mean) / deviation;
  return {y.with_mask(call.is_keras3() ? call.mask() : Signal())};
}

constexpr Entry kLayers[] = {
    {"BatchNormalization SyncBatchNormalization BatchNormalizationV1", batch_normalisation, kPassesMask},
    {"LayerNormalization", layer_normalisation, kPassesMask},
    {"RMSNormalization", rms_normalisation, kSinceKeras3},
    {"GroupNormalization", group_normalisation, kPassesMask | kSinceKeras2_11, 0, "", "In Keras 2, without a mask."},
    {"UnitNormalization", unit_normalisation, kPassesMask},
    {"Normalization", normalisation},
};

}  // namespace

Entries normalisation_layers() { return kLayers; }

Signal l2_normalise(Signal x, const Ints& axes, double smallest_square) {
  return x * x.apply("Square").reduce("Sum", axes, true).apply("Maximum", smallest_square).apply("Rsqrt");
}

Signals moments(Signal x, const Ints& axes) {
  const Signal mean = x.reduce("Mean", axes, true);
  return {mean, x.apply("SquaredDifference", mean).reduce("Mean", axes, true)};
}

}  // namespace pb2onnx::keras
