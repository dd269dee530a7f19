// Nodes whose result is one of their inputs, or a constant.
#include <algorithm>

#include "ir/infer/inference.h"
#include "ir/op_traits.h"
#include "passes/operands.h"
#include "passes/simplify/rules.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kNoOps{"no_ops"};
constexpr Topic kFolding{"constant_folding"};

Outcome bypass(Node& node, Value* input, Rewriter& rewriter) {
  rewriter.replace(node, input);
  return applied(cat("Removed ", node.op, " ({name}), which does not change its input"));
}

bool keeps_shape(const Node& node, const Value* x) {
  const auto adds_nothing = [&](const Value* input) { return input == x || (input->has_rank() && input->rank() == 0); };
  return same_dims(x, node.output()) || std::ranges::all_of(node.inputs(), adds_nothing);
}

Outcome fold_constants(Node& node, Rewriter& rewriter) {
  const auto is_known = [](const Value* input) { return !input || input->constant(); };
  const bool reads_sizes = (node.op == "Shape" || node.op == "Size") && node.input(0)->has_rank();
  const bool may_fold =
      reads_sizes ? node.input(0)->fixed_shape().has_value() : std::ranges::all_of(node.inputs(), is_known);
  if (!may_fold || node.inputs().empty() || !node.regions().empty() || !node.domain.empty()) return no_match();
  const Values results = rewriter.emit_like(node, node.inputs());
  if (!std::ranges::all_of(results, is_known)) return no_match();
  rewriter.replace(node, results);
  return applied("Computed {ops} ({name}) in advance");
}

Outcome drop_neutral_operand(Node& node, Rewriter& rewriter) {
  if (!node.input(0)->constant() && !node.input(1)->constant()) return no_match();
  const bool commutes = node.op != "Sub" && node.op != "Div" && node.op != "Pow";
  const double neutral = node.op == "Add" || node.op == "Sub" || node.op == "Or" ? 0 : 1;
  for (size_t side = commutes ? 0 : 1; side < 2; ++side) {
    Value* x = node.input(1 - side);
    if (node.input(side)->uniform_value() == neutral && keeps_shape(node, x)) return bypass(node, x, rewriter);
  }
  return no_match();
}

Outcome drop_decided_where(Node& node, Rewriter& rewriter) {
  const auto decided = node.input(0)->uniform_value();
  if (!decided && node.input(1) != node.input(2)) return no_match();
  Value* chosen = node.input(decided == 0.0 ? 2 : 1);
  return keeps_shape(node, chosen) ? bypass(node, chosen, rewriter) : no_match();
}

bool moves_nothing(const Node& node) {
  const Value* x = node.input(0);
  // An Identity may be what holds a rank.
  if (node.op == "Identity") return x->has_rank() || !node.output()->has_rank();
  if (node.op == "Cast") return x->dtype() == node.output()->dtype();
  if (node.op == "Transpose") return node.attributes.has("perm") && is_identity(node.attributes.get<Ints>("perm"));
  if (node.op == "Concat") return node.inputs().size() == 1;
  if (node.op == "Pad") return node.input(1)->uniform_value() == 0.0;
  if (!same_dims(x, node.output())) return false;
  if (node.op == "Slice") return !node.input(4) || node.input(4)->uniform_value() == 1.0;
  if (node.op == "Gather") {
    const Value* indices = node.input(1);
    return indices->constant() && indices->rank() == 1 && is_identity(indices->constant()->to_ints());
  }
  return true;
}

Outcome drop_still_movement(Node& node, Rewriter& rewriter) {
  return moves_nothing(node) ? bypass(node, node.input(0), rewriter) : no_match();
}

Outcome drop_only_row(Node& gather, Rewriter& rewriter) {
  const Node* unsqueeze = gather.input(0)->producer_if("Unsqueeze");
  if (!unsqueeze || !gather.input(0)->has_rank() || !gather.input(1)->constant() || gather.input(1)->rank() != 0)
    return no_match();
  const int64_t rank = gather.input(0)->rank();
  const int64_t axis = normalise_axis(gather.attributes.get<int64_t>("axis", 0), rank);
  const auto axes = unsqueeze->input(1)->ints();
  if (axes != Ints{axis} && axes != Ints{axis - rank}) return no_match();
  rewriter.replace(gather, unsqueeze->input(0));
  return applied("Removed a Gather ({name}) of the only row");
}

// An elementwise op broadcasts by itself, so an operand need not be spread out first.
Outcome drop_broadcast(Node& node, Rewriter& rewriter) {
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Value* operand = node.input(i);
    const Node* spread = operand->producer();
    const Node* moved = spread && is_one_of(spread->op, {"Unsqueeze", "Reshape"})
                            ? spread->input(0)->producer_if("ConstantOfShape")
                            : nullptr;
    if (moved) spread = moved;
    const Tensor* tensor = operand->constant();
    const bool is_filled = tensor && tensor->size() > 1 && tensor->recipe().is_filled();
    if (!is_filled && (!spread || (spread->op != "Expand" && spread->op != "ConstantOfShape"))) continue;
    const auto gives_shape = [&](const Value* other) { return other != operand && same_dims(other, node.output()); };
    if (std::ranges::none_of(node.inputs(), gives_shape)) continue;
    Value* narrow = nullptr;
    if (is_filled) {
      narrow = rewriter.gather(rewriter.flatten(node.input(i)), 0);
    } else if (spread->op == "Expand") {
      narrow = spread->input(0);
    } else {
      narrow = rewriter.constant(spread->attributes.get("value", Tensor::scalar(DType::f32, 0)).reshaped({}));
    }
    rewriter.set_input(node, i, narrow);
    return applied(cat("Let ", node.op, " ({name}) broadcast its operand itself"));
  }
  return no_match();
}

}  // namespace

void add_no_op_rules(std::vector<Rule>& rules) {
  rules.push_back({kFolding, {}, fold_constants});
  rules.push_back({kNoOps, {"Add", "Sub", "Mul", "Div", "Pow", "And", "Or"}, drop_neutral_operand});
  rules.push_back({kNoOps, {"Gather"}, drop_only_row});
  rules.push_back({kNoOps, {"Where"}, drop_decided_where});
  rules.push_back({kNoOps,
                   {"Identity", "Cast", "Transpose", "Concat", "Pad", "Slice", "Gather", "Reshape", "Expand", "Tile",
                    "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"},
                   drop_still_movement});
  rules.push_back(
      {kNoOps,
       {"Add", "Sub", "Mul", "Div", "Where", "And", "Or", "Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"},
       drop_broadcast});
}

}  // namespace pb2onnx::passes
