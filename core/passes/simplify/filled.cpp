// Tensors that hold one number throughout, at a size that is known only at run time: a mask that hides nothing, or the
// noise of a dropout that is switched off. Once their number is known, the other rules drop what uses them.
#include <algorithm>
#include <cmath>

#include "ir/op_traits.h"
#include "passes/operands.h"
#include "passes/simplify/rules.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kFolding{"constant_folding"};
constexpr Topic kNoOps{"no_ops"};
constexpr Topic kIdleNoise{"idle_dropout"};

Value* number_of(Builder& builder, const Node& fill) {
  return builder.constant(fill.attributes.get("value", Tensor::scalar(DType::f32, 0)).reshaped({}));
}

bool is_scalar_constant(const Value* value) { return value->constant() && value->rank() == 0; }

Outcome fold_into_fill(Node& node, Rewriter& rewriter) {
  const size_t side = is_scalar_constant(node.input(0)) ? 1 : 0;
  if (node.inputs().size() > 1 ? !is_scalar_constant(node.input(1 - side)) : side == 1) return no_match();
  std::vector<const Node*> moves;
  const Node* source = node.input(side)->producer();
  while (source && is_one_of(source->op, {"Unsqueeze", "Reshape"}) && source->output()->uses().size() == 1) {
    moves.push_back(source);
    source = source->input(0)->producer();
  }
  if (!source || source->op != "ConstantOfShape") return no_match();
  Values inputs = node.inputs();
  inputs[side] = number_of(rewriter, *source);
  Value* number = rewriter.emit_like(node, inputs).at(0);
  if (!number->constant() || number->dtype() == DType::string) return no_match();
  Value* result = rewriter.fill(source->input(0), number);
  for (auto move = moves.rbegin(); move != moves.rend(); ++move)
    result = rewriter.emit_like(**move, {result, (*move)->input(1)}).at(0);
  rewriter.replace(node, result);
  return applied("Computed {ops} ({name}) in advance, as one number at any size");
}

// What is left is an Expand, which the next op mostly does by itself.
Outcome drop_true_mask(Node& both, Rewriter& rewriter) {
  for (size_t side = 0; side < 2; ++side) {
    const Node* fill = both.input(side)->producer_if("ConstantOfShape");
    if (!fill || number_of(rewriter, *fill)->uniform_value() != 1) continue;
    rewriter.replace(both, rewriter.expand(both.input(1 - side), fill->input(0)));
    return applied("Removed a mask that is true throughout from {ops} ({name})");
  }
  return no_match();
}

// Uniform noise in [0, 1), as TensorFlow draws it.
const Node* unit_noise(const Value* value) {
  const Node* node = value->producer();
  const bool is_unit = node && is_one_of(node->op, {"RandomUniform", "RandomUniformLike"}) &&
                       node->attributes.get<float>("low", 0) == 0 && node->attributes.get<float>("high", 1) == 1;
  return is_unit ? node : nullptr;
}

Outcome replace_noise(Node& node, const Node& noise, double number, Rewriter& rewriter) {
  Value* shape =
      noise.inputs().empty() ? rewriter.ints(noise.attributes.get<Ints>("shape")) : rewriter.shape(noise.input(0));
  const Node* zeros = noise.inputs().empty() ? nullptr : noise.input(0)->producer_if("ConstantOfShape");
  rewriter.replace(node,
                   rewriter.fill(zeros ? zeros->input(0) : shape, rewriter.scalar(node.output()->dtype(), number)));
  return applied("Removed the noise of {name}, which decides nothing: the dropout is switched off");
}

// floor(keep_prob + noise)
Outcome drop_floored_noise(Node& floor, Rewriter& rewriter) {
  const Node* sum = floor.input(0)->producer_if("Add");
  const std::optional<WithConstant> terms = sum ? with_number(*sum) : std::nullopt;
  const Node* noise = terms ? unit_noise(terms->x) : nullptr;
  return noise && single_number(terms->constant) == 1 ? replace_noise(floor, *noise, 1, rewriter) : no_match();
}

// noise >= rate, or noise < keep_prob
Outcome drop_compared_noise(Node& test, Rewriter& rewriter) {
  const std::optional<WithConstant> operands = with_number(test);
  const Node* noise = operands ? unit_noise(operands->x) : nullptr;
  if (!noise) return no_match();
  const Ordering ordering = ordering_of(test.op).value_or(Ordering{});
  const bool asks_if_below = ordering.is_less != operands->is_constant_first;
  const double bound = single_number(operands->constant).value_or(NAN);
  // Noise may be exactly 0.
  const bool is_above = bound < 0 || (bound == 0 && asks_if_below != ordering.allows_equal);
  if (!is_above && !(bound >= 1)) return no_match();
  return replace_noise(test, *noise, is_above != asks_if_below ? 1 : 0, rewriter);
}

}  // namespace

void add_filled_rules(std::vector<Rule>& rules) {
  rules.push_back({kFolding, {"Cast", "Not", "Add", "Sub", "Mul", "Div", "Equal"}, fold_into_fill});
  rules.push_back({kNoOps, {"And"}, drop_true_mask});
  rules.push_back({kIdleNoise, {"Floor"}, drop_floored_noise});
  rules.push_back({kIdleNoise, {"Less", "LessOrEqual", "Greater", "GreaterOrEqual"}, drop_compared_noise});
}

}  // namespace pb2onnx::passes
