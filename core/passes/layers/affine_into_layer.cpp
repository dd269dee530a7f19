// A layer that is linear in its weights takes a following scale into them, and a shift into its bias.
#include <limits>

#include "passes/layers/affine.h"
#include "passes/layers/rules.h"
#include "passes/operands.h"

namespace pb2onnx::passes::layers {
namespace {

// Each has its weights as second input and its bias as third, but MatMul, which has none.
struct Layer {
  Node* node;
  int64_t first_axis;  // of the result's channels
  Ints channels;       // their sizes
};

std::optional<Layer> as_layer(Node* node) {
  if (!node || node->outputs().size() != 1 || !node->output()->has_rank()) return std::nullopt;
  const int64_t rank = node->output()->rank();
  int64_t first = 1;
  int64_t count = 1;
  if (node->op == "MatMul") {
    if (!node->input(1)->has_rank() || node->input(1)->rank() != 2) return std::nullopt;
    first = rank - 1;
  } else if (node->op == "LayerNormalization") {
    first = normalise_axis(node->attributes.get<int64_t>("axis", -1), rank);
    count = rank - first;
  } else if (node->op != "Conv" && node->op != "ConvTranspose" && node->op != "Gemm" &&
             node->op != "InstanceNormalization" && node->op != "BatchNormalization") {
    return std::nullopt;
  }
  if (first + count > rank || node->attributes.get<float>("beta", 1) != 1) return std::nullopt;
  const std::optional<Ints> channels = fixed_values(std::span(node->output()->dims()).subspan(first, count));
  return channels ? std::optional(Layer{node, first, *channels}) : std::nullopt;
}

// A constant that varies only along the channels, with a number for each.
Value* per_channel(Builder& builder, Value* constant, const Layer& layer) {
  Ints shape = constant->constant()->shape();
  shape.insert(shape.begin(), layer.node->output()->rank() - std::ssize(shape), 1);
  const auto first = shape.begin() + layer.first_axis;
  return builder.expand(builder.reshape(constant, Ints(first, first + std::ssize(layer.channels))), layer.channels);
}

Value* scaled_weights(Builder& builder, const Node& layer, Value* scale) {
  Value* weights = builder.cast(layer.input(1), scale->dtype());
  const Ints shape = layer.input(1)->constant()->shape();
  if (layer.op == "ConvTranspose") {
    const auto groups = layer.attributes.get<int64_t>("group", 1);
    Value* grouped = builder.reshape(weights, Ints{groups, shape.at(0) / groups, shape.at(1), -1});
    weights = builder.reshape(builder.mul(grouped, builder.reshape(scale, Ints{groups, 1, shape[1], 1})), shape);
  } else if (layer.op == "Conv" || layer.attributes.get<int64_t>("transB", 0) != 0) {
    Ints by_first_axis(shape.size(), 1);
    by_first_axis.at(0) = shape[0];
    weights = builder.mul(weights, builder.reshape(scale, by_first_axis));
  } else {
    weights = builder.mul(weights, scale);
  }
  return builder.cast(weights, layer.input(1)->dtype());
}

// Empty where the layer can take it.
std::string obstacle(const Node& layer, const Affine& affine) {
  const DType dtype = layer.output()->dtype();
  const Value* weights = layer.input(1);
  if (layer.input(2) && !layer.input(2)->constant()) return "the layer's bias is not a constant";
  if (!has_magnitudes_within(affine.shift, 0, highest_value(dtype))) return "the shift is not finite";
  if (!affine.scale) return "";
  if (weights->producer_if("DequantizeLinear")) return "scaling the weights would undo their quantisation";
  if (!weights->constant()) return "the layer's weights are not constants";
  if (is_large_and_shared(weights)) return "other layers share the weights, which would have to be stored twice";
  if (!has_magnitudes_within(affine.scale, 0, highest_value(dtype))) return "the scale is not finite";
  constexpr double kSafeInFloat16 = 256;
  if (dtype == DType::f16 && !has_magnitudes_within(affine.scale, 1 / kSafeInFloat16, kSafeInFloat16)) {
    return "the scaled weights might not fit in float16";
  }
  return "";
}

bool can_be_gemm(const Node& product, const Target& target) {
  return product.output()->rank() == 2 && target.runs("Gemm", product.output()->dtype());
}

Value* emit_folded(Builder& builder, const Layer& layer, const Affine& affine) {
  const Node& node = *layer.node;
  const DType dtype = node.output()->dtype();
  const Affine outer{affine.x, affine.scale ? per_channel(builder, affine.scale, layer) : nullptr,
                     affine.shift ? per_channel(builder, affine.shift, layer) : nullptr};
  Value* old_bias = node.input(2) ? builder.cast(node.input(2), working_type(dtype)) : nullptr;
  Value* bias = compose({affine.x, nullptr, old_bias}, outer, builder).shift;
  if (bias) bias = builder.cast(bias, node.input(1)->dtype());

  Values inputs = node.inputs();
  if (outer.scale) inputs[1] = scaled_weights(builder, node, outer.scale);
  const bool takes_bias = bias && (node.op != "MatMul" || can_be_gemm(node, builder.target()));
  if (takes_bias) {
    inputs.resize(std::max<size_t>(inputs.size(), 3));
    inputs[2] = bias;
  }
  const std::string op = takes_bias && node.op == "MatMul" ? "Gemm" : node.op;
  Value* result = builder.emit_typed(op, inputs, node.attributes, {node.output()->type}).output();
  return bias && !takes_bias ? builder.add(result, bias) : result;
}

// The Add that stands for a bias, where a MatMul cannot be a Gemm.
const Node* bias_of_matmul(const Value* x) {
  const Node* add = x->producer_if("Add");
  const Value* product = add ? affine_input(*add) : nullptr;
  return product && product->producer_if("MatMul") && only_feeds(product, *add) ? add : nullptr;
}

// Attention splits a projection into heads before it adds the bias and scales the queries.
Outcome move_before_split(Node& node, const Node& reshape, Rewriter& rewriter) {
  Value* x = reshape.input(0);
  const Value* split = reshape.output();
  const std::optional<WithConstant> operands = with_constant(node);
  if (!operands || !private_producer(x) || (!x->producer_if("MatMul") && !bias_of_matmul(x))) return no_match();
  if (x->rank() == 0 || split->rank() <= x->rank()) return no_match();
  const std::optional<Ints> heads = fixed_values(std::span(split->dims()).subspan(x->rank() - 1));
  if (!heads || x->dim(-1) != element_count(*heads) || operands->constant->rank() > std::ssize(*heads))
    return no_match();
  Value* flat = rewriter.flatten(rewriter.expand(operands->constant, *heads));
  Value* moved = rewriter.emit(node.op, operands->is_constant_first ? Values{flat, x} : Values{x, flat});
  rewriter.replace(node, rewriter.emit_like(reshape, {moved, reshape.input(1)}));
  return applied("Moved {ops} ({name}) before the split into heads, next to the MatMul");
}

Outcome fold_affine(Node& node, Rewriter& rewriter) {
  Value* x = affine_input(node);
  if (!x) return no_match();
  if (x->producer_if("Reshape") && private_producer(x)) return move_before_split(node, *x->producer(), rewriter);
  const Node* bias = bias_of_matmul(x);
  const std::optional<Layer> layer = as_layer((bias ? affine_input(*bias) : x)->producer());
  if (!layer) return no_match();
  Affine affine = read_affine(node, rewriter);
  if (bias) affine = compose(read_affine(*bias, rewriter), affine, rewriter);
  const auto axes = varying_axes(affine, x->rank());
  if (axes && (axes->first < layer->first_axis || axes->second >= layer->first_axis + std::ssize(layer->channels))) {
    return no_match();
  }
  const bool is_product = layer->node->op == "MatMul";
  if (is_product && !bias && (node.op == "Add" || !affine.scale) && !can_be_gemm(*layer->node, rewriter.target())) {
    return no_match();
  }
  if (!only_feeds(x, first_node_of(node)))
    return decline(cat("other nodes use the result of the ", layer->node->op, " as it is"));
  if (std::string reason = obstacle(*layer->node, affine); !reason.empty()) return decline(std::move(reason));

  rewriter.emit_before(*layer->node);
  Value* folded = emit_folded(rewriter, *layer, affine);
  const std::string op = folded->producer_if("Gemm") ? "Gemm" : layer->node->op;
  rewriter.replace(node, folded);
  // What reads the shape on the way would keep the old layer alive.
  rewriter.replace(x, folded);
  if (bias) rewriter.replace(affine.x, folded);
  return applied(cat("Folded a ", affine.scale ? (affine.shift ? "scale and shift" : "scale") : "bias", " into the ",
                     op, ": {ops} ({name})"));
}

}  // namespace

Rule affine_into_layer_rule() {
  return {kScaleAndBias, {"Add", "Sub", "Mul", "Div", "Neg", "BatchNormalization", "Cast"}, fold_affine};
}

}  // namespace pb2onnx::passes::layers
