#include "target/onnxruntime_optimiser.h"

#include <algorithm>
#include <cmath>

#include "ir/build/formulas.h"
#include "ir/facts.h"
#include "ir/op_traits.h"
#include "target/onnxruntime.h"

namespace pb2onnx::onnxruntime {
namespace {

// Through Casts, which the optimiser removes or looks past.
const Node* producer_past_casts(const Value* value, std::string_view op) {
  while (const Node* cast = value->producer_if("Cast")) value = cast->input(0);
  return value->producer_if(op);
}

bool feeds(const Value* value, std::string_view op) {
  return std::ranges::any_of(value->uses(), [&](const Use& use) {
    return use.node->op == op || (use.node->op == "Cast" && feeds(use.node->output(), op));
  });
}

// (1 / x) * y becomes y / x, even for integers, and without the axes of the 1.
Outcome keep_reciprocal(Node& div, Rewriter& rewriter) {
  Value* one = div.input(0);
  Value* x = div.input(1);
  if (one->uniform_value() != 1 || one->constant()->size() != 1 || !feeds(div.output(), "Mul")) return no_match();
  const bool adds_axes = one->rank() > (x->has_rank() ? x->rank() : 0);
  if (is_floating(x->dtype()) && !adds_axes) return no_match();
  Value* result = is_floating(x->dtype()) ? rewriter.emit("Reciprocal", {x})
                                          : rewriter.where(rewriter.equal(rewriter.emit("Abs", {x}), 1), x, 0);
  rewriter.replace(div, adds_axes ? rewriter.expand(result, one->constant()->shape()) : result);
  return applied("Wrote the reciprocal {name} so that ONNX Runtime does not merge it with the product after it");
}

bool averages_each_row(const Node& mean) {
  const Value* x = mean.input(0);
  const auto axes = mean.input(1) ? mean.input(1)->ints() : std::nullopt;
  return mean.attributes.get<int64_t>("keepdims", 1) != 0 && x->has_rank() && axes == Ints{x->rank() - 1};
}

// Whether sqrt(mean(power) + epsilon) is the deviation that a fused norm computes.
bool is_plain_deviation(const Node& mean, const Node& power, const Value* epsilon) {
  const bool is_one_float32 = epsilon->constant() && epsilon->constant()->size() == 1 && epsilon->dtype() == DType::f32;
  if (!is_one_float32 || !averages_each_row(mean) || power.input(1)->uniform_value() != 2) return false;
  const Node* difference = producer_past_casts(power.input(0), "Sub");
  const Node* first_mean = difference ? producer_past_casts(difference->input(1), "ReduceMean") : nullptr;
  // The fused layer norm cancels where the mean is far from 0.
  return !first_mean || (averages_each_row(*first_mean) && !Facts().is_raw(first_mean->input(0)));
}

// Any Pow, ReduceMean, Add, Sqrt and Div are taken for a norm, whatever their numbers and axes.
Outcome keep_from_norm_fusion(Node& root, Rewriter& rewriter) {
  const Node* sum = root.input(0)->producer_if("Add");
  for (size_t side = 0; sum && side < 2; ++side) {
    const Node* mean = sum->input(side)->producer_if("ReduceMean");
    const Node* power = mean ? producer_past_casts(mean->input(0), "Pow") : nullptr;
    if (!power || !feeds(root.output(), "Div") || is_plain_deviation(*mean, *power, sum->input(1 - side))) continue;
    rewriter.replace(root, rewriter.binary("Pow", root.input(0), 0.5));
    return applied("Wrote the root {name} as a power, so that ONNX Runtime does not take it for part of a layer norm");
  }
  return no_match();
}

// x * sigmoid(x) becomes QuickGelu, which has no kernel for float64.
Outcome keep_from_quick_gelu(Node& sigmoid, Rewriter& rewriter) {
  if (sigmoid.output()->dtype() != DType::f64 || !feeds(sigmoid.output(), "Mul")) return no_match();
  rewriter.replace(sigmoid, logistic(rewriter, sigmoid.input(0)));
  return applied("Spelled out the Sigmoid {name}, which ONNX Runtime would fuse into an op without float64");
}

// The optimiser moves QuantizeLinear and DequantizeLinear past these, to reach a layer.
bool lets_levels_pass(const Node& node) {
  return is_one_of(node.op, {"Clip", "MaxPool", "Relu", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"});
}

// These two are empty where no constant scales are found.
std::vector<double> scales_of(const Node* node, std::string_view op) {
  return node && node->op == op && node->input(1)->constant() ? node->input(1)->constant()->to_doubles()
                                                              : std::vector<double>();
}

std::vector<double> scales_before(const Value* value) {
  while (value->producer() && lets_levels_pass(*value->producer())) value = value->producer()->input(0);
  return scales_of(value->producer(), "DequantizeLinear");
}

// An integer kernel holds the bias in int32, in units of the input's scale times the weights'. Its rounding moves a
// whole channel one way, and so adds up from layer to layer where other roundings cancel.
bool bias_survives_rounding(const Node& layer, const Tensor& bias) {
  constexpr double kMostUnits = 0x1p30;  // leaves room for the sums
  constexpr double kMostLevels = 0.01;
  const Node* user = layer.output()->sole_user();
  while (user && lets_levels_pass(*user)) user = user->output()->sole_user();
  const std::vector<double> output_scales = scales_of(user, "QuantizeLinear");
  if (output_scales.size() != 1) return true;
  const std::vector<double> input_scales = scales_before(layer.input(0));
  const std::vector<double> weight_scales = scales_before(layer.input(1));
  if (input_scales.size() != 1 || weight_scales.empty()) return true;
  const std::vector<double> numbers = bias.to_doubles();
  for (size_t i = 0; i < numbers.size(); ++i) {
    const double unit = input_scales[0] * weight_scales[i % weight_scales.size()];
    const double error = std::abs(std::remainder(numbers[i], unit));
    if (std::abs(numbers[i]) > kMostUnits * unit || error > kMostLevels * output_scales[0]) return false;
  }
  return true;
}

// As a Sub, since the optimiser would fold an Add back in.
Outcome keep_bias_in_floats(Node& layer, Rewriter& rewriter) {
  Value* bias = layer.input(2);
  if (!bias || !bias->constant() || bias_survives_rounding(layer, *bias->constant())) return no_match();
  Value* product = rewriter.emit_like(layer, {layer.input(0), layer.input(1)})[0];
  Ints shape(product->rank() - 1, 1);
  shape[0] = -1;
  rewriter.replace(layer,
                   rewriter.sub(product, rewriter.neg(bias->rank() == 1 ? rewriter.reshape(bias, shape) : bias)));
  return applied("Took the bias out of {ops} ({name}), since ONNX Runtime's integer kernel would change it");
}

}  // namespace

void add_optimiser_workarounds(std::vector<Rule>& rules) {
  rules.push_back({kTopic, {"Div"}, keep_reciprocal});
  rules.push_back({kTopic, {"Sqrt"}, keep_from_norm_fusion});
  rules.push_back({kTopic, {"Sigmoid"}, keep_from_quick_gelu});
  rules.push_back({kTopic, {"Conv", "ConvTranspose", "Gemm"}, keep_bias_in_floats});
}

}  // namespace pb2onnx::onnxruntime
