// The builder's shorthands for sizes and for moving data.
#include <algorithm>

#include "api/problem.h"
#include "ir/build/builder.h"

namespace pb2onnx {

Value* Builder::index_operand(const Operand& operand) { return to_int64(resolve(operand, DType::i64)); }

Value* Builder::index_vector(const Operand& operand) {
  Value* x = index_operand(operand);
  if (!x->has_rank() || x->rank() > 1) return flatten(x);
  return x->rank() == 0 ? unsqueeze(x, {0}) : x;
}

Value* Builder::shape(Value* x) { return emit("Shape", {x}); }

Value* Builder::shape(Value* x, int64_t start, int64_t end) {
  Attributes attributes;
  if (start != 0) attributes.set("start", start);
  if (end < (x->has_rank() ? x->rank() : kToEnd)) attributes.set("end", end);
  return emit("Shape", {x}, std::move(attributes));
}

Value* Builder::size_of(Value* x, int64_t axis) {
  Value* size = gather(shape(x), x->has_rank() ? normalise_axis(axis, x->rank()) : axis);
  if (!size->constant() && !size->known_contents) size->known_contents = Dims{symbols().fresh_size()};
  return size;
}

Value* Builder::element_count(Value* x) { return emit("Size", {x}); }
Value* Builder::rank_of(Value* x) { return element_count(shape(x)); }

Value* Builder::vector_of(const std::vector<Operand>& parts) {
  Values vectors;
  for (const Operand& part : parts) vectors.push_back(index_vector(part));
  return vectors.empty() ? ints({}) : concat(vectors, 0);
}

Value* Builder::reshape(Value* x, const Operand& shape) {
  Value* target = index_operand(shape);
  target = target->has_rank() ? index_vector(target) : with_rank(target, 1);
  const auto sizes = target->contents();
  if (sizes && sizes == x->type.shape) return x;
  if (sizes == Dims{-1} && x->has_rank() && x->rank() == 1) return x;
  const auto may_be_zero = [](Dim size) { return size != -1 && !size.is_at_least(1); };
  if (sizes && std::ranges::none_of(*sizes, may_be_zero)) return emit("Reshape", {x, target});
  return emit("Reshape", {x, target}, {{"allowzero", 1}});
}

Value* Builder::transpose(Value* x, const Ints& permutation) {
  x = with_rank(x, std::ssize(permutation));
  if (is_identity(permutation)) return x;
  return emit("Transpose", {x}, {{"perm", permutation}});
}

Value* Builder::unsqueeze(Value* x, const Ints& axes) {
  if (axes.empty()) return x;
  return emit("Unsqueeze", {x, ints(axes)});
}

Value* Builder::squeeze(Value* x, const Ints& axes) { return axes.empty() ? x : emit("Squeeze", {x, ints(axes)}); }

Value* Builder::expand(Value* x, const Operand& shape) {
  Value* target = index_vector(shape);
  if (x->has_rank() && target->contents() == x->dims()) return x;
  return emit("Expand", {x, target});
}

Value* Builder::tile(Value* x, const Operand& repeats) {
  Value* counts = index_vector(repeats);
  return counts->uniform_value() == 1.0 || counts->dim(0) == 0 ? x : emit("Tile", {x, counts});
}

Value* Builder::concat(const Values& parts, int64_t axis) {
  if (parts.empty()) refuse_invalid("Concat has no inputs.");
  Values kept;
  for (Value* part : parts) {
    if (!part->has_rank() || part->dim(axis) != 0) kept.push_back(part);
  }
  if (kept.size() < 2) return kept.empty() ? parts[0] : kept[0];
  return emit("Concat", kept, {{"axis", axis}});
}

Value* Builder::stack(const Values& parts, int64_t axis) {
  Values rows;
  for (Value* part : parts) rows.push_back(unsqueeze(part, {axis}));
  return concat(rows, axis);
}

Values Builder::split(Value* x, const Ints& sizes, int64_t axis) {
  if (sizes.size() < 2) return Values(sizes.size(), x);
  return emit_multi("Split", {x, ints(sizes)}, {{"axis", axis}}, sizes.size());
}

Values Builder::split_evenly(Value* x, int64_t count, int64_t axis) {
  if (count < 2) return Values(static_cast<size_t>(std::max<int64_t>(count, 0)), x);
  if (x->has_rank() && x->dim(axis).is_fixed()) {
    return split(x, Ints(static_cast<size_t>(count), x->dim(axis).value() / count), axis);
  }
  return emit_multi("Split", {x}, {{"axis", axis}, {"num_outputs", count}}, static_cast<size_t>(count));
}

Value* Builder::slice(Value* x, const Operand& starts, const Operand& ends, const Ints& axes, const Ints& steps) {
  if (axes.empty()) return x;
  const bool has_steps = std::ranges::any_of(steps, [](int64_t step) { return step != 1; });
  return emit("Slice", {x, index_vector(starts), index_vector(ends), ints(axes), has_steps ? ints(steps) : nullptr});
}

Value* Builder::gather(Value* x, const Operand& indices, int64_t axis) {
  Value* positions = resolve(indices, DType::i64);
  // Gather takes int32 as it is.
  if (positions->dtype() != DType::i32 || positions->contents()) positions = to_int64(positions);
  return emit("Gather", {x, positions}, {{"axis", axis}});
}

Value* Builder::pad(Value* x, const Operand& pads, const Operand& fill) {
  Value* counts = index_vector(pads);
  if (counts->dim(0).is_fixed()) x = with_rank(x, counts->dim(0).value() / 2);
  if (counts->uniform_value() == 0.0 || counts->dim(0) == 0) return x;
  Value* filling = x->dtype() == DType::string && !fill.value_ ? nullptr : resolve(fill, x->dtype());
  return emit("Pad", {x, counts, filling && filling->uniform_value() == 0.0 ? nullptr : filling});
}

Value* Builder::fill(const Operand& shape, Value* scalar) {
  if (!scalar->constant() || scalar->dtype() == DType::string) return expand(scalar, shape);
  return emit("ConstantOfShape", {index_vector(shape)}, {{"value", scalar->constant()->reshaped({1})}});
}

Value* Builder::range(const Operand& start, const Operand& limit, const Operand& step) {
  DType dtype = DType::i64;
  for (const Operand* operand : {&start, &limit, &step}) {
    if (operand->value_) dtype = operand->value_->dtype();
  }
  return emit("Range", {resolve(start, dtype), resolve(limit, dtype), resolve(step, dtype)});
}

Value* Builder::reduce(std::string_view op, Value* x, const Operand& axes, bool keep_dims) {
  Value* list = index_vector(axes);
  if (list->dim(0) == 0) return x;
  // ONNX Runtime overlooks the negative axes of an empty tensor.
  if (auto known = list->ints(); known && x->has_rank()) {
    for (int64_t& axis : *known) axis = normalise_axis(axis, x->rank());
    list = ints(*known);
  }
  Attributes attributes{{"keepdims", keep_dims}};
  if (!list->dim(0).is_fixed()) attributes.set("noop_with_empty_axes", 1);
  return emit(op, {x, list}, std::move(attributes));
}

Value* Builder::reduce_all(std::string_view op, Value* x) { return emit(op, {x}, {{"keepdims", 0}}); }

}  // namespace pb2onnx
