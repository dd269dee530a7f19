// Pairs of nodes that ONNX has one op for, and the Softmax that old Keras spells out for more than two axes.
#include "passes/fuse/algebra.h"
#include "passes/fuse/rules.h"
#include "passes/operands.h"

namespace pb2onnx::passes::fuse {
namespace {

const Node* private_op(const Value* value, std::string_view op) {
  const Node* node = private_producer(value);
  return node && node->op == op ? node : nullptr;
}

Outcome fuse_reciprocal(Node& mul, Rewriter& rewriter) {
  for (size_t i = 0; i < 2 && mul.input(0) != mul.input(1); ++i) {
    const Node* reciprocal = private_op(mul.input(i), "Reciprocal");
    if (!reciprocal) continue;
    rewriter.replace(mul, rewriter.div(mul.input(1 - i), reciprocal->input(0)));
    return applied("Wrote the product with a reciprocal ({name}) as a Div");
  }
  return no_match();
}

Outcome fuse_sum_of_squares(Node& sum, Rewriter& rewriter) {
  Value* x = private_producer(sum.input(0)) ? squared_value(sum.input(0)) : nullptr;
  if (!x || !reduced_axes(sum) || !can_fuse(rewriter, "ReduceSumSquare", x)) return no_match();
  rewriter.replace(sum, rewriter.reduce("ReduceSumSquare", x, *reduced_axes(sum), keeps_dims(sum)));
  return applied("Fused {ops} ({name}) into one ReduceSumSquare");
}

Outcome fuse_length(Node& root, Rewriter& rewriter) {
  const Node* sum = private_op(root.input(0), "ReduceSumSquare");
  if (!sum || !reduced_axes(*sum) || !can_fuse(rewriter, "ReduceL2", sum->input(0))) return no_match();
  rewriter.replace(root, rewriter.reduce("ReduceL2", sum->input(0), *reduced_axes(*sum), keeps_dims(*sum)));
  return applied("Fused {ops} ({name}) into one ReduceL2");
}

// exp(x - max(x)) / sum(exp(x - max(x)))
Outcome fuse_softmax(Node& div, Rewriter& rewriter) {
  const Node* exp = div.input(0)->producer_if("Exp");
  const Node* sum = div.input(1)->producer_if("ReduceSum");
  const Node* shift = exp ? exp->input(0)->producer_if("Sub") : nullptr;
  const Node* max = shift ? shift->input(1)->producer_if("ReduceMax") : nullptr;
  if (!sum || !max || sum->input(0) != exp->output() || max->input(0) != shift->input(0)) return no_match();
  const std::optional<Ints> axes = reduced_axes(*sum);
  if (!axes || axes->size() != 1 || axes != reduced_axes(*max) || !keeps_dims(*sum) || !keeps_dims(*max))
    return no_match();
  Value* x = shift->input(0);
  if (!can_fuse(rewriter, "Softmax", x)) return no_match();
  rewriter.replace(div, rewriter.emit("Softmax", {x}, {{"axis", axes->front()}}));
  return applied("Fused {ops} ({name}) into one Softmax");
}

}  // namespace

void add_small_rules(Rules& rules) {
  rules.push_back({kArithmetic, {"Mul"}, fuse_reciprocal});
  rules.push_back({kArithmetic, {"ReduceSum"}, fuse_sum_of_squares});
  rules.push_back({kArithmetic, {"Sqrt"}, fuse_length});
  rules.push_back({kActivation, {"Div"}, fuse_softmax});
}

}  // namespace pb2onnx::passes::fuse
