// Ops that read or write elements at given indices.
#include <cstdint>
#include <string>
#include <string_view>

#include "lower/idioms.h"
#include "lower/scatter.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// Each batch has its own indices. Works on params as [batch, before, along, after] and on indices as [batch, count].
Value* gather_in_batches(Builder& build, Value* params, Value* indices, Value* axis, int64_t batch_dims) {
  const AxisView view(build, params, axis);
  Value* batch = product_of(build, build.shape(indices, 0, batch_dims));
  Value* picks = build.shape(indices, batch_dims);
  Value* before = build.div(build.size_of(view.cube(), 0), build.max(batch, 1));
  Value* blocks = build.reshape(params, build.vector_of({batch, before, build.shape(view.cube(), 1)}));
  Value* rows = build.reshape(indices, build.vector_of({batch, product_of(build, picks), 1}));
  Value* taken = build.emit("GatherND", {build.transpose(blocks, {0, 2, 1, 3}), rows}, {{"batch_dims", 1}});
  return view.restore(build.transpose(taken, {0, 2, 1, 3}), picks);
}

Outputs gather(OpContext& op) {
  op.ignore({"validate_indices"});
  return op.gather(op.input(0), op.input(1));
}

Outputs gather_v2(OpContext& op) {
  auto [params, indices, axis] = op.inputs<3>();
  int64_t batch_dims = op.attr<int64_t>("batch_dims");
  if (batch_dims < 0 && indices->has_rank()) batch_dims += indices->rank();
  const auto known = known_int(axis);
  if (batch_dims == 0) {
    if (known) return op.gather(params, indices, settle_axis(params, *known));
    const AxisView view(op, params, axis);
    return view.restore(op.gather(view.cube(), indices, 1), op.shape(indices));
  }
  indices = op.to_int64(indices);
  if (known && batch_dims > 0 && settle_axis(params, *known) == batch_dims) {
    return op.emit("GatherND", {params, op.unsqueeze(indices, {-1})}, {{"batch_dims", batch_dims}});
  }
  return gather_in_batches(op, params, indices, axis, batch_dims);
}

// What to do with an index out of range. Returns whether it is passed over; else it is an error, in ONNX too.
bool ignores_bad_indices(OpContext& op) {
  return op.has_attr("bad_indices_policy") && op.attr<std::string>("bad_indices_policy") == "IGNORE";
}

// For each index vector, with the last axis kept: whether it lies inside a tensor of these sizes.
Value* is_inside(Builder& build, Value* indices, Value* sizes) {
  Value* limits = build.slice(sizes, 0, build.size_of(indices, -1), {0});
  Value* is_outside = build.logical_or(build.less(indices, 0), build.greater_equal(indices, limits));
  return build.equal(build.reduce("ReduceSum", build.to_int64(is_outside), Ints{-1}, true), 0);
}

Outputs gather_nd(OpContext& op) {
  Value* params = op.input(0);
  Value* indices = op.to_int64(op.input(1));
  const bool is_lenient = ignores_bad_indices(op);
  if (indices->has_rank() && indices->dim(-1) == 0) {
    return op.expand(params, op.vector_of({op.shape(indices, 0, -1), op.shape(params)}));
  }
  if (!is_lenient) return op.emit("GatherND", {params, indices});
  Value* inside = is_inside(op, indices, op.shape(params));
  Value* taken = op.emit("GatherND", {params, op.where(inside, indices, 0)});
  return op.where(align_to_front(op, op.squeeze(inside, {-1}), taken), taken, zero_of(op, params->dtype()));
}

// Sees `data` as a list of the slices that an index vector picks.
Value* scatter(Builder& build, Value* data, Value* indices, Value* updates, std::string_view reduction) {
  if (reduction == "none") return build.emit("ScatterND", {data, indices, updates});
  Value* depth = build.size_of(indices, -1);
  Value* sizes = build.slice(build.shape(data), 0, depth, {0});
  Value* slice_shape = build.slice(build.shape(data), depth, kToEnd, {0});
  Value* vectors = build.reshape(indices, build.vector_of({product_of(build, build.shape(indices, 0, -1)), depth}));
  Value* rows = build.reduce("ReduceSum", build.mul(vectors, strides_of(build, sizes)), Ints{1});
  Value* slices = build.reshape(data, build.vector_of({product_of(build, sizes), slice_shape}));
  Value* listed = build.reshape(updates, build.vector_of({build.shape(rows), slice_shape}));
  return build.reshape(scatter_rows(build, slices, rows, listed, reduction), build.shape(data));
}

// With the node's policy for bad indices.
Value* scatter_checked(OpContext& op, Value* data, Value* indices, Value* updates, std::string_view reduction) {
  indices = op.to_int64(indices);
  // TensorFlow reads a vector as one index for each update, where ONNX reads it as a single index vector.
  if (indices->has_rank() && indices->rank() == 1) indices = op.unsqueeze(indices, {1});
  if (!ignores_bad_indices(op)) return scatter(op, data, indices, updates, reduction);
  // Bad ones go to a spare row, which is then dropped.
  Value* rows = op.size_of(data, 0);
  Value* spare = op.fill(op.vector_of({1, op.shape(data, 1)}), zero_of(op, data->dtype()));
  Value* is_first = op.equal(op.range(0, op.size_of(indices, -1)), 0);
  Value* safe = op.where(is_inside(op, indices, op.shape(data)), indices, op.where(is_first, rows, 0));
  return op.slice(scatter(op, op.concat({data, spare}, 0), safe, updates, reduction), 0, rows, {0});
}

// Updates to one place add up.
Outputs scatter_nd(OpContext& op) {
  auto [indices, updates, shape] = op.inputs<3>();
  Value* zeros = op.fill(as_index_vector(op, shape), zero_of(op, updates->dtype()));
  return scatter_checked(op, zeros, indices, updates, "add");
}

Value* scatter_into(OpContext& op, std::string_view reduction) {
  return scatter_checked(op, op.input(0), op.input(1), op.input(2), reduction);
}

Outputs scatter_update(OpContext& op) { return scatter_into(op, "none"); }
Outputs scatter_add(OpContext& op) { return scatter_into(op, "add"); }
Outputs scatter_max(OpContext& op) { return scatter_into(op, "max"); }
Outputs scatter_min(OpContext& op) { return scatter_into(op, "min"); }
Outputs scatter_sub(OpContext& op) {
  return scatter_checked(op, op.input(0), op.input(1), op.sub(0, op.input(2)), "add");
}

// These take a vector of rows. A row may be given as any number, which counts modulo the first size.
Value* change_rows(OpContext& op, Value* updates, std::string_view reduction) {
  Value* x = op.input(0);
  Value* rows = op.mod(as_index_vector(op, op.input(1)), op.max(op.size_of(x, 0), 1));
  if (reduction == "none") return op.emit("ScatterND", {x, op.unsqueeze(rows, {1}), updates});
  return scatter_rows(op, x, rows, updates, reduction);
}

Outputs inplace_update(OpContext& op) { return change_rows(op, op.input(2), "none"); }
Outputs inplace_add(OpContext& op) { return change_rows(op, op.input(2), "add"); }
Outputs inplace_sub(OpContext& op) { return change_rows(op, op.sub(0, op.input(2)), "add"); }

Outputs where(OpContext& op) {
  return op.transpose(op.with_rank(op.emit("NonZero", {op.cast(op.input(0), DType::boolean)}), 2), {1, 0});
}

Outputs invert_permutation(OpContext& op) {
  Value* order = op.to_int64(op.with_rank(op.input(0), 1));
  return op.emit("ScatterElements", {order, order, op.range(0, op.size_of(order, 0))});
}

Outputs unravel_index(OpContext& op) {
  Value* indices = op.to_int64(op.input(0));
  Value* sizes = as_index_vector(op, op.input(1));
  const auto as_column = [&](Value* vector) { return align_to_front(op, vector, op.unsqueeze(indices, {0})); };
  return op.mod(op.div(indices, as_column(strides_of(op, sizes))), as_column(sizes));
}

Outputs dynamic_partition(OpContext& op) {
  Value* rows = rows_for_keys(op, op.input(0), op.input(1));
  Value* partitions = op.flatten(op.input(1));
  Values parts;
  for (size_t i = 0; i < op.output_count(); ++i) {
    parts.push_back(op.wants(i) ? op.emit("Compress", {rows, op.equal(partitions, i)}, {{"axis", 0}}) : nullptr);
  }
  return parts;
}

// Of rows with the same index, the last wins. Scattering their numbers, and not the rows, keeps that order.
Outputs dynamic_stitch(OpContext& op) {
  const size_t count = op.input_count() / 2;
  Values index_parts;
  Values row_parts;
  for (size_t i = 0; i < count; ++i) {
    index_parts.push_back(op.flatten(op.to_int64(op.input(i))));
    row_parts.push_back(rows_for_keys(op, op.input(count + i), op.input(i)));
  }
  Value* indices = op.concat(index_parts, 0);
  Value* highest = op.reduce("ReduceMax", op.vector_of({-1, indices}), Ints{0}, true);
  Value* numbers = op.range(0, op.size_of(indices, 0));
  Value* sources = op.emit("ScatterElements", {op.fill(op.add(highest, 1), op.integer(0)), indices, numbers});
  return op.gather(op.concat(row_parts, 0), sources);
}

}  // namespace

void add_indexing(Table& table) {
  table.add("Gather", gather);
  table.add("GatherV2", gather_v2);
  table.add("GatherNd", gather_nd);
  table.add("ScatterNd", scatter_nd);
  table.add("TensorScatterUpdate", scatter_update, "Of updates to one place, any may win.");
  table.add({"TensorScatterAdd", "ScatterNdNonAliasingAdd"}, scatter_add);
  table.add("TensorScatterSub", scatter_sub);
  table.add("TensorScatterMax", scatter_max);
  table.add("TensorScatterMin", scatter_min);
  table.add("InplaceUpdate", inplace_update);
  table.add("InplaceAdd", inplace_add);
  table.add("InplaceSub", inplace_sub);
  table.add("Where", where);
  table.add("InvertPermutation", invert_permutation);
  table.add("UnravelIndex", unravel_index);
  table.add("DynamicPartition", dynamic_partition);
  table.add({"DynamicStitch", "ParallelDynamicStitch"}, dynamic_stitch);
}

}  // namespace pb2onnx::lower
