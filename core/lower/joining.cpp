// Ops that join, split, pad and reorder tensors along their axes.
#include <algorithm>
#include <cstdint>
#include <string>

#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// All the parts have one rank, so any that knows it tells the others.
Values sharing_rank(Builder& build, Values parts) {
  const auto ranked = std::ranges::find_if(parts, &Value::has_rank);
  if (ranked == parts.end()) return parts;
  const int64_t rank = (*ranked)->rank();
  for (Value*& part : parts) part = build.with_rank(part, rank);
  return parts;
}

Value* concatenate(Builder& build, const Values& given, Value* axis) {
  Values parts = sharing_rank(build, given);
  Value* first = parts.at(0);
  if (parts.size() == 1) return first;
  if (const auto known = known_int(axis)) {
    erase_if(parts, [&](const Value* part) { return part->has_rank() && part->dim(*known) == 0; });
    return parts.empty() ? first : build.concat(parts, settle_axis(first, *known));
  }
  const AxisView view(build, first, axis);
  Values cubes{view.cube()};
  for (size_t i = 1; i < parts.size(); ++i) cubes.push_back(AxisView(build, parts[i], axis).cube());
  return view.restore(build.concat(cubes, 1));
}

Outputs concat(OpContext& op) { return concatenate(op, op.input_range(1, op.input_count() - 1), op.input(0)); }

Outputs concat_v2(OpContext& op) {
  const size_t count = op.input_count() - 1;
  return concatenate(op, op.input_range(0, count), op.input(count));
}

Outputs parallel_concat(OpContext& op) {
  op.ignore({"shape"});
  return concatenate(op, op.input_range(0, op.input_count()), op.integer(0));
}

Outputs pack(OpContext& op) {
  const Values parts = sharing_rank(op, op.input_range(0, op.input_count()));
  const int64_t axis = op.attr<int64_t>("axis");
  return op.stack(parts, parts.at(0)->has_rank() ? normalise_axis(axis, parts[0]->rank() + 1) : axis);
}

Outputs unpack(OpContext& op) {
  Value* x = op.input(0);
  const int64_t axis = settle_axis(x, op.attr<int64_t>("axis"));
  Values parts;
  for (size_t i = 0; i < op.output_count(); ++i) parts.push_back(op.wants(i) ? op.gather(x, i, axis) : nullptr);
  return parts;
}

template <typename Cut>
Values split_along(Builder& build, Value* x, Value* axis, const Cut& cut) {
  if (const auto known = known_int(axis)) return cut(x, settle_axis(x, *known));
  const AxisView view(build, x, axis);
  Values parts = cut(view.cube(), 1);
  for (Value*& part : parts) part = view.restore(part);
  return parts;
}

Outputs split(OpContext& op) {
  if (op.output_count() == 1) return op.input(1);
  const auto count = static_cast<int64_t>(op.output_count());
  return split_along(op, op.input(1), op.input(0),
                     [&](Value* x, int64_t axis) { return op.split_evenly(x, count, axis); });
}

// One size may be -1, for what the others leave.
Outputs split_v(OpContext& op) {
  if (op.output_count() == 1) return op.input(0);
  return split_along(op, op.input(0), op.input(2), [&](Value* x, int64_t axis) {
    Value* sizes = as_index_vector(op, op.input(1));
    if (!is_at_least(sizes, 0)) {
      Value* rest = op.sub(op.size_of(x, axis), op.add(op.reduce("ReduceSum", sizes, Ints{0}), 1));
      sizes = op.where(op.less(sizes, 0), rest, sizes);
    }
    if (const auto known = known_ints(sizes)) return op.split(x, *known, axis);
    return op.emit_multi("Split", {x, sizes}, {{"axis", axis}}, op.output_count());
  });
}

struct Padding {
  Value* data;
  Value* pads;  // every axis's front, then every axis's back
};

Padding padding_of(OpContext& op) {
  Value* pairs = op.to_int64(op.with_rank(op.input(1), 2));
  const auto rank = pairs->dim(0).fixed();
  return {rank ? op.with_rank(op.input(0), *rank) : op.input(0), op.flatten(op.transpose(pairs, {1, 0}))};
}

Outputs pad(OpContext& op) {
  const auto [x, pads] = padding_of(op);
  if (x->has_rank() && x->rank() == 0) return x;
  Value* filling = op.input_count() > 2 ? as_scalar(op, op.input(2)) : zero_of(op, x->dtype());
  if (x->dtype() != DType::string) return op.pad(x, pads, filling);
  // ONNX Runtime cannot pad strings, so this pads their places.
  Value* places = op.pad(op.reshape(op.range(0, op.element_count(x)), op.shape(x)), pads, -1);
  return op.gather(op.concat({op.flatten(x), op.flatten(filling)}, 0), places);
}

// A mirror that repeats the edge, which Pad lacks.
Value* pad_symmetrically(Builder& build, Value* x, Value* pads) {
  const int64_t rank = x->rank();
  for (int64_t axis = 0; axis < rank; ++axis) {
    Value* front = build.gather(pads, axis);
    Value* back = build.gather(pads, rank + axis);
    if (known_int(front) == 0 && known_int(back) == 0) continue;
    Value* size = build.size_of(x, axis);
    Value* places = build.range(build.neg(front), build.add(size, back));
    Value* past_end = build.sub(build.sub(build.mul(size, 2), 1), places);
    x = build.gather(x, build.min(build.max(places, build.sub(-1, places)), past_end), axis);
  }
  return x;
}

Outputs mirror_pad(OpContext& op) {
  const auto [x, pads] = padding_of(op);
  const bool reflects = op.attr<std::string>("mode") == "REFLECT";
  const auto known = known_ints(pads);
  const auto is_at_most = [&](int64_t bound) {
    return known && std::ranges::all_of(*known, [&](int64_t amount) { return amount <= bound; });
  };
  if (is_at_most(0)) return x;
  if (reflects || is_at_most(1)) return op.emit("Pad", {x, pads}, {{"mode", reflects ? "reflect" : "edge"}});
  if (!x->has_rank()) op.unsupported("the rank of its input is unknown", "Give the model's inputs their shapes.");
  return pad_symmetrically(op, x, pads);
}

Value* reversed(Builder& build, Value* x, Value* axes) {
  Value* result = nullptr;
  if (auto known = known_ints(axes)) {
    erase_if(*known, [&](int64_t axis) { return x->has_rank() && x->dim(axis).is_at_most(1); });
    if (known->empty()) return x;
    for (int64_t& axis : *known) axis = settle_axis(x, axis);
    const size_t count = known->size();
    result = build.slice(x, Ints(count, -1), Ints(count, kToStart), *known, Ints(count, -1));
  } else {
    Value* back = build.fill(build.shape(axes), build.integer(-1));
    result = build.emit("Slice", {x, back, build.fill(build.shape(axes), build.integer(kToStart)), axes, back});
  }
  return x->has_rank() ? build.with_dims(result, x->dims()) : result;
}

Outputs reverse_v2(OpContext& op) { return reversed(op, op.input(0), as_index_vector(op, op.input(1))); }

// The first Reverse has a flag for each axis.
Outputs reverse(OpContext& op) {
  const auto flags = op.input(1)->ints();
  if (!flags) return reversed(op, op.input(0), op.flatten(op.emit("NonZero", {op.with_rank(op.input(1), 1)})));
  Ints axes;
  for (size_t axis = 0; axis < flags->size(); ++axis) {
    if ((*flags)[axis] != 0) axes.push_back(static_cast<int64_t>(axis));
  }
  return reversed(op, op.input(0), op.ints(axes));
}

// ONNX's op wants the batch and the time as the first two axes.
Outputs reverse_sequence(OpContext& op) {
  Value* x = op.input(0);
  Value* lengths = op.to_int64(op.with_rank(op.input(1), 1));
  const int64_t batch = settle_axis(x, op.attr<int64_t>("batch_dim"));
  const int64_t time = settle_axis(x, op.attr<int64_t>("seq_dim"));
  if (batch == time || std::min(batch, time) < 0) refuse_invalid("its batch and sequence axes are not two axes");
  // ONNX Runtime zeroes a sequence of length 0. One of length 1 stays as it is, as that should.
  lengths = op.max(lengths, op.min(op.size_of(x, time), 1));
  const int64_t last = std::max(batch, time);
  if (last == 1) return op.emit("ReverseSequence", {x, lengths}, {{"batch_axis", batch}, {"time_axis", time}});
  if (!x->has_rank()) op.unsupported("the rank of its input is unknown", "Give the model's inputs their shapes.");
  Ints order = identity_permutation(x->rank());
  erase_if(order, [&](int64_t axis) { return axis == batch || axis == time; });
  order.insert(order.begin(), {batch, time});
  Value* moved = op.emit("ReverseSequence", {op.transpose(x, order), lengths}, {{"batch_axis", 0}, {"time_axis", 1}});
  return op.transpose(moved, inverse(order));
}

Value* rolled(Builder& build, Value* x, Value* shift, int64_t axis) {
  Value* size = build.size_of(x, axis);
  return build.gather(x, build.mod(build.sub(build.range(0, size), shift), build.max(size, 1)), axis);
}

Outputs roll(OpContext& op) {
  Value* x = op.input(0);
  Value* shifts = as_index_vector(op, op.input(1));
  Value* axes = as_index_vector(op, op.input(2));
  const auto count = known_axis_count(known_length(axes) ? axes : shifts);
  if (!count) op.unsupported("the number of its axes is known only at run time");
  for (int64_t i = 0; i < *count; ++i) {
    Value* axis = op.gather(axes, i);
    if (const auto known = known_int(axis)) {
      x = rolled(op, x, op.gather(shifts, i), settle_axis(x, *known));
    } else {
      x = op.reshape(rolled(op, AxisView(op, x, axis).cube(), op.gather(shifts, i), 1), op.shape(x));
    }
  }
  return x;
}

}  // namespace

void add_joining(Table& table) {
  table.add("Concat", concat);
  table.add("ConcatV2", concat_v2);
  table.add("ParallelConcat", parallel_concat);
  table.add("Pack", pack);
  table.add("Unpack", unpack);
  table.add("Split", split, "ONNX Runtime fails on an axis that turns out empty at run time.");
  table.add("SplitV", split_v);
  table.add({"Pad", "PadV2"}, pad);
  table.add("MirrorPad", mirror_pad, "`SYMMETRIC` needs a known rank.");
  table.add("Reverse", reverse);
  table.add("ReverseV2", reverse_v2);
  table.add("ReverseSequence", reverse_sequence, "Axes past the first two need a known rank.");
  table.add("Roll", roll, "The number of axes must be known.");
}

}  // namespace pb2onnx::lower
