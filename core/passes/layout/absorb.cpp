// Transposes that need not be run, because a matrix product can read its operands in the other order. Likewise for
// reordered sizes.
#include <algorithm>

#include "passes/layout/layout.h"
#include "passes/operands.h"

namespace pb2onnx::passes::layout {
namespace {

// The axes that a Reshape merges into its last one.
struct Flattened {
  Ints sizes;        // after the Transpose
  Ints permutation;  // that restores their order before it
};

std::optional<Flattened> flattened_axes(const Node& transpose, const Value* flat) {
  const Dims& dims = transpose.output()->dims();
  if (!flat->has_rank() || flat->rank() == 0 || !flat->dim(-1).is_fixed()) return std::nullopt;
  const View view = *view_of(transpose);
  for (int64_t first = 0; first < std::ssize(dims) && (first == 0 || view[first - 1] == first - 1); ++first) {
    const std::optional<Ints> sizes = fixed_values(std::span(dims).subspan(first));
    if (!sizes || element_count(*sizes) != flat->dim(-1).value()) continue;
    Ints permutation(view.begin() + first, view.end());
    for (int64_t& axis : permutation) axis -= first;
    return Flattened{*sizes, inverse(permutation)};
  }
  return std::nullopt;
}

bool is_dense_layer(const Use& use) {
  const Node& node = *use.node;
  if (use.index != 0 || (node.op != "MatMul" && node.op != "Gemm")) return false;
  return node.input(1)->constant() && node.input(1)->rank() == 2 && node.attributes.get<int64_t>("transA", 0) == 0 &&
         node.attributes.get<int64_t>("transB", 0) == 0;
}

// An op on each feature alone, which cares for their order only in a constant with a number for each.
bool is_per_feature(const Node& node) {
  if (node.op == "Relu" || node.op == "Tanh" || node.op == "Sigmoid" || node.op == "LeakyRelu") return true;
  if (node.op != "Add" && node.op != "Sub" && node.op != "Mul" && node.op != "Div") return false;
  const std::optional<WithConstant> operands = with_constant(node);
  return operands && operands->constant->rank() <= 1 && same_dims(operands->x, node.output());
}

// The constant inputs that follow the order of the features, if these end up only in dense layers.
std::optional<std::vector<Use>> constants_in_feature_order(Value* flat) {
  std::vector<Use> constants;
  Values pending{flat};
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const Use& use : value->uses()) {
      if (is_dense_layer(use)) {
        constants.push_back({use.node, 1});
      } else if (is_per_feature(*use.node)) {
        const Value* other = use.node->input(1 - use.index);
        if (other && other->constant()->size() > 1) constants.push_back({use.node, 1 - use.index});
        pending.push_back(use.node->output());
      } else if (use.node->op != "Shape") {
        return std::nullopt;
      }
    }
  }
  return constants;
}

Value* reorder_rows(Builder& builder, Value* constant, const Flattened& flattened) {
  const Ints shape = constant->constant()->shape();
  Ints sizes = flattened.sizes;
  Ints permutation = flattened.permutation;
  permutation.push_back(std::ssize(sizes));
  sizes.push_back(shape.size() == 2 ? shape[1] : 1);
  return builder.reshape(builder.transpose(builder.reshape(constant, sizes), permutation), shape);
}

Outcome flatten_into_weights(Node& reshape, Rewriter& rewriter) {
  const Node* unsqueeze = reshape.input(0)->producer_if("Unsqueeze");
  const Node* transpose = (unsqueeze ? unsqueeze : &reshape)->input(0)->producer_if("Transpose");
  if (!transpose || !view_of(*transpose)) return no_match();
  const std::optional<Flattened> flattened = flattened_axes(*transpose, reshape.output());
  const auto constants = flattened ? constants_in_feature_order(reshape.output()) : std::nullopt;
  if (!constants || constants->empty()) return no_match();
  const auto target = reshape_target(transpose->input(0)->dims(), reshape.output()->dims(), true);
  if (!target) return no_match();
  for (const auto& [node, index] : *constants) {
    if (is_large_and_shared(node->input(index))) return decline("other layers share the weights after the flattening");
  }
  for (const auto& [node, index] : *constants) {
    rewriter.set_input(*node, index, reorder_rows(rewriter, node->input(index), *flattened));
  }
  const Values inputs{transpose->input(0), rewriter.ints(*target)};
  rewriter.replace(reshape, rewriter.emit_typed("Reshape", inputs, {}, {reshape.output()->type}).output());
  return applied("Reordered the weights after the flattening ({name}), which then needs no Transpose");
}

Outcome transpose_into_gemm(Node& product, Rewriter& rewriter) {
  if (!rewriter.target().runs("Gemm", product.output()->dtype())) return no_match();
  Values inputs = product.inputs();
  Attributes attributes = product.attributes;
  for (size_t i = 0; i < 2; ++i) {
    if (!inputs[i]->has_rank() || inputs[i]->rank() != 2) return no_match();
    const Node* transpose = inputs[i]->producer_if("Transpose");
    if (!transpose || view_of(*transpose) != View{1, 0}) continue;
    const char* flag = i == 0 ? "transA" : "transB";
    attributes.set(flag, attributes.get<int64_t>(flag, 0) == 0);
    inputs[i] = transpose->input(0);
  }
  if (inputs == product.inputs()) return no_match();
  rewriter.replace(product, rewriter.emit("Gemm", inputs, attributes));
  return applied("Merged a Transpose into the matrix product ({name}), as a Gemm");
}

Outcome pick_reordered_sizes(Node& node, Rewriter& rewriter) {
  const Node* gather = node.input(0)->producer_if("Gather");
  if (!gather || !gather->input(0)->producer_if("Shape") || !gather->input(1)->constant()) return no_match();
  Values inputs = node.inputs();
  inputs[0] = gather->input(1);
  Value* picks = rewriter.emit_like(node, inputs).front();
  if (!picks->constant()) return no_match();
  Value* sizes = gather->input(0);
  const bool is_whole = picks->fixed_shape() == sizes->fixed_shape() && is_identity(*picks->ints());
  rewriter.replace(node, is_whole ? sizes : rewriter.gather(sizes, picks));
  return applied("");
}

}  // namespace

Rule reordered_sizes_rule() { return {kLayout, {"Gather", "Slice"}, pick_reordered_sizes}; }
Rule flatten_into_weights_rule() { return {kLayout, {"Reshape", "Flatten"}, flatten_into_weights}; }
Rule transpose_into_gemm_rule() { return {kLayout, {"MatMul", "Gemm"}, transpose_into_gemm}; }

}  // namespace pb2onnx::passes::layout
