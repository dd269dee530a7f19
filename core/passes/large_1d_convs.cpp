// A runtime may have its quick, blocked kernels for 2-D convolutions alone. Reaching them costs a few nodes,
// which is worth it only in a large network.
#include <algorithm>
#include <cstdint>
#include <string_view>

#include "ir/build/window_forms.h"
#include "ir/infer/inference.h"
#include "passes/operands.h"
#include "passes/passes.h"
#include "target/quirks.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kHeightTopic{"conv_as_2d"};
constexpr Topic kPaddingTopic{"wide_padding"};
// A frame then costs about a tenth of a millisecond.
constexpr int64_t kFewestWeights = int64_t{1} << 22;
constexpr int64_t kHeight = 2;
constexpr int64_t kLeastWidePadding = 32;
// Beside this many products for each element of the input, copying it costs next to nothing.
constexpr int64_t kFewestProducts = 4096;

// Weights that others share would have to be stored twice.
bool inputs_can_take_height(const Node& node) {
  return std::ranges::all_of(node.inputs(), [](const Value* input) {
    return !input || (input->has_rank() && !(input->constant() && is_large_and_shared(input)));
  });
}

bool is_plain_1d_conv(const Node& node) {
  const Value* weights = node.op == "Conv" ? node.input(1) : nullptr;
  return weights && weights->constant() && weights->rank() == 3 && weights->dtype() == DType::f32 &&
         inputs_can_take_height(node);
}

// The blocked kernels compute each result whose window reaches into the padding on its own, which is slow. The
// runtime would fold a Pad back into the layer, so a Conv that only copies does the padding.
Outcome pad_apart(Node& conv, Rewriter& rewriter) {
  const Ints pads = conv.attributes.get<Ints>("pads", {0, 0});
  const Ints& shape = conv.input(1)->constant()->shape();
  if (pads.at(0) + pads.at(1) < kLeastWidePadding || shape[0] * shape[2] < kFewestProducts ||
      conv.attributes.get<int64_t>("group", 1) != 1) {
    return no_match();
  }
  const int64_t channels = shape[1];
  Value* ones = rewriter.fill(Ints{channels, 1, 1}, rewriter.scalar(DType::f32, 1));
  const Attributes copying{{"group", channels}, {"kernel_shape", Ints{1}}, {"pads", pads}};
  rewriter.set_input(conv, 0, rewriter.emit("Conv", {conv.input(0), ones}, copying));
  rewriter.set_op(conv, conv.op, Attributes(conv.attributes).erase("pads"));
  return applied(cat("Moved the padding of a Conv ({name}) into a Conv that only copies, which ",
                     rewriter.target().runtime_with(Quirk::quick_only_in_2d), " runs faster"));
}

// Whether the node computes the same with a unit axis before the last.
bool can_take_height(const Node& node) {
  const std::string_view op = node.op;
  const bool is_fit =
      is_elementwise(op) || op == "MaxPool" || op == "AveragePool" || op == "BatchNormalization" || op == "Concat";
  return is_fit && node.outputs().size() == 1 && node.output()->has_rank() && node.output()->rank() == 3 &&
         inputs_can_take_height(node);
}

Attributes with_height(const Node& node) {
  Attributes attributes = window_with_height(node.attributes);
  if (node.op == "Concat") {
    const int64_t axis = normalise_axis(attributes.get<int64_t>("axis"), 3);
    attributes.set("axis", axis < kHeight ? axis : axis + 1);
  }
  return attributes;
}

class Heightener {
 public:
  explicit Heightener(Rewriter& rewriter)
      : rewriter_(rewriter), first_new_node_(rewriter.main_graph().module().node_count()) {}

  bool follows_2d_node(const Node& node) const {
    return std::ranges::any_of(node.inputs(), [&](const Value* input) { return input && own_squeeze(input); });
  }

  void heighten(Node& node) {
    rewriter_.attempt(kHeightTopic, node, [&] {
      Values inputs = node.inputs();
      for (Value*& input : inputs) input = input ? with_unit_axis(input) : nullptr;
      rewriter_.replace(node, rewriter_.squeeze(rewriter_.emit(node.op, inputs, with_height(node)), {kHeight}));
      return applied("");
    });
  }

 private:
  const Node* own_squeeze(const Value* value) const {
    const Node* squeeze = value->producer_if("Squeeze");
    return squeeze && squeeze->id() >= first_new_node_ ? squeeze : nullptr;
  }

  // Vectors stay: they are biases, or broadcast along the last axis as before.
  Value* with_unit_axis(Value* value) {
    if (const Node* squeeze = own_squeeze(value)) return squeeze->input(0);
    return value->rank() < 2 ? value : rewriter_.unsqueeze(value, {value->rank() - 1});
  }

  Rewriter& rewriter_;
  size_t first_new_node_;
};

}  // namespace

void tune_large_1d_convs(Rewriter& rewriter) {
  const std::string_view runtime = rewriter.target().runtime_with(Quirk::quick_only_in_2d);
  if (runtime.empty() || rewriter.skips(kHeightTopic)) return;
  Nodes convs;
  int64_t weights = 0;
  for (Node* node : rewriter.census().nodes) {
    if (!is_plain_1d_conv(*node)) continue;
    convs.push_back(node);
    weights += node->input(1)->constant()->size();
  }
  if (weights < kFewestWeights) return;

  if (!rewriter.skips(kPaddingTopic)) {
    for (Node* conv : convs) rewriter.attempt(kPaddingTopic, *conv, [&] { return pad_apart(*conv, rewriter); });
  }
  Heightener heightener(rewriter);
  for (Node* node : rewriter.census().nodes) {
    if (is_plain_1d_conv(*node) || (heightener.follows_2d_node(*node) && can_take_height(*node))) {
      heightener.heighten(*node);
    }
  }
  rewriter.note(kHeightTopic, LogEntry::Kind::applied,
                cat("Gave ", convs.size(), convs.size() == 1 ? " 1-D Conv" : " 1-D Convs", " a height of 1, since ",
                    runtime, " is quicker in 2-D. Skip conv_as_2d to keep the network 1-D"));
}

}  // namespace pb2onnx::passes
