// EfficientDet weighs its feature maps by stacking them along a new last axis and multiplying by a column. That axis
// holds the channels in place, and a MatMul of two or three columns is slow.
#include <algorithm>

#include "passes/fuse/rules.h"
#include "passes/operands.h"

namespace pb2onnx::passes::fuse {
namespace {

constexpr size_t kMostTerms = 8;

Outcome fuse_weighted_sum(Node& squeeze, Rewriter& rewriter) {
  const Node* product = private_producer(squeeze.input(0));
  const Node* stack = product && product->op == "MatMul" ? private_producer(product->input(0)) : nullptr;
  if (!stack || stack->op != "Concat" || stack->inputs().size() > kMostTerms || !squeeze.output()->has_rank())
    return no_match();
  const Tensor* column = product->input(1)->constant();
  const int64_t rank = squeeze.output()->rank();
  const auto count = std::ssize(stack->inputs());
  if (!column || column->size() != count || column->rank() < 2 || column->shape()[column->rank() - 2] != count)
    return no_match();
  if (!is_floating(column->dtype()) || normalise_axis(stack->attributes.get<int64_t>("axis"), rank + 1) != rank)
    return no_match();

  const std::vector<double> weights = column->to_doubles();
  Value* sum = nullptr;
  for (size_t i = 0; i < weights.size(); ++i) {
    Value* part = stack->input(i);
    if (!part->has_rank() || part->rank() != rank + 1 || part->dim(-1) != 1) return no_match();
    const Node* unsqueeze = part->producer_if("Unsqueeze");
    const bool is_direct = unsqueeze && unsqueeze->input(1)->ints() == Ints{rank};
    Value* term = rewriter.mul(is_direct ? unsqueeze->input(0) : rewriter.squeeze(part, {rank}), weights[i]);
    sum = sum ? rewriter.add(sum, term) : term;
  }
  const auto axes = squeeze.input(1) ? squeeze.input(1)->ints() : std::nullopt;
  if (axes != Ints{rank} && axes != Ints{-1}) return no_match();
  rewriter.replace(squeeze, sum);
  return applied(cat("Wrote {ops} ({name}) as a weighted sum of ", count, " tensors"));
}

}  // namespace

void add_weighted_sum_rules(Rules& rules) { rules.push_back({kArithmetic, {"Squeeze"}, fuse_weighted_sum}); }

}  // namespace pb2onnx::passes::fuse
