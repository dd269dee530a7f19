// Matrix products.
#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

Value* multiply(OpContext& op, Value* a, bool swaps_a, Value* b, bool swaps_b) {
  const auto operand = [&](Value* x, bool swaps) {
    return op.cast(swaps ? swap_last_axes(op, x) : x, op.output_dtype());
  };
  return op.emit("MatMul", {operand(a, swaps_a), operand(b, swaps_b)});
}

Outputs mat_mul(OpContext& op) {
  op.ignore({"grad_a", "grad_b", "a_is_sparse", "b_is_sparse"});
  Value* a = op.with_rank(op.input(0), 2);
  Value* b = op.with_rank(op.input(1), 2);
  return multiply(op, a, op.flag("transpose_a"), b, op.flag("transpose_b"));
}

Outputs batch_mat_mul(OpContext& op) {
  op.ignore({"grad_x", "grad_y"});
  return multiply(op, op.input(0), op.flag("adj_x"), op.input(1), op.flag("adj_y"));
}

}  // namespace

void add_matmul(Table& table) {
  table.add({"MatMul", "SparseMatMul"}, mat_mul);
  table.add({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, batch_mat_mul);
}

}  // namespace pb2onnx::lower
