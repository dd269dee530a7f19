// Slice and StridedSlice.
#include "lower/slicing.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// What sizes alone tell of one element of an integer vector.
std::optional<Dim> element_of(const Value* vector, int64_t index) {
  const auto contents = vector->contents();
  return contents ? std::optional(contents->at(index)) : std::nullopt;
}

Value* pick(Builder& build, Value* vector, const Ints& places) {
  const bool is_all = known_length(vector) == std::ssize(places) && is_identity(places);
  return is_all ? vector : build.gather(vector, places);
}

// `values`, but `others` where the flag is set.
Value* overridden(Builder& build, Value* values, const Ints& flags, Value* others) {
  const auto set = std::ranges::count(flags, 1);
  if (set == 0) return values;
  if (set == std::ssize(flags)) return others;
  return build.where(build.constant(Tensor::from_ints(DType::boolean, {std::ssize(flags)}, flags)), others, values);
}

// A size of -1 takes the rest of its axis.
Outputs slice(OpContext& op) {
  Value* x = op.input(0);
  Value* begin = as_index_vector(op, op.input(1));
  Value* size = as_index_vector(op, op.input(2));
  auto rank = known_axis_count(known_length(size) ? size : begin);
  if (x->has_rank()) rank = x->rank();
  if (!rank) return op.emit("Slice", {x, begin, op.where(op.less(size, 0), kToEnd, op.add(begin, size))});

  x = op.with_rank(x, *rank);
  Ints axes;
  Ints takes_rest;
  bool signs_are_known = true;
  Dims dims = x->dims();
  for (int64_t axis = 0; axis < *rank; ++axis) {
    const auto start = element_of(begin, axis);
    const auto length = element_of(size, axis);
    if (start == Dim(0) && (length == Dim(-1) || length == x->dim(axis))) continue;
    axes.push_back(axis);
    takes_rest.push_back(length == Dim(-1) ? 1 : 0);
    const bool is_count = length && length->is_at_least(0);
    signs_are_known = signs_are_known && (is_count || length == Dim(-1));
    // TensorFlow fails where a slice does not fit, so nothing is clamped.
    if (is_count) {
      dims[axis] = *length;
    } else {
      dims[axis] = start && length == Dim(-1) ? x->dim(axis) - *start : op.symbols().fresh_size();
    }
  }
  if (axes.empty()) return x;
  Value* starts = pick(op, begin, axes);
  Value* lengths = pick(op, size, axes);
  Value* ends = signs_are_known
                    ? overridden(op, op.add(starts, lengths), takes_rest, op.ints(Ints(axes.size(), kToEnd)))
                    : op.where(op.less(lengths, 0), kToEnd, op.add(starts, lengths));
  return op.with_dims(op.slice(x, starts, ends, axes), dims);
}

// One of the entries between the commas of x[a:b, i, ..., None], and the axis of x that it applies to. Where the rank
// is unknown, axes after the ellipsis count from the end.
struct Entry {
  int64_t place;
  int64_t axis;
};

struct Subscript {
  std::vector<Entry> ranges;
  std::vector<Entry> indices;
  Ints new_axes;  // of the result
};

bool has_bit(int64_t mask, int64_t place) { return place < 63 && ((mask >> place) & 1) != 0; }

Subscript read_subscript(OpContext& op, const Value* x, int64_t count) {
  const int64_t ellipsis_mask = op.attr<int64_t>("ellipsis_mask");
  const int64_t new_axis_mask = op.attr<int64_t>("new_axis_mask");
  const int64_t shrink_mask = op.attr<int64_t>("shrink_axis_mask");
  if (std::popcount(static_cast<uint64_t>(ellipsis_mask)) > 1) refuse_invalid("it has more than one ellipsis");
  const auto is_new = [&](int64_t place) { return has_bit(new_axis_mask, place); };
  const auto is_index = [&](int64_t place) { return !is_new(place) && has_bit(shrink_mask, place); };

  Subscript subscript;
  int64_t axis = 0;
  int64_t result_axis = 0;
  for (int64_t place = 0; place < count; ++place) {
    if (has_bit(ellipsis_mask, place)) {
      axis = result_axis = 0;
      for (int64_t later = place + 1; later < count; ++later) {
        axis -= is_new(later) ? 0 : 1;
        result_axis -= is_index(later) ? 0 : 1;
      }
    } else if (is_new(place)) {
      subscript.new_axes.push_back(result_axis++);
    } else if (is_index(place)) {
      subscript.indices.push_back({place, settle_axis(x, axis++)});
    } else {
      subscript.ranges.push_back({place, settle_axis(x, axis++)});
      ++result_axis;
    }
  }
  return subscript;
}

// Going backwards from before the first element, TensorFlow takes nothing; ONNX would start at that element.
bool may_start_before_front(const Value* x, int64_t axis, const std::optional<Dim>& start) {
  if (!start) return true;
  return !start->is_at_least(-1) && !(x->has_rank() && (*start + x->dim(axis)).is_at_least(0));
}

Value* take_ranges(OpContext& op, Value* x, const std::vector<Entry>& ranges) {
  Value* begin = as_index_vector(op, op.input(1));
  Value* end = as_index_vector(op, op.input(2));
  Value* strides = as_index_vector(op, op.input(3));
  const int64_t begin_mask = op.attr<int64_t>("begin_mask");
  const int64_t end_mask = op.attr<int64_t>("end_mask");
  Ints places;
  Ints axes;
  Ints open_starts;
  Ints open_ends;
  bool needs_guard = false;
  for (const auto [place, axis] : ranges) {
    const auto start = element_of(begin, place);
    const auto stride = element_of(strides, place);
    const bool opens_start = has_bit(begin_mask, place);
    const bool opens_end = has_bit(end_mask, place);
    if (stride == Dim(0)) refuse_invalid("one of its strides is 0");
    if (x->has_rank() && x->dim(axis) == 0) continue;
    if (stride == Dim(1) && opens_end && (opens_start || start == Dim(0))) continue;
    places.push_back(place);
    axes.push_back(axis);
    open_starts.push_back(opens_start ? 1 : 0);
    open_ends.push_back(opens_end ? 1 : 0);
    const bool goes_forward = stride && stride->is_at_least(0);
    needs_guard = needs_guard || (!goes_forward && !opens_start && may_start_before_front(x, axis, start));
  }
  if (axes.empty()) return x;

  Value* steps = pick(op, strides, places);
  Value* backwards = op.less(steps, 0);
  Value* starts = overridden(op, pick(op, begin, places), open_starts, op.where(backwards, -1, 0));
  Value* ends = overridden(op, pick(op, end, places), open_ends, op.where(backwards, kToStart, kToEnd));
  // ONNX Runtime takes the highest int32 for an open end, even going backwards.
  if (ends->constant()) ends = op.where(backwards, op.min(ends, std::numeric_limits<int32_t>::max() - 1), ends);
  if (needs_guard) {
    Value* is_before_front = op.less(op.add(starts, op.gather(op.shape(x), axes)), 0);
    ends = op.where(op.logical_and(backwards, is_before_front), 0, ends);
  }
  const auto known_steps = known_ints(steps);
  if (!known_steps) return op.emit("Slice", {x, starts, ends, op.ints(axes), steps});
  const bool are_ones = std::ranges::count(*known_steps, 1) == std::ssize(axes);
  return op.slice(x, starts, ends, axes, are_ones ? Ints{} : *known_steps);
}

Value* take_indices(OpContext& op, Value* x, const std::vector<Entry>& indices) {
  Value* begin = as_index_vector(op, op.input(1));
  int64_t removed = 0;
  for (const auto [place, axis] : indices)
    x = op.gather(x, op.gather(begin, place), axis < 0 ? axis : axis - removed++);
  return x;
}

Outputs strided_slice(OpContext& op) { return strided_slice_of(op, op.input(0)); }
Outputs strided_slice_update(OpContext& op) { return with_strided_slice(op, op.input(0), op.input(4)); }

}  // namespace

Value* strided_slice_of(OpContext& op, Value* x) {
  std::optional<int64_t> count;
  for (size_t input = 1; input <= 3 && !count; ++input) count = known_axis_count(op.input(input));
  if (!count) op.unsupported("the number of its indices is known only at run time");
  const Subscript subscript = read_subscript(op, x, *count);
  Value* taken = take_indices(op, take_ranges(op, x, subscript.ranges), subscript.indices);
  Ints new_axes = subscript.new_axes;
  if (taken->has_rank()) {
    for (int64_t& axis : new_axes) axis = normalise_axis(axis, taken->rank() + std::ssize(new_axes));
  }
  return op.unsqueeze(taken, new_axes);
}

Value* with_strided_slice(OpContext& op, Value* x, Value* update) {
  Value* places = strided_slice_of(op, op.reshape(op.range(0, op.element_count(x)), op.shape(x)));
  Value* updates = op.flatten(op.expand(update, op.shape(places)));
  return op.reshape(op.emit("ScatterElements", {op.flatten(x), op.flatten(places), updates}), op.shape(x));
}

void add_slicing(Table& table) {
  constexpr auto kCountedIndices = "The number of indices must be known.";
  table.add("Slice", slice);
  table.add("StridedSlice", strided_slice, kCountedIndices);
  table.add("TensorStridedSliceUpdate", strided_slice_update, kCountedIndices);
}

}  // namespace pb2onnx::lower
