// Keras applies a Dense layer to more than two axes by flattening them and restoring them, with sizes computed at run
// time. ONNX's MatMul takes any number of leading axes.
#include <algorithm>

#include "passes/fuse/rules.h"
#include "passes/operands.h"

namespace pb2onnx::passes::fuse {
namespace {

Outcome fuse_tensordot(Node& restore, Rewriter& rewriter) {
  const Node* product = private_producer(restore.input(0));
  const Node* flatten = product && product->op == "MatMul" ? product->input(0)->producer_if("Reshape") : nullptr;
  if (!flatten) return no_match();
  Value* x = flatten->input(0);
  Value* weights = product->input(1);
  if (!x->has_rank() || x->rank() == 0 || !weights->has_rank() || weights->rank() != 2) return no_match();
  Dims dims = x->dims();
  dims.back() = weights->dim(1);
  if (x->dim(-1) != weights->dim(0) || restore.output()->type.shape != dims) return no_match();
  rewriter.replace(restore, rewriter.emit("MatMul", {x, weights}));
  return applied("Fused {ops} ({name}) into one MatMul");
}

}  // namespace

void add_tensordot_rules(Rules& rules) { rules.push_back({Topic{"fuse_tensordot"}, {"Reshape"}, fuse_tensordot}); }

}  // namespace pb2onnx::passes::fuse
