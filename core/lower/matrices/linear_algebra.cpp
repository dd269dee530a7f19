// Inverses, linear systems, factors, determinants and cross products.
#include "lower/idioms.h"
#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

// Any leading axes become one.
Term as_batch(const Term& x) {
  return x.reshape(x.builder().vector_of({product_of(x.builder(), x.shape(0, -2)), x.size(-2), x.size(-1)}));
}

// The row, from `step` on, with the largest element in that column.
Term pivot_of(const Term& system, const Term& step, const Term& rows) {
  return (rows >= step).choose(system.gather(step, 2).apply("Abs"), -1).apply("ArgMax", {{"axis", 1}});
}

// One step of Gauss-Jordan elimination: brings up the row `largest`, and clears the rest of its column.
Term eliminate(const Term& system, const Term& step, const Term& rows, const Term& largest) {
  const Term is_pivot = rows.equals(step);
  const Term order = is_pivot.choose(largest, rows.equals(largest).choose(step, rows));
  const Term swapped = system.lift(
      system.builder().emit("GatherElements", {system, order.unsqueeze({2}).expand(system.shape())}, {{"axis", 1}}));
  const Term at = step.unsqueeze({0});
  const Term column = swapped.gather(at, 2);
  const Term pivot_row = swapped.gather(at, 1) / column.gather(at, 1);
  return is_pivot.unsqueeze({1}).choose(pivot_row, swapped - column * pivot_row);
}

// Both have one batch axis.
Term solve(OpContext& op, const Term& matrices, const Term& right_sides) {
  const Term size = matrices.size(1);
  const Term rows = count_to(size);
  const Term left = op.flag("adjoint") ? matrices.swap_axes(1, 2) : matrices;
  const Values reduced =
      op.loop(size, nullptr, {op.concat({left, right_sides}, 2)}, [&](Value* step, const Values& now) {
        const Term system{op, now[0]};
        const Term at{op, step};
        return Turn{{op.with_dims(eliminate(system, at, rows, pivot_of(system, at, rows)), system->dims())}};
      });
  return Term(op, reduced[0]).slice(size, kToEnd, 2);
}

Outputs matrix_inverse(OpContext& op) {
  const Term x = term(op, 0);
  const Term matrices = as_batch(x);
  const Term rows = count_to(x.size(-1));
  const Term identity = rows.equals(rows.unsqueeze({1})).to(x->dtype());
  return solve(op, matrices, identity.expand(matrices.shape())).reshape(x.shape());
}

Outputs matrix_solve(OpContext& op) {
  const auto [matrices, right_sides] = terms<2>(op);
  return solve(op, as_batch(matrices), as_batch(right_sides)).reshape(right_sides.shape());
}

// Reads only one triangle of the matrices, and broadcasts their leading axes.
Outputs matrix_triangular_solve(OpContext& op) {
  const auto [matrices, right_sides] = terms<2>(op);
  const Term columns = count_to(matrices.size(-1));
  const Term rows = columns.unsqueeze({1});
  const Term triangles = (op.flag("lower") ? columns <= rows : columns >= rows).choose(matrices, 0);
  const Term all_sides = right_sides.expand(op.vector_of({matrices.shape(0, -2), 1, 1}));
  const Term all_triangles = triangles.expand(op.vector_of({all_sides.shape(0, -2), 1, 1}));
  return solve(op, as_batch(all_triangles), as_batch(all_sides)).reshape(all_sides.shape());
}

// Each step finishes one column of the factor, and takes its share from the columns to the right.
Outputs cholesky(OpContext& op) {
  const Term x = term(op, 0);
  const Term columns = count_to(x.size(-1));
  const Values factors = op.loop(x.size(-1), nullptr, {as_batch(x)}, [&](Value* step, const Values& now) {
    const Term rest{op, now[0]};
    const Term at = Term(op, step).unsqueeze({0});
    const Term column = rest.gather(at, 2);
    const Term finished = (columns.unsqueeze({1}) >= at).choose(column / column.gather(at, 1).apply("Sqrt"), 0);
    const Term next = columns.equals(at).choose(finished, rest - finished * finished.swap_axes(1, 2));
    return Turn{{op.with_dims((columns < at).choose(rest, next), rest->dims())}};
  });
  return op.reshape(factors[0], x.shape());
}

// Det has no kernel for float64. It is the product of the pivots, whose sign each exchange of rows turns.
Outputs matrix_determinant(OpContext& op) {
  const Term x = term(op, 0);
  if (x->dtype() != DType::f64) return x.apply("Det");
  const Term matrices = as_batch(x);
  const Term rows = count_to(x.size(-1));
  Value* ones = op.fill(op.vector_of({matrices.size(0), 1}), x.number(1));
  const Values results = op.loop(x.size(-1), nullptr, {matrices, ones}, [&](Value* step, const Values& now) {
    const Term system{op, now[0]};
    const Term product{op, now[1]};
    const Term at{op, step};
    const Term largest = pivot_of(system, at, rows);
    const Term pivot{op, op.emit("GatherElements", {system.gather(at, 2), largest}, {{"axis", 1}})};
    // After a pivot of 0 the rest is NaN.
    const Term next = product.equals(0).choose(0, product * largest.equals(at).choose(pivot, -pivot));
    return Turn{{op.with_dims(eliminate(system, at, rows, largest), system->dims()), next}};
  });
  return op.reshape(results[1], x.shape(0, -2));
}

Outputs cross(OpContext& op) {
  const auto [a, b] = terms<2>(op);
  const Ints next{1, 2, 0};
  const Ints previous{2, 0, 1};
  return a.gather(next, -1) * b.gather(previous, -1) - a.gather(previous, -1) * b.gather(next, -1);
}

}  // namespace

void add_linear_algebra(Table& table) {
  constexpr std::string_view kSingular = "Real only. A singular matrix gives infinities or NaN where TensorFlow stops.";
  table.add("Cholesky", cholesky, "Real only.");
  table.add("Cross", cross);
  table.add("MatrixDeterminant", matrix_determinant, "Real only.");
  table.add("MatrixInverse", matrix_inverse, kSingular);
  table.add("MatrixSolve", matrix_solve, kSingular);
  table.add("MatrixTriangularSolve", matrix_triangular_solve, kSingular);
}

}  // namespace pb2onnx::lower
