#include <algorithm>

#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {
namespace {

Signal size_of_one(Signal x) {
  Signal size = x.integer(1);
  for (int64_t axis = 1; axis < x.rank(); ++axis) size = size * x.length(axis);
  return size;
}

Signals flatten(Call& call) {
  const Signal x = call.is_channels_first() && call.input().rank() > 2 ? call.input().move_axis(1, -1) : call.input();
  const Signal size = size_of_one(x);
  const Signal y = x.reshape({x.length(0), size});
  return {y.size(1) != kUnknown ? y : x.reshape({x.length(0), x.integer(-1)})};
}

Signals reshape(Call& call) {
  const Signal x = call.input();
  Signals sizes{x.length(0)};
  for (const int64_t size : call["target_shape"].shape()) sizes.push_back(x.integer(size));
  const Signal y = x.reshape(sizes);
  Ints shape = y.shape();
  int64_t total = 1;
  int64_t named = 1;
  for (int64_t axis = 1; axis < x.rank(); ++axis) total = size_product(total, x.size(axis));
  for (int64_t axis = 1; axis < y.rank(); ++axis)
    named = y.size(axis) == kUnknown ? named : size_product(named, y.size(axis));
  if (total != kUnknown && named > 0) std::replace(shape.begin() + 1, shape.end(), kUnknown, total / named);
  return {y.with_shape(shape)};
}

Signals permute(Call& call) {
  Ints order = call["dims"].ints();
  order.insert(order.begin(), 0);
  return {call.input().transpose(order)};
}

Signals repeat_vector(Call& call) {
  const Signal x = call.input();
  x.require_rank(2);
  const int64_t times = call["n"].positive();
  return {x.expand(1).op("Tile", {x.ints({1, times, 1})}, {x.size(0), times, x.size(1)})};
}

// One number for all sides; or for each axis a number or a pair. A 1-D layer's list is its one pair.
Ints border_pairs(const Call& call, const Config& given) {
  call.input().require_rank(call.entry.rank + 2);
  Ints pairs(call.is_channels_first() ? 2 : 0, 0);
  for (size_t i = 0; i < static_cast<size_t>(call.entry.rank); ++i) {
    const Config& pair = given.is_list() && (call.entry.rank > 1 || given.items.size() == 1) ? given.at(i) : given;
    for (const size_t side : {0, 1}) pairs.push_back((pair.is_list() ? pair.at(side) : pair).integer());
  }
  if (std::ranges::min(pairs) < 0) given.refuse_value();
  return pairs;
}

Signals zero_padding(Call& call) { return {pad(call.input(), border_pairs(call, call["padding"]))}; }

Signals cropping(Call& call) {
  const Signal x = call.input();
  const Ints pairs = border_pairs(call, call["cropping"]);
  Ints shape = x.shape();
  Ints firsts{0};
  Ints ends{0};
  int64_t open_ends = 1;
  for (size_t i = 0; 2 * i < pairs.size(); ++i) {
    firsts.push_back(pairs[2 * i]);
    ends.push_back(-pairs[(2 * i) + 1]);
    if (ends.back() == 0) open_ends |= int64_t{2} << i;
    if (shape[i + 1] != kUnknown) shape[i + 1] += ends.back() - firsts.back();
  }
  return {x.op("StridedSlice", {x.ints(firsts), x.ints(ends), x.ints(Ints(ends.size(), 1))}, shape,
               {{"end_mask", open_ends}})};
}

Signals up_sampling(Call& call) {
  const Ints factors = call["size"].per_axis(call.entry.rank);
  Signal x = to_channels_last(call, call.input());
  x.require_rank(call.entry.rank + 2);
  if (call.entry.rank != 2) {
    for (size_t i = 0; i < factors.size(); ++i) x = x.repeat(static_cast<int64_t>(i) + 1, factors[i]);
    return {from_channels_last(call, x)};
  }
  const std::string_view method = call["interpolation"].text("nearest");
  const Signal height = x.length(1) * x.integer(factors[0]);
  const Signal width = x.length(2) * x.integer(factors[1]);
  Signal y = resize(x, height, width, method);
  // A model that was trained in TensorFlow.js has its corners where TensorFlow 1 had them.
  if (call.network.dialect.is_tfjs && method == "bilinear")
    y = x.op("ResizeBilinear", {stack({height, width})}, y.shape());
  return {from_channels_last(call, y)};
}

constexpr Entry kLayers[] = {
    {"Flatten", flatten},
    {"Reshape", reshape},
    {"Permute", permute},
    {"RepeatVector", repeat_vector},
    {"ZeroPadding1D", zero_padding, kPlain, 1},
    {"ZeroPadding2D", zero_padding, kPlain, 2},
    {"ZeroPadding3D", zero_padding, kPlain, 3},
    {"Cropping1D", cropping, kPlain, 1},
    {"Cropping2D", cropping, kPlain, 2},
    {"Cropping3D", cropping, kPlain, 3},
    {"UpSampling1D", up_sampling, kPlain, 1},
    {"UpSampling2D", up_sampling, kPlain, 2},
    {"UpSampling3D", up_sampling, kPlain, 3},
};

}  // namespace

Entries reshaping_layers() { return kLayers; }

Signal pad(Signal x, const Ints& pairs) {
  Ints all(2 * x.shape().size(), 0);
  Ints shape = x.shape();
  for (size_t i = 0; i < pairs.size(); ++i) {
    const int64_t axis = x.axis(static_cast<int64_t>(i / 2) + 1);
    all[i + 2] = pairs[i];
    shape[axis] = size_sum(shape[axis], pairs[i]);
  }
  return x.op("Pad", {x.canvas().constant(Tensor::from_ints(DType::i32, {x.rank(), 2}, all))}, shape);
}

}  // namespace pb2onnx::keras
