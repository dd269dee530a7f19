// Convolutions, pools and resizing.
#include <algorithm>
#include <cmath>

#include "ir/build/window_forms.h"
#include "target/cases.h"
#include "target/respell/respellings.h"

namespace pb2onnx::respellings {
namespace {

// Where in the input a pixel of the output lies, as ONNX defines it.
double source_of(int64_t pixel, int64_t from, int64_t to, std::string_view grid) {
  const auto ratio = [](int64_t above, int64_t below) {
    return static_cast<double>(above) / static_cast<double>(below);
  };
  if (grid == "asymmetric") return ratio(pixel * from, to);
  if (grid == "align_corners") return to == 1 ? 0 : ratio(pixel * (from - 1), to - 1);
  return ratio((((2 * pixel) + 1) * from) - to, 2 * to);
}

double nearest_to(double place, std::string_view rounding) {
  if (rounding == "floor") return std::floor(place);
  if (rounding == "ceil") return std::ceil(place);
  return rounding == "round_prefer_ceil" ? std::floor(place + 0.5) : std::ceil(place - 0.5);
}

}  // namespace

Values padded_apart(const Node& node, Builder& b) {
  if (cases::gives_indices(node) || node.attributes.get<int64_t>("ceil_mode", 0) != 0) return {};
  const Window window = cases::window_in(node);
  if (!fixed_values(window.kernel)) return {};
  const auto on_padded = [&](Value* x) {
    Values inputs = node.inputs();
    inputs[0] =
        pad_for_window(b, x, window, 2, node.op == "MaxPool" ? least_value(b, x->dtype()) : b.scalar(x->dtype(), 0));
    return b.emit(node.op, inputs,
                  Attributes(node.attributes).erase("pads").erase("auto_pad").erase("count_include_pad"));
  };
  Value* x = node.input(0);
  Value* result = on_padded(x);
  if (node.op != "AveragePool" || node.attributes.get<int64_t>("count_include_pad", 0) != 0) return {result};
  // Over the share of each window that lies inside the input.
  return {b.div(result, on_padded(b.fill(b.vector_of({1, 1, b.shape(x, 2)}), b.scalar(x->dtype(), 1))))};
}

Values with_unit_height(const Node& node, Builder& b) {
  if (cases::gives_indices(node)) return {};
  Values inputs = node.inputs();
  for (Value*& input : inputs) {
    if (input && input->rank() == 3) input = b.unsqueeze(input, {2});
  }
  return {b.squeeze(b.emit(node.op, inputs, window_with_height(node.attributes)), {2})};
}

// For a ConvTranspose, whose pads crop its result.
Values cropped_apart(const Node& node, Builder& b) {
  const Window window = cases::window_in(node);
  Ints starts;
  Ints ends;
  Ints axes;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t back = window.pads[axis + window.rank()];
    starts.push_back(window.pads[axis]);
    ends.push_back(back == 0 ? kToEnd : -back);
    axes.push_back(static_cast<int64_t>(axis) + 2);
  }
  return {b.slice(b.emit(node.op, node.inputs(), Attributes(node.attributes).erase("pads")), starts, ends, axes)};
}

// For dilations: zeros lie between the taps.
Values with_spread_kernel(const Node& node, Builder& b) {
  Values inputs = node.inputs();
  Value*& weights = inputs[1];
  if (!weights->constant()) return {};
  const Window window = cases::window_in(node);
  Ints spans;
  for (size_t i = 0; i < window.rank(); ++i) {
    const int64_t axis = static_cast<int64_t>(i) + 2;
    const int64_t taps = window.kernel[i].value();
    Ints positions(window.span(i).value(), taps);
    for (int64_t tap = 0; tap < taps; ++tap) positions[tap * window.dilations[i]] = tap;
    Ints pads(2 * weights->rank(), 0);
    pads[weights->rank() + axis] = 1;
    weights = b.gather(b.pad(weights, pads), positions, axis);
    spans.push_back(std::ssize(positions));
  }
  return {b.emit(node.op, inputs, Attributes(node.attributes).erase("dilations").set("kernel_shape", spans))};
}

Values max_pool_by_taps(const Node& node, Builder& b) {
  const Window window = cases::window_in(node);
  if (cases::gives_indices(node) ||
      !std::ranges::all_of(window.kernel, [](Dim taps) { return taps.is_at_most(kMostSlicedTaps); })) {
    return {};
  }
  Value* x = node.input(0);
  return {max_of_taps(b, pad_for_window(b, x, window, 2, least_value(b, x->dtype())), window)};
}

// For a MaxPool with indices, at fixed sizes. The first tap that holds the maximum gives the index.
Values indices_by_taps(const Node& node, Builder& b) {
  constexpr int64_t kMostTaps = 64;
  constexpr int64_t kMostExactIndex = int64_t{1} << 24;
  const Window window = cases::window_in(node);
  Value* x = node.input(0);
  const auto shape = x->fixed_shape();
  const auto pooled = node.output()->fixed_shape();
  const int64_t taps = product(window.kernel).value();
  if (!shape || !pooled || taps > kMostTaps || element_count(*shape) > kMostExactIndex ||
      node.attributes.has("storage_order") || node.attributes.has("ceil_mode")) {
    return {};
  }
  Ints plane = *shape;
  plane[0] = plane[1] = 1;
  const int64_t pixels = element_count(plane);
  Value* padded = pad_for_window(b, x, window, 2, least_value(b, x->dtype()));
  Value* places = pad_for_window(b, b.reshape(b.range(0, pixels), plane), window, 2, 0);
  Value* maximum = b.emit("MaxPool", {x}, node.attributes);
  Value* index = nullptr;
  for (int64_t tap = taps - 1; tap >= 0; --tap) {
    Ints starts;
    Ints ends;
    Ints axes;
    Ints steps;
    for (int64_t axis = x->rank() - 1, rest = tap; axis >= 2; rest /= window.kernel[axis - 2].value(), --axis) {
      axes.push_back(axis);
      steps.push_back(window.strides[axis - 2]);
      starts.push_back(rest % window.kernel[axis - 2].value() * window.dilations[axis - 2]);
      ends.push_back(starts.back() + (((*pooled)[axis] - 1) * steps.back()) + 1);
    }
    Value* place = b.slice(places, starts, ends, axes, steps);
    index = b.where(b.equal(b.slice(padded, starts, ends, axes, steps), maximum), place, index ? index : b.integer(0));
  }
  Ints planes(shape->size(), 1);
  std::copy_n(shape->begin(), 2, planes.begin());
  return {maximum, b.add(index, b.reshape(b.range(0, element_count(*shape), pixels), planes))};
}

// For dilations.
Values average_by_convolving(const Node& node, Builder& b) {
  const Window window = cases::window_in(node);
  if (window.is_same || !all_equal(window.pads, 0)) return padded_apart(node, b);
  if (!node.input(0)->dim(1).is_fixed()) return {};
  return {average_as_convolution(b, node.input(0), window)};
}

Values global_pool_by_reduction(const Node& node, Builder& b) {
  const Ints axes = identity_permutation(node.input(0)->rank());
  return {b.reduce(node.op == "GlobalMaxPool" ? "ReduceMax" : "ReduceMean", node.input(0),
                   Ints(axes.begin() + 2, axes.end()), true)};
}

// At fixed sizes, for the modes nearest and linear.
Values resize_by_gathers(const Node& node, Builder& b) {
  const auto mode = node.attributes.get<std::string>("mode", "nearest");
  const auto grid = node.attributes.get<std::string>("coordinate_transformation_mode", "half_pixel");
  const auto rounding = node.attributes.get<std::string>("nearest_mode", "round_prefer_floor");
  if (mode == "cubic" || !is_among(grid, "asymmetric align_corners half_pixel") || node.attributes.has("antialias"))
    return {};
  Value* x = node.input(0);
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    if (x->dim(axis) == node.output()->dim(axis)) continue;
    const auto from = x->dim(axis).fixed();
    const auto to = node.output()->dim(axis).fixed();
    if (!from || !to || *from == 0) return {};
    Ints firsts;
    Ints seconds;
    std::vector<double> shares;
    for (int64_t pixel = 0; pixel < *to; ++pixel) {
      const double place = std::clamp(source_of(pixel, *from, *to, grid), 0.0, static_cast<double>(*from - 1));
      firsts.push_back(static_cast<int64_t>(nearest_to(place, mode == "linear" ? "floor" : rounding.c_str())));
      seconds.push_back(static_cast<int64_t>(std::ceil(place)));
      shares.push_back(place - std::floor(place));
    }
    Value* first = b.gather(x, firsts, axis);
    Ints shape(x->rank(), 1);
    shape[axis] = *to;
    x = mode == "nearest" ? first
                          : b.add(first, b.mul(b.sub(b.gather(x, seconds, axis), first),
                                               b.constant(Tensor::from_doubles(x->dtype(), shape, shares))));
  }
  return {x};
}

// An axis of one pixel is sampled the same with that pixel twice.
Values resize_of_two_pixels(const Node& node, Builder& b) {
  Value* x = node.input(0);
  if (node.attributes.has("axes")) return {};
  Value* sizes = node.input(3);
  if (!sizes) sizes = b.to_int64(b.emit("Floor", {b.mul(b.cast(b.shape(x), DType::f32), node.input(2))}));
  if (const auto fixed = node.output()->fixed_shape()) sizes = b.ints(*fixed);
  Value* wider = b.expand(x, b.vector_of({1, 1, b.max(b.shape(x, 2), 2)}));
  if (!wider->constant()) wider->type.shape = Dims{x->dim(0), x->dim(1), max(x->dim(2), 2), max(x->dim(3), 2)};
  return b.emit_like(node, {wider, nullptr, nullptr, sizes});
}

}  // namespace pb2onnx::respellings
