// Quantised layers, as ONNX Runtime runs them rightly and in integers.
// - On x86 it has integer kernels only for uint8 activations, and turns int8 into those only where one node reads them.
// - Without VNNI, its kernel for int8 weights adds pairs of products in 16 bits, which overflow. That for uint8 does
// not.
// - It never folds DequantizeLinear, and before a float MatMul it takes one for leave to round the other operand.
// An int8 level and its zero point, each 128 higher, stand for the same number.
#include <algorithm>

#include "ir/op_traits.h"
#include "target/onnxruntime.h"

namespace pb2onnx::onnxruntime {
namespace {

class Unsigned final : public Recipe {
 public:
  explicit Unsigned(Tensor levels) : levels_(std::move(levels)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    levels_.recipe().read(offset, out);
    for (std::byte& level : out) level ^= std::byte{0x80};
  }

 private:
  Tensor levels_;
};

Value* as_unsigned(Builder& builder, const Value* constant) {
  constexpr int64_t kMostLoaded = 4096;
  const Tensor levels(DType::u8, constant->constant()->shape(), std::make_shared<Unsigned>(*constant->constant()));
  return builder.constant(levels.size() <= kMostLoaded ? levels.loaded() : levels);
}

bool is_signed_constant(const Value* x) { return x && x->constant() && x->dtype() == DType::i8; }

// The others run int8 rightly, and some only that.
bool prefers_unsigned(const Rewriter& rewriter) { return rewriter.target().runtime == &runtime(); }

bool only_moves(const Node& node) {
  return is_one_of(node.op, {"Expand", "Flatten", "Gather", "GatherND", "Identity", "Reshape", "Slice", "Split",
                             "Squeeze", "Tile", "Transpose", "Unsqueeze"});
}

const Node* source_of(const Value* x) {
  while (x->producer() && only_moves(*x->producer())) x = x->producer()->input(0);
  return x->producer();
}

bool is_quantised_activation(const Value* x) {
  const Node* source = x ? source_of(x) : nullptr;
  return source && source->op == "DequantizeLinear" && !source->input(0)->constant();
}

bool is_layer(const Node& node) { return is_one_of(node.op, {"Conv", "Gemm", "MatMul"}); }

// Whether its integer kernel is worth two further nodes, where the model's own int8 must stay.
bool is_heavy(const Node* layer) {
  constexpr double kLeastProducts = 1e6;
  if (!layer || !is_layer(*layer) || !layer->output()->has_rank() || layer->output()->rank() < 2) return false;
  const auto weights = layer->input(1)->fixed_shape();
  auto products = static_cast<double>(weights ? element_count(*weights) : 0);
  const int64_t channels = layer->op == "Conv" ? 1 : layer->output()->rank() - 1;
  for (int64_t axis = 1; axis < layer->output()->rank(); ++axis) {
    constexpr int64_t kLikelySize = 100;
    if (axis != channels) products *= static_cast<double>(layer->output()->dim(axis).fixed().value_or(kLikelySize));
  }
  return products >= kLeastProducts;
}

// The optimiser makes MatMul and Add a Gemm between Reshapes of its own, which then fail as `move_levels` describes.
bool gains_reshapes(const Node* node, std::string_view op, const Rewriter& rewriter) {
  constexpr int kTypesItsPairs = 21;
  return node && node->op == op && rewriter.target().opset >= kTypesItsPairs;
}

// The same real numbers, by way of uint8.
Value* through_unsigned(Builder& builder, Value* x, const Node& like) {
  Value* zero = as_unsigned(builder, like.input(2));
  Value* levels = builder.emit("QuantizeLinear", {x, like.input(1), zero}, like.attributes);
  return builder.emit("DequantizeLinear", {levels, like.input(1), zero}, like.attributes);
}

Outcome unsign_activation(Node& quantise, Rewriter& rewriter) {
  if (!prefers_unsigned(rewriter) || !is_signed_constant(quantise.input(2))) return no_match();
  Values levels{quantise.output()};
  Nodes with_a_level{&quantise};  // as their third input
  for (size_t i = 0; i < levels.size(); ++i) {
    for (const Use& use : levels[i]->uses()) {
      Node& user = *use.node;
      const bool has_level = is_one_of(user.op, {"DequantizeLinear", "Pad"}) && is_signed_constant(user.input(2));
      if (use.index != 0 || (!has_level && !only_moves(user))) {
        const Node* source = source_of(quantise.input(0));
        if (!is_heavy(source) && !gains_reshapes(source, "Add", rewriter)) return no_match();
        rewriter.set_input(quantise, 0, through_unsigned(rewriter, quantise.input(0), quantise));
        return applied("Quantised the result of the layer before {name} to uint8 first, for an integer kernel");
      }
      if (has_level) with_a_level.push_back(&user);
      if (user.op != "DequantizeLinear") levels.insert(levels.end(), user.outputs().begin(), user.outputs().end());
    }
  }
  for (Value* value : levels) value->type.dtype = DType::u8;
  for (Node* node : with_a_level) rewriter.set_input(*node, 2, as_unsigned(rewriter, node->input(2)));
  return applied("Held the levels of {name} as uint8, for which ONNX Runtime has integer kernels");
}

Outcome unsign_input(Node& layer, Rewriter& rewriter) {
  if (!prefers_unsigned(rewriter) || !is_quantised_activation(layer.input(0))) return no_match();
  if (!is_heavy(&layer) && !gains_reshapes(&layer, "MatMul", rewriter)) return no_match();
  const Node& dequantise = *source_of(layer.input(0));
  if (!is_signed_constant(dequantise.input(2)) || dequantise.input(1)->rank() > 0) return no_match();
  rewriter.set_input(layer, 0, through_unsigned(rewriter, layer.input(0), dequantise));
  return applied("Quantised the input of {name} to uint8, for an integer kernel");
}

// The optimiser would put a pair of its own on the far side of such a node. From opset 21 it gives that pair a type,
// which it forgets when it turns int8 into uint8, and the model does not load.
Outcome move_levels(Node& second, Rewriter& rewriter) {
  const Node* first = second.input(0)->producer();
  const bool quantises = second.op == "QuantizeLinear";
  if (!first || first->input(0) == nullptr || first->input(0)->constant()) return no_match();
  const Node& grid = quantises ? second : *first;
  const Node& move = quantises ? *first : second;
  if ((!quantises && grid.op != "DequantizeLinear") ||
      !is_one_of(move.op, {"Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"}))
    return no_match();
  if (!is_signed_constant(grid.input(2)) || grid.input(1)->rank() > 0) return no_match();
  const auto again = [&](const Node& node, Value* x, Type type) {
    Values inputs = node.inputs();
    inputs[0] = x;
    return rewriter.emit_typed(node.op, inputs, node.attributes, {std::move(type)}).output();
  };
  const Value* sized = quantises ? first->input(0) : second.output();
  Value* levels = again(second, first->input(0), {DType::i8, sized->type.shape});
  rewriter.replace(second, again(*first, levels, second.output()->type));
  return applied(cat("Applied ", move.op, " ({name}) to the int8 levels"));
}

// `move_levels` may leave these side by side, after the last simplification.
Outcome merge_into_reshape(Node& transpose, Rewriter& rewriter) {
  const Node* reshape = transpose.input(0)->producer_if("Reshape");
  const auto shape = transpose.output()->fixed_shape();
  if (!reshape || transpose.output()->dtype() != DType::i8 || !shape || element_count(*shape) == 0) return no_match();
  Ints order = transpose.attributes.get<Ints>("perm");
  erase_if(order, [&](int64_t axis) { return transpose.input(0)->dim(axis) == 1; });
  if (!std::ranges::is_sorted(order)) return no_match();
  const Values inputs{reshape->input(0), rewriter.ints(*shape)};
  rewriter.replace(transpose, rewriter.emit_typed("Reshape", inputs, {}, {transpose.output()->type}).output());
  return applied("Merged a Transpose that moves no data ({name}) into the Reshape before it");
}

// A model with uint8 ends has these round its int8.
Outcome drop_round_trip(Node& quantise, Rewriter& rewriter) {
  const Node* dequantise = quantise.input(0)->producer_if("DequantizeLinear");
  if (!dequantise || !quantise.input(2) || dequantise->input(2) != quantise.input(2)) return no_match();
  const Value* scale = quantise.input(1);
  if (dequantise->input(1) != scale || scale->rank() > 0 || !(scale->uniform_value() > 0.0)) return no_match();
  rewriter.replace(quantise, dequantise->input(0));
  return applied("Removed a quantisation ({name}) that gives the same levels again");
}

// Its kernel adds in 32 bits, and is quicker with int8 weights.
bool is_depthwise(const Node& node) {
  const auto groups = node.attributes.get<int64_t>("group", 1);
  return node.op == "Conv" && groups > 1 && node.input(1)->dim(0) == groups && node.input(1)->dim(1) == 1;
}

// Not folded here, so that the file stays small. The runtime folds it as it loads the model.
Value* by_arithmetic(const Node& dequantise, Builder& builder) {
  const Type& type = dequantise.output()->type;
  const int64_t rank = dequantise.output()->rank();
  const auto aligned = [&](Value* list) {
    if (list->rank() == 0) return list;
    Ints shape(rank - normalise_axis(dequantise.attributes.get<int64_t>("axis", 1), rank), 1);
    shape[0] = -1;
    return builder.reshape(list, shape);
  };
  Value* x = builder.emit_typed("Cast", {dequantise.input(0)}, {{"to", type.dtype}}, {type}).output();
  if (Value* zero = dequantise.input(2); zero && zero->uniform_value() != 0.0)
    x = builder.sub(x, aligned(builder.cast(zero, type.dtype)));
  return builder.mul(x, aligned(dequantise.input(1)));
}

Outcome restate_weights(Node& dequantise, Rewriter& rewriter) {
  const Value* levels = dequantise.input(0);
  const Value* zero = dequantise.input(2);
  if (!levels->constant() || byte_width(levels->dtype()) != 1 || !zero || !zero->constant()) return no_match();
  const auto any_user = [&](bool (*is_such)(const Node&)) {
    return std::ranges::any_of(dequantise.output()->uses(), [&](const Use& use) { return is_such(*use.node); });
  };
  const bool is_in_integer_op =
      any_user([](const Node& user) { return std::ranges::any_of(user.inputs(), is_quantised_activation); });
  if (!is_in_integer_op) {
    constexpr int64_t kFewestWorthANode = 16384;
    const bool is_large = levels->constant()->size() >= kFewestWorthANode;
    if (!is_large && !any_user([](const Node& user) { return user.op == "Gemm" || user.op == "MatMul"; }))
      return no_match();
    rewriter.replace(dequantise, by_arithmetic(dequantise, rewriter));
    return applied("Widened the weights {name} of a float layer with Cast and Mul, which ONNX Runtime does only once");
  }
  if (!prefers_unsigned(rewriter) || !is_signed_constant(levels) ||
      !any_user([](const Node& user) { return !is_depthwise(user); }))
    return no_match();
  rewriter.set_input(dequantise, 0, as_unsigned(rewriter, levels));
  rewriter.set_input(dequantise, 2, as_unsigned(rewriter, zero));
  return applied("Stored the weights {name} as uint8, on which no kernel of ONNX Runtime overflows");
}

}  // namespace

void add_quantised_workarounds(std::vector<Rule>& rules) {
  rules.push_back({kTopic, {"QuantizeLinear"}, drop_round_trip});
  rules.push_back({kTopic, {"QuantizeLinear", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"}, move_levels});
  rules.push_back({kTopic, {"Transpose"}, merge_into_reshape});
  rules.push_back({kTopic, {"QuantizeLinear"}, unsign_activation});
  rules.push_back({kTopic, {"Conv", "Gemm", "MatMul"}, unsign_input});
  rules.push_back({kTopic, {"DequantizeLinear"}, restate_weights});
}

}  // namespace pb2onnx::onnxruntime
