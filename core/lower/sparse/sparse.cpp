// A sparse tensor is three plain ones: rows of coordinates, their values, and the dense shape.
#include <string>

#include "ir/op_traits.h"
#include "lower/idioms.h"
#include "lower/scatter.h"
#include "lower/sparse/rows.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

Term index_input(OpContext& op, size_t input, int64_t rank) { return term(op, input).with_rank(rank).to_int64(); }

// The indices that sort these keys. Equal ones keep their order.
Term sorting_order(const Term& keys) {
  return keys.lift(keys.builder().emit_multi("TopK", {keys, keys.shape()}, {{"largest", 0}}, 2)[1]);
}

// Row r of the result is the sum of those of `addends` whose entry in `rows` is r.
Term sum_into_rows(const Term& addends, const Term& rows, const Term& count) {
  Builder& builder = addends.builder();
  Value* zeros = builder.fill(builder.vector_of({count, addends.shape(1)}), addends.number(0));
  return addends.lift(scatter_rows(builder, zeros, rows, addends, "add"));
}

// For a shape of one axis the indices may be a vector or a scalar; the values may be one scalar for all.
Outputs sparse_to_dense(OpContext& op) {
  op.ignore({"validate_indices"});
  const Term shape = index_input(op, 1, 1);
  const Term indices = term(op, 0).to_int64().reshape(op.vector_of({-1, shape.size(0)}));
  return op.emit("ScatterND", {op.fill(shape, op.input(3)), indices, term(op, 2).expand(indices.shape(0, 1))});
}

Outputs sparse_reshape(OpContext& op) {
  const Term shape = index_input(op, 1, 1);
  const Term wanted = index_input(op, 2, 1);
  const Term given = nonzero({op, product_of(op, wanted.apply("Abs"))});
  const Term new_shape = is_at_least(wanted, 0) ? wanted : (wanted < 0).choose(product_of(op, shape) / given, wanted);
  return {coordinates_of(offsets_of(index_input(op, 0, 2), shape), new_shape), new_shape};
}

Outputs sparse_reorder(OpContext& op) {
  const Term indices = index_input(op, 0, 2);
  const Term order = sorting_order(offsets_of(indices, index_input(op, 2, 1)));
  return {indices.gather(order), term(op, 1).gather(order)};
}

Outputs sparse_fill_empty_rows(OpContext& op) {
  const Term indices = index_input(op, 0, 2);
  const Term row_count = index_input(op, 2, 1).gather(0);
  const Term is_empty = !marks_at(indices.gather(0, 1), row_count);
  const Term empty_rows = count_to(row_count).keep(is_empty);
  Value* new_indices = op.pad(empty_rows.unsqueeze({1}), op.vector_of({0, 0, 0, indices.size(1) - 1}));
  const Term all_indices{op, op.concat({indices, new_indices}, 0)};
  const Term all_values{op, op.concat({term(op, 1).with_rank(1), term(op, 3).expand(empty_rows.shape())}, 0)};
  const Term order = sorting_order(all_indices.gather(0, 1));
  const Term new_places = order.scatter(order, count_to(order.size(0)));
  return {all_indices.gather(order), all_values.gather(order), is_empty, new_places.slice(0, indices.size(0))};
}

// Sum, Mean and SqrtN, each with or without NumSegments.
Outputs sparse_segments(OpContext& op) {
  op.ignore({"sparse_gradient"});
  const Term segments = index_input(op, 2, 1);
  const Term count = op.input_count() > 3 ? term(op, 3).to_int64() : extent_of(segments);
  const Term sums = sum_into_rows(term(op, 0).gather(index_input(op, 1, 1)), segments, count);
  if (is_one_of(op.node().op, {"SparseSegmentSum", "SparseSegmentSumWithNumSegments"})) return sums;
  const Term ones{op, op.fill(segments.shape(), op.scalar(DType::f32, 1))};
  const Term sizes = sum_into_rows(ones, segments, count).at_least(1).to(sums->dtype());
  const bool is_mean = is_one_of(op.node().op, {"SparseSegmentMean", "SparseSegmentMeanWithNumSegments"});
  return sums / align_to_front(op, is_mean ? sizes : sizes.apply("Sqrt"), sums);
}

Outputs sparse_dense_add(OpContext& op) {
  const Term dense = term(op, 3);
  const Term offsets = offsets_of(index_input(op, 0, 2), dense.shape());
  return op.reshape(scatter_rows(op, dense.flatten(), offsets, op.with_rank(op.input(1), 1), "add"), dense.shape());
}

// The dense operand is broadcast to the sparse one's shape, and read at its elements. Gives their new values.
Outputs sparse_dense_elementwise(OpContext& op) {
  const Term dense = term(op, 3);
  const Term coordinates =
      index_input(op, 0, 2).slice(op.sub(op.size_of(op.input(2), 0), op.rank_of(dense)), kToEnd, 1);
  const Term sizes = dense.shape();
  const Term others = dense.flatten().gather(offsets_of(sizes.equals(1).choose(0, coordinates), sizes));
  const Term values = term(op, 1).with_rank(1);
  if (op.node().op == "SparseDenseCwiseAdd") return values + others;
  return op.node().op == "SparseDenseCwiseMul" ? values * others : values / others;
}

// Gives a dense tensor. Where no element falls the result is 0, for the maximum too.
Outputs sparse_reduce(OpContext& op) {
  const Term shape = index_input(op, 2, 1);
  const Term is_reduced = marks_at(term(op, 3).to_int64().flatten() % shape.size(0), shape.size(0));
  const Term sizes = is_reduced.choose(1, shape);
  const Term places = offsets_of(is_reduced.choose(0, index_input(op, 0, 2)), sizes);
  const Term values = term(op, 1).with_rank(1);
  const Term zeros{op, op.fill(op.vector_of({product_of(op, sizes)}), values.number(0))};
  const bool is_sum = op.node().op == "SparseReduceSum";
  const Term totals{
      op, scatter_rows(op, is_sum ? zeros : zeros.scatter(places, values), places, values, is_sum ? "add" : "max")};
  if (op.flag("keep_dims")) return totals.reshape(sizes);
  const auto axes = known_ints(op.input(3));
  const auto rank = known_axis_count(shape);
  if (!axes || !rank) return totals.reshape(shape.keep(!is_reduced));
  Ints kept = identity_permutation(*rank);
  for (const int64_t axis : *axes) erase(kept, normalise_axis(axis, *rank));
  return totals.reshape(shape.gather(kept));
}

Outputs sparse_dense_mat_mul(OpContext& op) {
  const Term indices = index_input(op, 0, 2);
  const int64_t outer = op.flag("adjoint_a") ? 1 : 0;
  const Term dense = op.flag("adjoint_b") ? term(op, 3).with_rank(2).swap_axes(0, 1) : term(op, 3).with_rank(2);
  const Term products = dense.gather(indices.gather(1 - outer, 1)) * term(op, 1).with_rank(1).unsqueeze({1});
  return sum_into_rows(products, indices.gather(outer, 1), index_input(op, 2, 1).gather(outer));
}

// Counts each value below `size`, in each row where there are two axes. No weights means ones.
Outputs sparse_bincount(OpContext& op) {
  const Term bins = index_input(op, 1, 1);
  const Term batch = index_input(op, 2, 1).slice(0, -1);
  const Term size = term(op, 3).to_int64();
  const Term weights = term(op, 4).flatten();
  const Term ones{op, op.fill(bins.shape(), weights.number(1))};
  const bool is_binary = op.flag("binary_output");
  const Term addends = is_binary ? ones : ones.lift(op.concat({weights, ones}, 0)).slice(0, bins.size(0));
  const Term places = index_input(op, 0, 2).gather(0, 1) * batch.size(0) * size + bins;
  const Term counts = sum_into_rows(addends.keep(bins < size), places.keep(bins < size), product_of(op, batch) * size);
  return (is_binary ? counts.at_most(1) : counts).reshape(op.vector_of({batch, size}));
}

// The distinct elements of a vector in ascending order, and where among them each element is.
struct Distinct {
  Term values;
  Term places;
};

Distinct distinct(const Term& elements) {
  const Values results = elements.builder().emit_multi("Unique", {elements}, {}, 3);
  return {elements.lift(results[0]), elements.lift(results[2])};
}

Term belongs_to_result(OpContext& op, const Term& in_first, const Term& in_second) {
  const auto& operation = op.attr<std::string>("set_operation");
  if (operation == "union") return in_first || in_second;
  if (operation == "intersection") return in_first && in_second;
  if (operation == "a-b") return !in_second;
  if (operation == "b-a") return !in_first;
  refuse_invalid(cat("the set operation \"", operation, "\" is unknown"));
}

// The last axis holds the sets. Each element gets a key that sorts by set and then by value.
Outputs dense_set_operation(OpContext& op) {
  op.ignore({"validate_indices"});
  const Term first = term(op, 0);
  const Term both{op, op.concat({first, op.input(1)}, -1)};
  const Distinct values = distinct(is_integer(both->dtype()) ? both.flatten().to_int64() : both.flatten());
  const Term value_count = values.values.size(0).at_least(1);
  const Term width = both.size(-1).at_least(1);
  const Term elements = count_to(values.places.size(0));
  const Distinct keys = distinct(elements / width * value_count + values.places);
  const Term is_of_first = elements % width < first.size(-1);
  const auto present = [&](const Term& mask) { return marks_at(keys.places.keep(mask), keys.values.size(0)); };
  const Term kept = keys.values.keep(belongs_to_result(op, present(is_of_first), present(!is_of_first)));

  const Places places = places_of_rows(kept / value_count);
  const Term groups = first.shape(0, -1);
  return {op.concat({coordinates_of(places.rows, groups), places.columns.unsqueeze({1})}, 1),
          values.values.gather(kept % value_count), op.vector_of({groups, extent_of(places.columns)})};
}

}  // namespace

void add_sparse(Table& table) {
  table.add("DenseToDenseSetOperation", dense_set_operation);
  table.add("SparseBincount", sparse_bincount);
  table.add({"SparseDenseCwiseAdd", "SparseDenseCwiseDiv", "SparseDenseCwiseMul"}, sparse_dense_elementwise);
  table.add({"SparseReduceMax", "SparseReduceSum"}, sparse_reduce);
  table.add("SparseFillEmptyRows", sparse_fill_empty_rows);
  table.add("SparseReorder", sparse_reorder);
  table.add("SparseReshape", sparse_reshape);
  table.add({"SparseSegmentMean", "SparseSegmentMeanWithNumSegments", "SparseSegmentSqrtN",
             "SparseSegmentSqrtNWithNumSegments", "SparseSegmentSum", "SparseSegmentSumWithNumSegments"},
            sparse_segments);
  table.add("SparseTensorDenseAdd", sparse_dense_add);
  table.add("SparseTensorDenseMatMul", sparse_dense_mat_mul);
  table.add("SparseToDense", sparse_to_dense, "Of values for one place, any may win.");
}

}  // namespace pb2onnx::lower
