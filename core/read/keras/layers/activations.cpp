#include <cmath>
#include <numbers>

#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {
namespace {

Signal clip(Signal x, double lowest, double highest) { return x.apply("Minimum", highest).apply("Maximum", lowest); }

Signal leaky_relu(Signal x, double slope) { return x.op("LeakyRelu", {}, x.shape(), {{"alpha", slope}}); }

Signal elu(Signal x, double alpha) {
  const Signal plain = x.apply("Elu");
  return alpha == 1 ? plain : x.apply("Greater", 0).choose(plain, plain * alpha);
}

Signal gelu(Signal x, bool is_approximate) {
  if (!is_approximate) return x * 0.5 * ((x / std::numbers::sqrt2).apply("Erf") + 1);
  const Signal inner = (x + x.apply("Pow", 3) * 0.044715) * std::sqrt(2 / std::numbers::pi);
  return x * 0.5 * (inner.apply("Tanh") + 1);
}

Signal along(Signal x, int64_t axis, std::string_view op) {
  return x.move_axis(axis, -1).apply(op).move_axis(-1, axis);
}

// Those that only Keras 3 has. In a file of Keras 2, such a name is a function of the user's.
Signal newer_activation(std::string_view name, Signal x, const Config& parameter) {
  if (name == "hard_silu" || name == "hard_swish") return x * (x + 3).apply("Relu6") / 6;
  if (name == "hard_tanh") return clip(x, -1, 1);
  if (name == "sparse_sigmoid") return clip((x + 1) * 0.5, 0, 1);
  if (name == "tanh_shrink") return x - x.apply("Tanh");
  if (name == "soft_shrink") return x - clip(x, -parameter.real(0.5), parameter.real(0.5));
  if (name == "hard_shrink") return x.apply("Abs").apply("Greater", parameter.real(0.5)).choose(x, x.number(0));
  if (name == "squareplus") return (x + (x.apply("Square") + parameter.real(4)).apply("Sqrt")) / 2;
  if (name == "sparse_plus") return x.apply("Less", 1).choose((x + 1).apply("Relu").apply("Square") * 0.25, x);
  if (name == "celu") return (x / parameter.real(1)).apply("Elu") * parameter.real(1);
  if (name != "glu") return {};
  const Signals halves = x.split(parameter.integer(-1), 2);
  return halves[0] * halves[1].apply("Sigmoid");
}

Signals activation(Call& call) { return {activate(call, call.input())}; }

Signals relu_layer(Call& call) {
  return {relu(call.input(), call["negative_slope"].real(0), call["max_value"], call["threshold"].real(0))};
}

Signals leaky_relu_layer(Call& call) {
  return {leaky_relu(call.input(), call.keyword("negative_slope alpha").real(0.3))};
}

Signals elu_layer(Call& call) { return {elu(call.input(), call["alpha"].real(1))}; }

Signals thresholded_relu(Call& call) {
  const Signal x = call.input();
  return {x.apply("Greater", call["theta"].real()).choose(x, x.number(0))};
}

Signals prelu(Call& call) {
  const Signal x = call.input();
  Ints shape = x.shape();
  for (const int64_t axis : call["shared_axes"].is_none() ? Ints() : call["shared_axes"].ints())
    shape[x.axis(axis)] = 1;
  shape.erase(shape.begin() + x.axis(0));
  return {x.apply("Relu") + call.weight("alpha", shape).apply("Neg") * x.apply("Neg").apply("Relu")};
}

Signals softmax_layer(Call& call) {
  const Config& given = call.argument(1, "mask");
  const Signal mask = given.tensor ? given.tensor : call.input().mask();
  return {masked_softmax(call, call.input(), mask, call["axis"].is_none() ? Ints{-1} : call["axis"].ints())};
}

constexpr Entry kLayers[] = {
    {"Activation", activation, kPassesMask, 0, "", "Any built-in function but `sparsemax`."},
    {"ReLU", relu_layer, kPassesMask},
    {"LeakyReLU", leaky_relu_layer, kPassesMask},
    {"ELU", elu_layer, kPassesMask},
    {"ThresholdedReLU", thresholded_relu, kPassesMask},
    {"PReLU", prelu, kPassesMask},
    {"Softmax", softmax_layer, kPassesMask},
};

}  // namespace

Entries activation_layers() { return kLayers; }

Signal relu(Signal x, double slope, const Config& limit, double threshold) {
  if (slope != 0 && threshold == 0 && limit.is_none()) return leaky_relu(x, slope);
  const bool is_six = threshold == 0 && limit.real(0) == 6;
  Signal y = threshold != 0 ? x.apply("Greater", threshold).choose(x, x.number(0)) : x.apply(is_six ? "Relu6" : "Relu");
  if (!limit.is_none() && !is_six) y = clip(y, 0, limit.real());
  return slope == 0 ? y : y - (x.number(threshold) - x).apply("Relu") * slope;
}

Signal softmax(Signal x, const Ints& axes) {
  if (axes.size() == 1) return along(x, axes[0], "Softmax");
  const Signal highest = x.reduce("Max", axes, true);
  return (x - ((x - highest).apply("Exp").reduce("Sum", axes, true).apply("Log") + highest)).apply("Exp");
}

Signal masked_softmax(const Call& call, Signal x, Signal mask, const Ints& axes) {
  if (!mask) return softmax(x, axes);
  const bool is_half = x.dtype() == DType::f16;
  if (!call.is_keras3()) return softmax(x + (x.number(1) - mask.to(x.dtype())) * (is_half ? -65504 : -1e9), axes);
  if (is_floating(mask.dtype())) mask = mask.apply("Greater", 0.5);
  return mask.choose(softmax(mask.choose(x, x.number(is_half ? -3e4 : -1e9)), axes), x.number(0));
}

Signal activation_named(const Call& call, std::string_view name, Signal x, const Config& parameter) {
  constexpr std::pair<std::string_view, std::string_view> kOneOp[] = {
      {"relu", "Relu"}, {"relu6", "Relu6"},       {"sigmoid", "Sigmoid"},   {"tanh", "Tanh"},
      {"selu", "Selu"}, {"softplus", "Softplus"}, {"softsign", "Softsign"}, {"exponential", "Exp"}};
  if (name == "linear") return x;
  if (!is_floating(x.dtype()) && name != "relu") x = x.to(call.dtype());
  for (const auto& [known, op] : kOneOp) {
    if (name == known) return x.apply(op);
  }
  if (name == "softmax" || name == "softmax_v2") return softmax(x, parameter.is_none() ? Ints{-1} : parameter.ints());
  if (name == "log_softmax" || name == "log_softmax_v2") return along(x, parameter.integer(-1), "LogSoftmax");
  if (name == "silu" || name == "swish")
    return x * (parameter.real(1) == 1 ? x : x * parameter.real()).apply("Sigmoid");
  if (name == "hard_sigmoid") return call.is_keras3() ? (x + 3).apply("Relu6") / 6 : clip(x * 0.2 + 0.5, 0, 1);
  if (name == "leaky_relu") return leaky_relu(x, parameter.real(0.2));
  if (name == "elu") return elu(x, parameter.real(1));
  // Before Keras had it, users wrote their own, and often the approximate one.
  if (name == "gelu" && call.network.dialect.minor_version >= 4) return gelu(x, parameter.flag());
  if (name == "mish") return x * x.apply("Softplus").apply("Tanh");
  if (name == "log_sigmoid") return x.apply("Neg").apply("Softplus").apply("Neg");
  const Signal y = call.is_keras3() ? newer_activation(name, x, parameter) : Signal();
  if (!y) Call::unsupported(cat("its activation ", name, " is none of the built-in ones that are supported"));
  return y;
}

Signal activate(const Call& call, Signal x, std::string_view key) {
  const Config& given = call[key];
  for (const auto& part : call.layer.parts) {
    if (part->attribute != key) continue;
    if (!has_word("Activation ReLU LeakyReLU ELU ThresholdedReLU PReLU Softmax", part->kind))
      Call::unsupported(cat("its activation is a layer of the class ", part->kind));
    return call.run(*part, Arguments::of({x}))[0];
  }
  if (!given.is_object()) return activation_named(call, given.text("linear"), x, {});
  // Keras writes a function in full only if it is not one of its own activations.
  const std::string_view module = given["module"].text("");
  const std::string& name = given["config"].text();
  const bool is_known = has_word("keras tf_keras tensorflow", module.substr(0, module.find('.')));
  if (!is_known && !has_word("softmax_v2 log_softmax_v2", name))
    Call::unsupported(cat("its activation ", name, " is a function of the model's own"));
  return activation_named(call, name, x, {});
}

}  // namespace pb2onnx::keras
