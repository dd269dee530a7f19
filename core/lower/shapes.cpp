// Ops that tell a shape, change one, or make a tensor from one.
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "lower/flow/list.h"
#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// A ragged tensor's rows, as variants, are a list.
Value* shape_of_input(OpContext& op, size_t index) {
  const List* rows = op.node().input(index)->producer_if("RaggedTensorToVariant") ? op.handle<List>(index) : nullptr;
  return rows != nullptr ? op.vector_of({rows->length(op)}) : op.shape(op.input(index));
}

Outputs shape(OpContext& op) {
  Values shapes;
  for (size_t i = 0; i < op.input_count(); ++i) shapes.push_back(op.wants(i) ? shape_of_input(op, i) : nullptr);
  return shapes;
}

Outputs size(OpContext& op) { return op.element_count(op.input(0)); }
Outputs rank(OpContext& op) { return op.rank_of(op.input(0)); }
Outputs reshape(OpContext& op) { return op.reshape(op.input(0), as_index_vector(op, op.input(1))); }

Outputs squeeze(OpContext& op) {
  Value* x = op.input(0);
  Ints axes = op.attr<Ints>("squeeze_dims");
  if (axes.empty()) {
    const auto is_decided = [](const Dim& size) { return size.is_fixed() || size.is_at_least(2); };
    if (!x->has_rank() || !std::ranges::all_of(x->dims(), is_decided)) return op.emit("Squeeze", {x});
    for (int64_t axis = 0; axis < x->rank(); ++axis) {
      if (x->dim(axis) == 1) axes.push_back(axis);
    }
  }
  for (int64_t& axis : axes) axis = settle_axis(x, axis);
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return op.squeeze(x, axes);
}

Outputs expand_dims(OpContext& op) {
  auto [x, axis] = op.inputs<2>();
  if (const auto known = known_int(axis)) {
    return op.unsqueeze(x, {x->has_rank() ? normalise_axis(*known, x->rank() + 1) : *known});
  }
  return ranked_like(op, op.emit("Unsqueeze", {x, as_index_vector(op, axis)}), x, 1);
}

// Transpose wants its order as an attribute, so this works out where each element of the result comes from.
Value* transpose_at_run_time(Builder& build, Value* x, Value* order) {
  Value* sizes = build.gather(build.shape(x), order);
  Value* places = build.unsqueeze(build.range(0, build.element_count(x)), {1});
  // ONNX Runtime minds a divisor of 0 even where there is nothing to divide.
  Value* divisors = build.max(sizes, 1);
  Value* coordinates = build.mod(build.div(places, strides_of(build, divisors)), divisors);
  Value* steps = build.gather(strides_of(build, build.shape(x)), order);
  Value* sources = build.reduce("ReduceSum", build.mul(coordinates, steps), Ints{1});
  return ranked_like(build, build.reshape(build.gather(build.flatten(x), sources), sizes), x);
}

Outputs transpose(OpContext& op) {
  auto order = known_ints(op.input(1));
  if (!order) return transpose_at_run_time(op, op.input(0), op.with_rank(op.input(1), 1));
  const auto rank = static_cast<int64_t>(order->size());
  for (int64_t& axis : *order) axis = normalise_axis(axis, rank);
  if (!std::ranges::is_permutation(*order, identity_permutation(rank))) refuse_invalid("its order repeats an axis");
  return op.transpose(op.with_rank(op.input(0), rank), *order);
}

Outputs broadcast_to(OpContext& op) { return op.expand(op.input(0), op.with_rank(op.input(1), 1)); }

Outputs broadcast_args(OpContext& op) {
  Value* a = op.to_int64(op.with_rank(op.input(0), 1));
  Value* b = op.to_int64(op.with_rank(op.input(1), 1));
  Value* rank = op.max(op.shape(a), op.shape(b));
  const auto widened = [&](Value* sizes) {
    return op.concat({op.fill(op.sub(rank, op.shape(sizes)), op.integer(1)), sizes}, 0);
  };
  Value* first = widened(a);
  return op.where(op.equal(first, 1), widened(b), first);
}

Outputs tile(OpContext& op) {
  Value* repeats = op.with_rank(op.input(1), 1);
  const auto rank = known_axis_count(repeats);
  if (rank == 0) return op.input(0);
  return op.tile(rank ? op.with_rank(op.input(0), *rank) : op.input(0), repeats);
}

Outputs fill(OpContext& op) { return op.fill(as_index_vector(op, op.input(0)), as_scalar(op, op.input(1))); }
Outputs zeros_like(OpContext& op) { return op.fill(op.shape(op.input(0)), zero_of(op, op.input(0)->dtype())); }
Outputs ones_like(OpContext& op) { return op.fill(op.shape(op.input(0)), op.scalar(op.output_dtype(), 1)); }

// Without `init` any values will do.
Outputs empty(OpContext& op) {
  op.ignore({"init"});
  return op.fill(as_index_vector(op, op.input(0)), zero_of(op, op.output_dtype()));
}

bool is_whole(const Value* x) {
  const Node* cast = x->producer_if("Cast");
  const auto known = x->uniform_value();
  return !is_floating((cast ? cast->input(0) : x)->dtype()) || (known && *known == std::floor(*known));
}

Outputs range(OpContext& op) {
  Value* start = as_scalar(op, op.input(0));
  Value* limit = as_scalar(op, op.input(1));
  Value* step = as_scalar(op, op.input(2));
  // Newer versions of ONNX Runtime count the steps in doubles.
  if (start->dtype() == DType::i64 && !start->contents()) return op.add(op.range(0, op.sub(limit, start), step), start);
  const bool counts_from_zero = start->uniform_value() == 0 && step->uniform_value() == 1;
  if (counts_from_zero || (is_whole(start) && is_whole(limit) && is_whole(step)))
    return op.emit("Range", {start, limit, step});
  // ONNX Runtime counts the steps in doubles, and adds them up with their rounding errors; TensorFlow multiplies.
  Value* count = op.to_int64(op.emit("Ceil", {op.div(op.sub(limit, start), step)}));
  return op.add(op.mul(op.cast(op.range(0, count), step->dtype()), step), start);
}

// The last element is exactly `stop`, unless it is also the first.
Outputs lin_space(OpContext& op) {
  Value* start = as_scalar(op, op.input(0));
  Value* stop = as_scalar(op, op.input(1));
  Value* count = op.to_int64(as_scalar(op, op.input(2)));
  Value* last = op.max(op.sub(count, 1), 1);
  Value* places = op.range(0, count);
  Value* step = op.div(op.sub(stop, start), op.cast(last, start->dtype()));
  return op.where(op.equal(places, last), stop, op.add(op.mul(op.cast(places, start->dtype()), step), start));
}

// Not by OneHot, in which a negative index counts from the end; in TensorFlow it is off everywhere.
Outputs one_hot(OpContext& op) {
  auto [indices, depth, on, off] = op.inputs<4>();
  const int64_t axis = op.attr<int64_t>("axis");
  Value* spread = op.unsqueeze(is_unsigned(indices->dtype()) ? op.to_int64(indices) : indices, {axis});
  Value* classes = op.cast(op.range(0, op.to_int64(as_scalar(op, depth))), spread->dtype());
  if (axis != -1) {
    Value* later_axes = op.shape(op.shape(indices, axis));
    classes = op.reshape(classes, op.vector_of({op.shape(classes), op.fill(later_axes, op.integer(1))}));
  }
  Value* is_on = op.equal(spread, classes);
  const bool is_plain = on->dtype() != DType::string && on->uniform_value() == 1 && off->uniform_value() == 0;
  return is_plain ? op.cast(is_on, on->dtype()) : op.where(is_on, on, off);
}

}  // namespace

void add_shapes(Table& table) {
  table.add({"Shape", "ShapeN"}, shape);
  table.add("Size", size);
  table.add("Rank", rank);
  table.add("Reshape", reshape);
  table.add("Squeeze", squeeze);
  table.add("ExpandDims", expand_dims);
  table.add("Transpose", transpose);
  table.add("BroadcastTo", broadcast_to);
  table.add("BroadcastArgs", broadcast_args);
  table.add("Tile", tile);
  table.add("Fill", fill);
  table.add("ZerosLike", zeros_like);
  table.add("OnesLike", ones_like);
  table.add("Empty", empty);
  table.add("Range", range);
  table.add("LinSpace", lin_space);
  table.add("OneHot", one_hot);
}

}  // namespace pb2onnx::lower
