#include <algorithm>

#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {
namespace {

Signal int8_weight(const Call& call, const char* name, const Ints& shape) {
  call.ignore("lora_rank lora_alpha");
  return call.weight({name, "", shape, DType::i8, false});
}

Signal scale_weight(const Call& call, const char* name, int64_t size) {
  return call.weight({name, "", {size}, call.dtype(), false});
}

// Each row of the input is rounded to int8 too, unless the configuration says otherwise.
Signal int8_product(const Call& call, Signal x, int64_t units) {
  const Config& settings = call["quantization_config"];
  const Config& quantiser = settings["config"]["activation_quantizer"];
  const Signal kernel = int8_weight(call, "kernel", {x.size(-1), units}).to(x.dtype());
  const Signal bias = call["use_bias"].flag(true) ? call.weight("bias", {units}) : Signal();
  Signal scale = scale_weight(call, "kernel_scale", units);
  if (settings.is_none() || !quantiser.is_none()) {
    if (!quantiser.is_none() && !quantiser["class_name"].is("AbsMaxQuantizer")) quantiser["class_name"].refuse_value();
    const Config& range = quantiser["config"]["value_range"];
    const double highest = range.at(1).real(127);
    const Signal largest = x.apply("Abs").reduce("Max", {-1}, true);
    const Signal row_scale = x.number(highest) / (largest + quantiser["config"]["epsilon"].real(1e-7));
    x = (x * row_scale).apply("Round").apply("Minimum", highest).apply("Maximum", range.at(0).real(-127));
    scale = scale * row_scale;
  }
  const Signal y = x.matmul(kernel) / scale;
  return bias ? y + bias : y;
}

Signals dense(Call& call) {
  call.ignore("input_dim quantization_config");
  const Signal x = call.input().to(call.dtype());
  const int64_t units = call["units"].positive();
  if (!call.quantisation().empty()) return {activate(call, int8_product(call, x, units))};
  return {activate(call, add_bias(call, x.matmul(kernel_weight(call, "kernel", {x.size(-1), units}))))};
}

Signals einsum_dense(Call& call) {
  call.ignore("quantization_config");
  const Signal x = call.input().to(call.dtype());
  const std::string& equation = call["equation"].text();
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos || comma > arrow) call["equation"].refuse_value();
  std::string from = equation.substr(0, comma);
  std::string to = equation.substr(arrow + 2);
  const bool is_elided_first = from.starts_with("...");
  const bool is_elided_last = from.ends_with("...");
  std::erase(from, '.');
  std::erase(to, '.');
  // `output_shape` lists the last of the output's letters.
  const Config& partial = call["output_shape"];
  const Ints output_sizes = partial.is_list() ? partial.shape() : partial.ints();
  const auto size_of = [&](char letter) {
    if (const size_t at = from.find(letter); at != std::string::npos)
      return x.size(static_cast<int64_t>(at) - (is_elided_first ? std::ssize(from) : 0));
    const size_t from_end = to.size() - to.find(letter);
    return from_end >= 1 && from_end <= output_sizes.size() ? output_sizes[output_sizes.size() - from_end] : kUnknown;
  };
  Ints kernel_shape;
  for (const char letter : equation.substr(comma + 1, arrow - comma - 1)) kernel_shape.push_back(size_of(letter));
  Signal y = einsum(equation, x, kernel_weight(call, "kernel", kernel_shape));
  if (const std::string_view axes = call["bias_axes"].text(""); !axes.empty()) {
    Ints bias_shape;
    for (size_t i = to.find_first_of(axes); i < to.size(); ++i)
      bias_shape.push_back(axes.find(to[i]) == std::string::npos ? 1 : size_of(to[i]));
    for (int64_t i = std::ssize(to); is_elided_last && i < y.rank(); ++i) bias_shape.push_back(1);
    y = y + call.weight("bias", bias_shape);
  }
  return {activate(call, y)};
}

Signals embedding(Call& call) {
  call.ignore("quantization_config");
  const Signal x = call.input();
  const Ints shape{call["input_dim"].positive(), call["output_dim"].positive()};
  Signal y;
  if (call.quantisation().empty()) {
    y = kernel_weight(call, "embeddings", shape).gather(x);
  } else {
    y = int8_weight(call, "embeddings", shape).gather(x).to(call.dtype());
    y = y / scale_weight(call, "embeddings_scale", shape[0]).gather(x).expand(-1);
  }
  if (call["sparse"].flag()) Call::unsupported("its output is sparse");
  return {y.with_mask(call["mask_zero"].flag() ? x.apply("NotEqual", 0) : Signal())};
}

Signals masking(Call& call) {
  const Signal x = call.input();
  const Signal mask =
      x.apply("NotEqual", call.operand(call["mask_value"], x.dtype()).to(x.dtype())).reduce("Any", {-1});
  const Signal y = call.is_keras3() ? mask.expand(-1).choose(x, x.number(0)) : x * mask.expand(-1).to(x.dtype());
  return {y.with_mask(mask)};
}

Signals unchanged(Call& call) { return call.inputs(); }

Signals identity(Call& call) {
  Signals outputs;
  for (const Signal x : call.inputs()) outputs.push_back(call.is_keras3() ? x : x.with_mask({}));
  return outputs;
}

Signals activity_regularisation(Call& call) {
  call.ignore("l1 l2");
  return call.inputs();
}

Signals dropout(Call& call) {
  if (call.arguments.is_training && call.keyword("rate stddev").real(1) != 0) Call::refuse_training();
  call.ignore("rate stddev noise_shape data_format");
  return unchanged(call);
}

constexpr Entry kLayers[] = {
    {"Dense", dense, kPassesMask, 0, "", "Quantised only as int8."},
    {"EinsumDense", einsum_dense, kPlain, 0, "", "Not quantised."},
    {"Embedding", embedding, kKeepsTypes, 0, "", "Quantised only as int8."},
    {"Masking", masking},
    {"Identity", identity, kSinceKeras2_11},
    {"ActivityRegularization", activity_regularisation},
    {"Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D AlphaDropout GaussianDropout GaussianNoise", dropout,
     kPlain, 0, "", "They vanish."},
};

}  // namespace

Entries core_layers() { return kLayers; }

// A .keras file has the sum already, and an .h5 the three parts.
Signal kernel_weight(const Call& call, std::string_view name, const Ints& shape) {
  const int64_t rank = call["lora_rank"].integer(0);
  const double alpha = call["lora_alpha"].real(static_cast<double>(rank));
  if (rank < 1 || shape.empty() || call.network.dialect.is_by_attribute) return call.weight(name, shape);
  const Signal frozen = call.weight({std::string(name), "", shape, call.dtype(), false});
  Ints narrow = shape;
  narrow.back() = rank;
  const Signal first = call.weight(cat("lora_", name, "_a"), narrow);
  return frozen + first.matmul(call.weight(cat("lora_", name, "_b"), {rank, shape.back()})) *
                      (alpha / static_cast<double>(rank));
}

Signal add_bias(const Call& call, Signal x, std::string_view holder) {
  if (!call["use_bias"].flag(true)) return x;
  const Signal bias = call.weight("bias", {x.size(-1)}, holder);
  return x.rank() < 2 ? x + bias : x.op("BiasAdd", {bias}, x.shape());
}

}  // namespace pb2onnx::keras
