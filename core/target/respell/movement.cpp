// Ops that move data, mostly as Gathers.
#include <algorithm>

#include "target/respell/respellings.h"

namespace pb2onnx::respellings {
namespace {

constexpr int64_t kMostListedPositions = int64_t{1} << 20;

// The vector, with unit axes after it, so that it broadcasts along `axis` of a tensor of this rank.
Value* along(Value* vector, int64_t axis, int64_t rank, Builder& b) {
  Ints shape(rank, 1);
  shape[axis] = -1;
  return b.reshape(vector, shape);
}

}  // namespace

Values slice_by_gathers(const Node& node, Builder& b) {
  const auto axes = node.input(3) ? node.input(3)->ints() : std::nullopt;
  if (!axes || !node.input(4) || node.input(4)->uniform_value() == 1.0) return {};
  if (!node.input(1)->constant() || !node.input(2)->constant() || !node.input(4)->constant()) return {};
  Value* x = node.input(0);
  for (size_t i = 0; i < axes->size(); ++i) {
    const auto size = x->dim((*axes)[i]).fixed();
    if (!size) return {};
    const auto own = [&](size_t input) { return b.gather(node.input(input), Ints{static_cast<int64_t>(i)}); };
    Value* positions = b.emit("Slice", {b.range(0, *size), own(1), own(2), nullptr, own(4)});
    if (!positions->constant()) return {};
    x = b.gather(x, positions, (*axes)[i]);
  }
  return {x};
}

Values tile_by_gathers(const Node& node, Builder& b) {
  const auto repeats = node.input(1)->ints();
  if (!repeats) return {};
  Value* x = node.input(0);
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    if ((*repeats)[axis] == 1) continue;
    const auto size = x->dim(axis).fixed();
    if (!size || *size * (*repeats)[axis] > kMostListedPositions) return {};
    Ints positions(*size * (*repeats)[axis]);
    for (int64_t i = 0; i < std::ssize(positions); ++i) positions[i] = i % *size;
    x = b.gather(x, positions, axis);
  }
  return {x};
}

// For the modes reflect and edge.
Values pad_by_gathers(const Node& node, Builder& b) {
  const auto pads = node.input(1)->ints();
  const auto& mode = node.attributes.get<std::string>("mode");
  if (!pads || node.input(3) || mode == "wrap") return {};
  Value* x = node.input(0);
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    const int64_t front = (*pads)[axis];
    const int64_t back = (*pads)[axis + x->rank()];
    if (front == 0 && back == 0) continue;
    const auto size = x->dim(axis).fixed();
    if (!size || *size > kMostListedPositions || (mode == "reflect" && std::max(front, back) >= *size)) return {};
    const int64_t last = *size - 1;
    Ints positions;
    for (int64_t at = -front; at <= last + back; ++at) {
      positions.push_back(mode == "edge" ? std::clamp<int64_t>(at, 0, last) : last - std::abs(last - std::abs(at)));
    }
    x = b.gather(x, positions, axis);
  }
  return {x};
}

// For negative pads.
Values pad_after_cropping(const Node& node, Builder& b) {
  auto pads = node.input(1)->ints();
  if (!pads || node.input(3)) return {};
  Value* x = node.input(0);
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    int64_t& front = (*pads)[axis];
    int64_t& back = (*pads)[axis + x->rank()];
    if (front < 0 || back < 0) x = b.slice(x, std::max<int64_t>(-front, 0), back < 0 ? back : kToEnd, {axis});
    front = std::max<int64_t>(front, 0);
    back = std::max<int64_t>(back, 0);
  }
  return b.emit_like(node, {x, b.ints(*pads), node.input(2)});
}

// For a filling that is known only at run time.
Values pad_by_choice(const Node& node, Builder& b) {
  const auto with_zeros = [&](Value* x) { return b.emit_like(node, {x, node.input(1), nullptr, node.input(3)})[0]; };
  Value* inside = with_zeros(b.fill(b.shape(node.input(0)), b.scalar(DType::f32, 1)));
  return {b.where(b.greater(inside, 0), with_zeros(node.input(0)), node.input(2))};
}

Values unsqueeze_by_single_axes(const Node& node, Builder& b) {
  auto axes = node.input(1)->ints();
  if (!axes) return {};
  for (int64_t& axis : *axes) axis = normalise_axis(axis, node.output()->rank());
  std::ranges::sort(*axes);
  Value* x = node.input(0);
  for (const int64_t axis : *axes) x = b.unsqueeze(x, {axis});
  return {x};
}

// For Squeeze and Unsqueeze, where only the first size is unknown.
Values reshape_of_any_batch(const Node& node, Builder& b) {
  if (node.output()->rank() == 0) return {};
  auto shape = fixed_values(std::span(node.output()->dims()).subspan(1));
  if (!shape) return {};
  shape->insert(shape->begin(), -1);
  return {b.with_dims(b.reshape(node.input(0), *shape), node.output()->dims())};
}

// For an elementwise op. A runtime keeps no layout of images in a tensor with a further axis in front.
Values behind_a_unit_axis(const Node& node, Builder& b) {
  Values inputs = node.inputs();
  for (Value*& input : inputs) {
    if (input && !input->constant()) input = b.unsqueeze(input, {0});
  }
  Value* result = b.emit_like(node, inputs)[0];
  return {result->rank() > node.output()->rank() ? b.squeeze(result, {0}) : result};
}

// For a reduction over all axes.
Values reduce_as_one_row(const Node& node, Builder& b) {
  return {b.reshape(b.reduce(node.op, b.reshape(node.input(0), {1, -1}), {1}, true), Ints(node.output()->rank(), 1))};
}

// For a ScatterElements with more updates than its axis is long. No index points at the added rows.
Values scatter_into_longer(const Node& node, Builder& b) {
  Value* data = node.input(0);
  const int64_t axis = normalise_axis(node.attributes.get<int64_t>("axis", 0), data->rank());
  const auto length = data->dim(axis).fixed();
  const auto updates = node.input(1)->dim(axis).fixed();
  if (!length || !updates) return {};
  Ints pads(2 * data->rank(), 0);
  pads[data->rank() + axis] = *updates - *length;
  Value* places = b.where(b.less(node.input(1), 0), b.add(node.input(1), *length), node.input(1));
  return {b.slice(b.emit_like(node, {b.pad(data, pads), places, node.input(2)})[0], 0, *length, {axis})};
}

// For GatherND, at fixed sizes.
Values gather_from_flat(const Node& node, Builder& b) {
  Value* indices = node.input(1);
  const auto shape = node.input(0)->fixed_shape();
  const auto index_shape = indices->fixed_shape();
  const auto result_shape = node.output()->fixed_shape();
  if (!shape || !index_shape || !result_shape || index_shape->back() == 0) return {};
  const auto batch_rank = node.attributes.get<int64_t>("batch_dims", 0);
  const int64_t depth = index_shape->back();
  const int64_t batches = element_count(std::span(*shape).first(batch_rank));
  const Ints sizes(shape->begin() + batch_rank, shape->begin() + batch_rank + depth);
  Ints strides(depth, 1);
  for (int64_t i = depth - 1; i > 0; --i) strides[i - 1] = strides[i] * sizes[i];
  const int64_t rows = strides[0] * sizes[0];
  if (batches == 0 || rows == 0) return {};

  indices = b.reshape(indices, {batches, -1, depth});
  indices = b.where(b.less(indices, 0), b.add(indices, sizes), indices);
  Value* places = b.reduce("ReduceSum", b.mul(indices, strides), {2});
  places = b.add(places, b.unsqueeze(b.range(0, batches * rows, rows), {1}));
  return {b.reshape(b.gather(b.reshape(node.input(0), {batches * rows, -1}), places), *result_shape)};
}

// For ReverseSequence, whose two axes are the first two.
Values reverse_by_gather(const Node& node, Builder& b) {
  Value* x = node.input(0);
  const auto time_axis = node.attributes.get<int64_t>("time_axis", 0);
  const int64_t batch_axis = 1 - time_axis;
  Value* times = along(b.range(0, b.size_of(x, time_axis)), time_axis, 2, b);
  Value* batches = along(b.range(0, b.size_of(x, batch_axis)), batch_axis, 2, b);
  Value* lengths = along(node.input(1), batch_axis, 2, b);
  times = b.where(b.less(times, lengths), b.sub(b.sub(lengths, 1), times), times);
  Value* places = b.add(b.mul(time_axis == 0 ? times : batches, b.size_of(x, 1)), time_axis == 0 ? batches : times);
  return {b.gather(b.reshape(x, b.vector_of({b.mul(b.size_of(x, 0), b.size_of(x, 1)), b.shape(x, 2)})), places)};
}

Values one_hot_by_comparing(const Node& node, Builder& b) {
  const int64_t rank = node.output()->rank();
  const int64_t axis = normalise_axis(node.attributes.get<int64_t>("axis", -1), rank);
  Value* depth = b.reshape(b.to_int64(node.input(1)), Ints{});
  Value* indices = b.unsqueeze(b.to_int64(node.input(0)), {axis});
  indices = b.where(b.less(indices, 0), b.add(indices, depth), indices);
  Value* is_hot = b.equal(indices, along(b.range(0, depth), axis, rank, b));
  return {b.where(is_hot, b.gather(node.input(2), 1), b.gather(node.input(2), 0))};
}

// For TopK. Each element's key is the number of those that beat it, and then its place, so no two are equal.
Values top_of_distinct_keys(const Node& node, Builder& b) {
  constexpr int64_t kMostCompared = 1024;
  Value* x = node.input(0);
  const int64_t axis = normalise_axis(node.attributes.get<int64_t>("axis", -1), x->rank());
  // Integers are keys of the translators' own, which rely on the order.
  if (is_floating(x->dtype()) && !x->dim(axis).is_at_most(kMostCompared)) return {};
  const char* beats = node.attributes.get<int64_t>("largest", 1) != 0 ? "Greater" : "Less";
  Value* is_beaten = b.emit(beats, {b.unsqueeze(x, {axis}), b.unsqueeze(x, {axis + 1})});
  Value* count = b.cast(b.size_of(x, axis), DType::i32);
  Value* ranks = b.reduce("ReduceSum", b.cast(is_beaten, DType::i32), {axis + 1});
  Value* keys = b.add(b.mul(ranks, count), along(b.range(0, count), axis, x->rank(), b));
  Value* places = b.emit_multi("TopK", {keys, node.input(1)}, {{"axis", axis}, {"largest", 0}}, 2)[1];
  return {b.emit("GatherElements", {x, places}, {{"axis", axis}}), places};
}

Values compress_by_gather(const Node& node, Builder& b) {
  if (!b.target().has("NonZero")) return {};
  Value* x = node.attributes.has("axis") ? node.input(0) : b.flatten(node.input(0));
  return {b.gather(x, b.squeeze(b.emit("NonZero", {node.input(1)}), {0}), node.attributes.get<int64_t>("axis", 0))};
}

Values space_to_depth_by_transpose(const Node& node, Builder& b) {
  Value* x = node.input(0);
  const auto block = node.attributes.get<int64_t>("blocksize");
  Value* batch = b.size_of(x, 0);
  Value* channels = b.size_of(x, 1);
  Value* height = b.div(b.size_of(x, 2), block);
  Value* width = b.div(b.size_of(x, 3), block);
  Value* blocks =
      b.transpose(b.reshape(x, b.vector_of({batch, channels, height, block, width, block})), {0, 3, 5, 1, 2, 4});
  return {b.reshape(blocks, b.vector_of({batch, b.mul(channels, block * block), height, width}))};
}

}  // namespace pb2onnx::respellings
