// Runtimes make an integer kernel of a layer only where DequantizeLinear feeds it directly, and QuantizeLinear follows
// it directly. These rules clear away what stands between.
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "passes/simplify/rules.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kQuantised{"quantised"};

// Where an axis of the node's input is in its output, if it stays whole.
std::optional<int64_t> axis_after(const Node& node, int64_t axis) {
  if (node.op == "Transpose") return inverse(node.attributes.get<Ints>("perm")).at(axis);
  const Dims& from = node.input(0)->dims();
  const Dims& to = node.output()->dims();
  const Dim outer = product(std::span(from).first(axis));
  for (size_t i = 0; i < to.size(); ++i) {
    if (to[i] == from[axis] && product(std::span(to).first(i)) == outer) return static_cast<int64_t>(i);
  }
  return std::nullopt;
}

Outcome rearrange_weights(Node& node, Rewriter& rewriter) {
  const Node* dequantise = node.input(0)->producer_if("DequantizeLinear");
  if (!dequantise || !dequantise->input(0)->constant()) return no_match();
  if (node.input(1) && !node.input(1)->constant()) return no_match();
  Attributes attributes = dequantise->attributes;
  if (dequantise->input(1)->rank() > 0) {
    const auto axis = axis_after(node, normalise_axis(attributes.get<int64_t>("axis", 1), node.input(0)->rank()));
    if (!axis) return decline("it splits or merges the axis whose channels have their own scales");
    attributes.set("axis", *axis);
  }
  Values inputs = node.inputs();
  inputs[0] = dequantise->input(0);
  Value* levels = rewriter.emit_like(node, inputs)[0];
  rewriter.replace(node,
                   rewriter.emit("DequantizeLinear", {levels, dequantise->input(1), dequantise->input(2)}, attributes));
  return applied("Rearranged the quantised weights of {name} in advance.");
}

// Whether, in every channel, QuantizeLinear gives the bound the type's first level, or its last.
bool saturates(const Node& quantise, std::optional<double> bound, bool is_upper) {
  const Tensor* scales = quantise.input(1)->constant();
  const Tensor* zeros = quantise.input(2) ? quantise.input(2)->constant() : nullptr;
  if (!bound || !scales || !zeros || scales->size() != zeros->size()) return false;
  const auto reaches_end = [&](double scale, double zero) {
    const double level = std::nearbyint(static_cast<float>(*bound / scale)) + zero;
    return scale > 0 && (is_upper ? level >= highest_value(zeros->dtype()) : level <= lowest_value(zeros->dtype()));
  };
  return std::ranges::equal(scales->to_doubles(), zeros->to_doubles(), reaches_end);
}

Outcome drop_clip(Node& node, Rewriter& rewriter) {
  const Node* clip = node.input(0)->producer();
  if (!clip || (clip->op != "Clip" && clip->op != "Relu")) return no_match();
  const auto is_idle = [&](const Value* bound, bool is_upper) {
    return !bound || saturates(node, bound->uniform_value(), is_upper);
  };
  const bool is_needless =
      clip->op == "Relu" ? saturates(node, 0, false) : is_idle(clip->input(1), false) && is_idle(clip->input(2), true);
  if (!is_needless) return decline("the quantised range reaches past the activation's bounds");
  rewriter.set_input(node, 0, clip->input(0));
  return applied("Dropped an activation ({name}), since the QuantizeLinear after it keeps to the same bounds");
}

// There is an integer kernel for a pool, but none for a mean.
Outcome pool_levels(Node& quantise, Rewriter& rewriter) {
  const Node* mean = quantise.input(0)->producer_if("ReduceMean");
  if (!mean || !mean->input(0)->producer_if("DequantizeLinear") || quantise.input(1)->rank() > 0) return no_match();
  Value* image = mean->input(0);
  const bool is_spatial =
      image->has_rank() && image->rank() == 4 && mean->input(1) && mean->input(1)->ints() == Ints{2, 3};
  if (!is_spatial || !mean->output()->sole_user() || mean->output()->rank() != 2) return no_match();
  Values inputs = quantise.inputs();
  inputs[0] = rewriter.emit("GlobalAveragePool", {image});
  rewriter.replace(quantise, rewriter.squeeze(rewriter.emit_like(quantise, inputs)[0], {2, 3}));
  return applied("Made the quantised mean {name} a GlobalAveragePool.");
}

// An integer kernel adds its bias to the sum of products, in the steps of that sum.
Outcome quantise_bias(Node& layer, Rewriter& rewriter) {
  const Node* transpose = layer.input(0)->producer_if("Transpose");
  const Node* input = (transpose ? transpose : &layer)->input(0)->producer_if("DequantizeLinear");
  const Node* weights = layer.input(1)->producer_if("DequantizeLinear");
  const Tensor* bias = layer.input(2) ? layer.input(2)->constant() : nullptr;
  if (!input || !weights || !bias || bias->dtype() != DType::f32 || bias->rank() != 1) return no_match();
  if (!input->input(1)->constant() || !weights->input(1)->constant() || input->input(1)->rank() != 0) return no_match();
  if (weights->input(1)->rank() > 0 && weights->input(1)->fixed_shape() != bias->shape()) return no_match();
  Value* scales = rewriter.mul(input->input(1), weights->input(1));
  const std::vector<double> steps = scales->constant()->to_doubles();
  std::vector<double> levels = bias->to_doubles();
  for (size_t i = 0; i < levels.size(); ++i) {
    constexpr double kRounding = 0x1p-22;
    const double exact = levels[i] / steps[i % steps.size()];
    levels[i] = std::nearbyint(exact);
    const bool is_level =
        std::abs(exact - levels[i]) <= kRounding * std::abs(exact) && std::abs(exact) < highest_value(DType::i32);
    if (!is_level) return no_match();
  }
  Value* stored = rewriter.constant(Tensor::from_doubles(DType::i32, bias->shape(), levels));
  const Attributes axis = scales->rank() > 0 ? Attributes{{"axis", 0}} : Attributes{};
  Value* zeros = rewriter.expand(rewriter.scalar(DType::i32, 0), scales->constant()->shape());
  rewriter.set_input(layer, 2, rewriter.emit("DequantizeLinear", {stored, scales, zeros}, axis));
  return applied("Stored the bias of {name} as int32, as an integer kernel takes it.");
}

}  // namespace

void add_quantised_rules(std::vector<Rule>& rules) {
  rules.push_back({kQuantised, {"Reshape", "Squeeze", "Transpose", "Unsqueeze"}, rearrange_weights});
  rules.push_back({kQuantised, {"QuantizeLinear"}, drop_clip});
  rules.push_back({kQuantised, {"QuantizeLinear"}, pool_levels});
  rules.push_back({kQuantised, {"Conv", "ConvTranspose", "Gemm"}, quantise_bias});
}

}  // namespace pb2onnx::passes
