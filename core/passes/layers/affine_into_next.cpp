// A batch norm after an activation has no layer before it to fold into, but the next layer can take it:
// W (s x + t) + b = (W s) x + (W t + b).
#include <algorithm>

#include "passes/layers/affine.h"
#include "passes/layers/rules.h"
#include "passes/operands.h"

namespace pb2onnx::passes::layers {
namespace {

// Summing weights for the new bias reads them all now.
constexpr int64_t kMostSummedWeights = int64_t{1} << 20;

bool is_plain_layer(const Node& layer) {
  const Value* weights = layer.input(1);
  if (!weights->constant() || is_large_and_shared(weights) || weights->dtype() != working_type(weights->dtype()))
    return false;
  if (layer.input(2) && !layer.input(2)->constant()) return false;
  const Attributes& attributes = layer.attributes;
  return attributes.get<int64_t>("group", 1) == 1 && attributes.get<int64_t>("transA", 0) == 0 &&
         attributes.get<int64_t>("transB", 0) == 0 && attributes.get<float>("alpha", 1) == 1 &&
         attributes.get<float>("beta", 1) == 1;
}

bool pads_its_input(const Node& layer) {
  const Ints pads = layer.attributes.get<Ints>("pads", {});
  return layer.attributes.get<std::string>("auto_pad", "").starts_with("SAME") ||
         std::any_of(pads.begin(), pads.end(), [](int64_t pad) { return pad != 0; });
}

Outcome fold_into_next(Node& layer, Rewriter& rewriter) {
  const Node* before = private_producer(layer.input(0));
  if (!before || before->op == "Cast" || !affine_input(*before) || !is_plain_layer(layer)) return no_match();
  const Affine affine = read_affine(*before, rewriter);
  const auto axes = varying_axes(affine, affine.x->rank());
  if (!axes || axes->first != 1 || axes->second != 1) return no_match();
  if (!is_tame(affine)) return no_match();
  Value* weights = layer.input(1);
  if (affine.shift && (pads_its_input(layer) || weights->constant()->size() > kMostSummedWeights)) return no_match();

  const int64_t input_axis = layer.op == "Conv" ? 1 : 0;
  Ints by_input(weights->rank(), 1);
  by_input.at(input_axis) = -1;
  const auto weighted = [&](Value* constant) { return rewriter.mul(weights, rewriter.reshape(constant, by_input)); };
  Values inputs{affine.x, affine.scale ? weighted(affine.scale) : weights};
  Value* bias = layer.input(2);
  if (affine.shift) {
    Ints summed = identity_permutation(weights->rank());
    erase(summed, 1 - input_axis);
    Value* gain = rewriter.reduce("ReduceSum", weighted(affine.shift), summed);
    if (!gain->constant()) return no_match();
    bias = bias ? rewriter.add(bias, gain) : gain;
  }
  if (bias) inputs.push_back(bias);
  rewriter.replace(layer, rewriter.emit_typed(layer.op, inputs, layer.attributes, {layer.output()->type}).output());
  return applied(cat("Folded a scale or shift into the ", layer.op, " after it: {ops} ({name})"));
}

}  // namespace

Rule affine_into_next_rule() { return {kScaleAndBias, {"Conv", "Gemm"}, fold_into_next}; }

}  // namespace pb2onnx::passes::layers
