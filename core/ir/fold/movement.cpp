// Folds the ops that only move elements.
#include <algorithm>
#include <unordered_map>

#include "ir/build/builder.h"
#include "ir/fold/fold.h"
#include "ir/fold/views.h"
#include "ir/infer/slicing.h"

namespace pb2onnx {
namespace {

constexpr int64_t kMostGatheredElements = int64_t{1} << 22;

Tensors reshape(const FoldCall& call) { return {call.input(0).reshaped(call.shape())}; }
Tensors expand(const FoldCall& call) { return {broadcast_to(call.input(0), call.shape())}; }

Tensors constant_of_shape(const FoldCall& call) {
  return {Tensor::repeating_last(call.attributes.get("value", Tensor::scalar(DType::f32, 0)), call.shape())};
}

Tensors transpose(const FoldCall& call) {
  Ints strides = row_major_strides(call.input(0).shape());
  const Attribute* permutation = call.attributes.find("perm");
  strides = permutation ? permuted(strides, permutation->as<Ints>()) : Ints(strides.rbegin(), strides.rend());
  return {strided(call.input(0), call.shape(), strides)};
}

Tensors slice(const FoldCall& call) {
  const Tensor& x = call.input(0);
  const Ints starts = call.input(1).to_ints();
  const Ints axes = call.optional(3) ? call.input(3).to_ints() : identity_permutation(std::ssize(starts));
  const Ints steps = call.optional(4) ? call.input(4).to_ints() : Ints(starts.size(), 1);
  const Ints shape = call.shape();
  Ints strides = row_major_strides(x.shape());
  int64_t first = 0;
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t axis = normalise_axis(axes[i], x.rank());
    first += strides[axis] * slice_start(x.shape()[axis], starts[i], steps[i]).value_or(0).value();
    if (shape[axis] > 1) strides[axis] *= steps[i];
  }
  return {strided(x, shape, strides, first)};
}

Tensors split(const FoldCall& call) {
  const int64_t axis = normalise_axis(call.attributes.get<int64_t>("axis", 0), call.input(0).rank());
  Tensors parts;
  int64_t first = 0;
  for (size_t i = 0; i < call.types.size(); ++i) {
    parts.push_back(sliced(call.input(0), axis, first, call.shape(i)[axis]));
    first += parts.back().shape()[axis];
  }
  return parts;
}

Tensors tile(const FoldCall& call) {
  const Tensor& x = call.input(0);
  const Ints repeats = call.input(1).to_ints();
  const Ints own_strides = row_major_strides(x.shape());
  Ints shape;
  Ints strides;
  for (size_t i = 0; i < repeats.size(); ++i) {
    shape.insert(shape.end(), {repeats[i], x.shape()[i]});
    strides.insert(strides.end(), {0, own_strides[i]});
  }
  return {strided(x, shape, strides).reshaped(call.shape())};
}

Tensors concat(const FoldCall& call) {
  Tensors parts;
  for (size_t i = 0; i < call.inputs.size(); ++i) parts.push_back(call.input(i));
  return {concatenated(parts, normalise_axis(call.attributes.get<int64_t>("axis"), parts[0].rank()))};
}

Tensors gather(const FoldCall& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = normalise_axis(call.attributes.get<int64_t>("axis", 0), x.rank());
  if (call.input(1).size() > (1 << 16) || element_count(call.shape()) == 0) return {};
  const Tensor source = call.input(1).size() > 16 && x.size() <= kMostGatheredElements ? x.loaded() : x;
  const int64_t size = x.shape()[axis];
  const Ints indices = call.input(1).to_ints();
  Tensors runs;
  for (size_t i = 0, end = 0; i < indices.size(); i = end) {
    for (end = i + 1; end < indices.size() && indices[end] > 0 && indices[end] - 1 == indices[end - 1];) ++end;
    // The runtime reports an index out of range, if the node is ever run.
    if (indices[i] < -size || indices[end - 1] >= size) return {};
    runs.push_back(sliced(source, axis, normalise_axis(indices[i], size), static_cast<int64_t>(end - i)));
  }
  return {(runs.size() == 1 ? runs[0] : concatenated(runs, axis)).reshaped(call.shape())};
}

Tensors pad(const FoldCall& call) {
  const Ints pads = call.input(1).to_ints();
  if (call.attributes.get<std::string>("mode", "constant") != "constant" || call.optional(3)) return {};
  if (std::ranges::any_of(pads, [](int64_t count) { return count < 0; })) return {};
  Tensor result = call.input(0);
  const Tensor fill = call.optional(2) ? call.input(2) : Tensor::scalar(result.dtype(), 0);
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    const auto border = [&](int64_t count) {
      Ints shape = result.shape();
      shape[axis] = count;
      return Tensor::repeating_last(fill, shape);
    };
    const int64_t back = pads[axis + result.rank()];
    if (pads[axis] + back > 0) result = concatenated({border(pads[axis]), result, border(back)}, axis);
  }
  return {result};
}

struct Mover {
  Tensors (*fold)(const FoldCall& call);
  bool only_moves = true;  // makes no element of its own
};

const Mover* find_mover(std::string_view op) {
  static const std::unordered_map<std::string_view, Mover> movers = {
      {"Identity", {reshape}}, {"Reshape", {reshape}},
      {"Squeeze", {reshape}},  {"Unsqueeze", {reshape}},
      {"Flatten", {reshape}},  {"Transpose", {transpose}},
      {"Slice", {slice}},      {"Split", {split}},
      {"Expand", {expand}},    {"Tile", {tile}},
      {"Concat", {concat}},    {"Gather", {gather}},
      {"Pad", {pad, false}},   {"ConstantOfShape", {constant_of_shape, false}},
  };
  const auto found = movers.find(op);
  return found == movers.end() ? nullptr : &found->second;
}

}  // namespace

size_t moved_input_count(std::string_view op, size_t input_count) {
  const Mover* mover = find_mover(op);
  if (!mover || !mover->only_moves) return 0;
  return op == "Concat" ? input_count : 1;
}

Tensors fold_movement(const FoldCall& call) {
  const Mover* mover = find_mover(call.op);
  return mover ? mover->fold(call) : Tensors{};
}

}  // namespace pb2onnx
