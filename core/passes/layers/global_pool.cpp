// The squeeze of squeeze-and-excite, and a classifier's last pool, in the form that runtimes have quick kernels for.
#include "ir/op_traits.h"
#include "passes/layers/rules.h"
#include "passes/layout/view.h"
#include "passes/operands.h"

namespace pb2onnx::passes::layers {
namespace {

constexpr Topic kGlobalPool{"global_pool"};

// A reduction keeps or drops its axes by itself.
Outcome merge_kept_axes(Node& node, Rewriter& rewriter) {
  const Node* reduction = private_producer(node.input(0));
  if (!reduction || kind_of(reduction->op) != OpKind::reduction || node.output()->known_contents) return no_match();
  const std::optional<Ints> axes = reduced_axes(*reduction);
  if (!axes || !layout::view_of(node)) return no_match();
  const bool keeps = !keeps_dims(*reduction);
  Dims dims;
  for (int64_t axis = 0; axis < reduction->input(0)->rank(); ++axis) {
    const bool is_reduced = layout::position_of(*axes, axis) != layout::kUnit;
    if (!is_reduced || keeps) dims.push_back(is_reduced ? Dim(1) : reduction->input(0)->dim(axis));
  }
  if (dims != node.output()->dims()) return no_match();
  rewriter.replace(node, rewriter.reduce(reduction->op, reduction->input(0), *axes, keeps));
  return applied(cat("Merged {ops} ({name}) into one ", reduction->op));
}

Outcome pool_globally(Node& mean, Rewriter& rewriter) {
  const std::optional<Ints> axes = reduced_axes(mean);
  if (!axes || !keeps_dims(mean) || axes->size() < 2 || axes->front() != 2) return no_match();
  Value* x = mean.input(0);
  if (std::ssize(*axes) != x->rank() - 2 || !rewriter.target().runs("GlobalAveragePool", x->dtype())) return no_match();
  rewriter.replace(mean, rewriter.emit_typed("GlobalAveragePool", {x}, {}, {mean.output()->type}).output());
  return applied("Wrote the mean over the whole image ({name}) as a GlobalAveragePool");
}

}  // namespace

Rule kept_axes_rule() { return {kGlobalPool, {"Squeeze", "Unsqueeze", "Reshape"}, merge_kept_axes}; }
Rule global_pool_rule() { return {kGlobalPool, {"ReduceMean"}, pool_globally}; }

}  // namespace pb2onnx::passes::layers
