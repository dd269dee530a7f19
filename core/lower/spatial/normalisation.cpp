#include "lower/spatial/normalisation.h"

#include <cstdint>
#include <limits>
#include <string>

#include "ir/facts.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

Outputs bias_add(OpContext& op) { return add_bias(op, op.input(0), op.input(1), read_format(op).channels_last); }

struct Moments {
  Value* mean;
  Value* variance;
};

Moments batch_moments(OpContext& op, const ImageFormat& format, Value* x) {
  Ints axes = identity_permutation(format.rank);
  axes.erase(axes.begin() + format.channel_axis());
  Value* mean = op.reduce("ReduceMean", x, axes, true);
  Value* centred = op.sub(x, mean);
  return {.mean = op.squeeze(mean, axes), .variance = op.reduce("ReduceMean", op.mul(centred, centred), axes)};
}

// What training makes of the running statistics, which have Bessel's correction in their variance.
Moments running_moments(OpContext& op, const ImageFormat& format, Value* x, const Moments& batch) {
  Value* count = op.cast(op.div(op.element_count(x), op.size_of(x, format.channel_axis())), x->dtype());
  Value* variance = op.mul(batch.variance, op.div(count, op.max(op.sub(count, 1), 1)));
  const double rate = op.has_attr("exponential_avg_factor") ? op.attr<float>("exponential_avg_factor") : 1;
  if (rate == 1) return {.mean = batch.mean, .variance = variance};
  const auto blend = [&](Value* old, Value* fresh) { return op.add(op.mul(old, 1 - rate), op.mul(fresh, rate)); };
  return {.mean = blend(op.input(3), batch.mean), .variance = blend(op.input(4), variance)};
}

Outputs fused_batch_norm(OpContext& op) {
  const ImageFormat format = read_format(op);
  op.ignore({"exponential_avg_factor"});
  Value* scale = op.input(1);
  Value* x = op.cast(op.with_rank(op.input(0), format.rank), scale->dtype());
  const bool is_training = op.flag("is_training");
  const Moments used = is_training ? batch_moments(op, format, x) : Moments{op.input(3), op.input(4)};
  const Moments running = is_training && (op.wants(1) || op.wants(2)) ? running_moments(op, format, x, used) : used;
  const NormParameters parameters{.scale = scale,
                                  .offset = op.input(2),
                                  .mean = used.mean,
                                  .variance = used.variance,
                                  .epsilon = op.attr<float>("epsilon")};
  Values outputs{batch_norm(op, format, x, parameters), running.mean, running.variance, used.mean, used.variance};
  if (op.wants(5)) outputs.push_back(op.scalar(scale->dtype(), 0));  // scratch space, which the CPU leaves unused
  return outputs;
}

Outputs global_batch_norm(OpContext& op) {
  auto [x, mean, variance, offset, scale] = op.inputs<5>();
  if (!op.flag("scale_after_normalization")) scale = op.fill(op.shape(mean), op.scalar(mean->dtype(), 1));
  const float epsilon = op.attr<float>("variance_epsilon");
  return batch_norm(op, {}, x,
                    {.scale = scale, .offset = offset, .mean = mean, .variance = variance, .epsilon = epsilon});
}

// x / (bias + alpha * sum of squares) ^ beta. ONNX takes the mean of the squares instead.
Outputs lrn(OpContext& op) {
  const ImageFormat format;
  const int64_t radius = op.attr<int64_t>("depth_radius");
  if (radius < 0 || radius > std::numeric_limits<int32_t>::max()) refuse_invalid("depth_radius is out of range");
  const int64_t size = (2 * radius) + 1;
  const double alpha = op.attr<float>("alpha") * static_cast<double>(size);
  const double beta = op.attr<float>("beta");
  const double bias = op.attr<float>("bias");
  Value* x = op.with_rank(op.input(0), format.rank);
  // ONNX Runtime's LRN rejects other numbers. It also keeps a running sum, which one huge channel spoils.
  if (alpha > 0 && beta > 0 && !Facts().is_raw(x)) {
    const Attributes attributes{{"size", size}, {"alpha", alpha}, {"beta", beta}, {"bias", bias}};
    return format.from_onnx(op, op.emit("LRN", {format.to_onnx(op, x)}, attributes));
  }
  // A pool takes the last two axes as spatial, so it can slide over the channels.
  Value* mean_square =
      op.emit("AveragePool", {op.mul(x, x)},
              {{"kernel_shape", Ints{1, size}}, {"pads", Ints{0, radius, 0, radius}}, {"count_include_pad", 1}});
  return op.mul(x, op.binary("Pow", op.add(op.mul(mean_square, alpha), bias), -beta));
}

}  // namespace

Value* add_bias(Builder& builder, Value* x, Value* bias, bool channels_last) {
  bias = builder.with_rank(bias, 1);
  if (channels_last) return builder.add(x, bias);
  Value* ones = builder.fill(builder.vector_of({builder.sub(builder.rank_of(x), 2)}), builder.integer(1));
  return builder.add(x, builder.reshape(bias, builder.vector_of({-1, ones})));
}

Value* batch_norm(Builder& builder, const ImageFormat& format, Value* x, const NormParameters& parameters) {
  Values inputs{format.to_onnx(builder, builder.cast(x, parameters.scale->dtype()))};
  const Dim channels = inputs.front()->dim(1);
  for (Value* parameter : {parameters.scale, parameters.offset, parameters.mean, parameters.variance}) {
    inputs.push_back(builder.with_rank(parameter, 1));
    if ((inputs.back()->dim(0) - channels).fixed().value_or(0) != 0) {
      refuse_invalid(cat("the input has ", channels, " channels, and a parameter ", inputs.back()->dim(0)));
    }
  }
  return format.from_onnx(builder, builder.emit("BatchNormalization", inputs, {{"epsilon", parameters.epsilon}}));
}

void add_normalisation(Table& table) {
  table.add({"BiasAdd", "BiasAddV1"}, bias_add);
  table.add({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, fused_batch_norm);
  table.add("BatchNormWithGlobalNormalization", global_batch_norm);
  table.add("LRN", lrn);
}

}  // namespace pb2onnx::lower
