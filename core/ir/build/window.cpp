#include "ir/build/window.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "ir/build/window_forms.h"

namespace pb2onnx {
namespace {

constexpr int kFirstDilatedAveragePool = 19;

// SAME pads max(span - 1 - r, 0) in all, where r = (size - 1) mod stride. Only the front moves the windows: a back
// that is longer than needed, by less than a stride, adds none.
std::optional<std::pair<int64_t, int64_t>> same_pads(Dim size, Dim span, int64_t stride) {
  if (!span.is_fixed()) return std::nullopt;
  const int64_t most = span.value() - 1;
  if (const auto remainder = stride == 1 ? 0 : floor_mod(size - 1, stride).fixed()) {
    const int64_t total = std::max<int64_t>(most - *remainder, 0);
    return std::pair(total / 2, total - (total / 2));
  }
  const int64_t least = std::max<int64_t>(most - (stride - 1), 0);
  if (least / 2 != most / 2) return std::nullopt;
  return std::pair(most / 2, most - (most / 2));
}

// ONNX Runtime rejects auto_pad with dilations, and does not clamp SAME's total at 0. At -1 a pool fails, in 1.30, and
// at -2 a Conv shifts its windows.
bool auto_pad_is_right(const Window& window, bool is_pool) {
  if (window.is_dilated()) return false;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    if (window.strides[axis] > window.kernel[axis].fixed().value_or(1) + (is_pool ? 0 : 1)) return false;
  }
  return true;
}

bool pads_are_smaller_than_kernel(const Window& window) {
  for (size_t side = 0; side < window.pads.size(); ++side) {
    if (window.pads[side] >= window.kernel[side % window.rank()].value()) return false;
  }
  return true;
}

Value* unpadded_average(Builder& builder, Value* x, const Window& window) {
  if (!window.is_dilated() || builder.target().opset >= kFirstDilatedAveragePool) {
    return builder.emit("AveragePool", {x}, attributes_of(window));
  }
  return average_as_convolution(builder, x, window);
}

}  // namespace

Dim Window::output_size(size_t axis, Dim input_size) const {
  if (is_same) return ceil_div(input_size, strides[axis]);
  return floor_div(input_size + pads[axis] + pads[axis + rank()] - span(axis), strides[axis]) + 1;
}

bool Window::is_dilated() const { return !all_equal(dilations, 1); }

Window window_of(const Attributes& attributes, const Value* weights) {
  Window window;
  const bool is_given = weights == nullptr || attributes.has("kernel_shape");
  window.kernel = is_given ? to_dims(attributes.get<Ints>("kernel_shape")) : spatial_dims(weights);
  const size_t rank = window.rank();
  window.strides = attributes.get<Ints>("strides", Ints(rank, 1));
  window.dilations = attributes.get<Ints>("dilations", Ints(rank, 1));
  window.pads = attributes.get<Ints>("pads", Ints(2 * rank, 0));
  window.is_same = attributes.get<std::string>("auto_pad", "NOTSET").starts_with("SAME");
  if (window.strides.size() != rank || window.dilations.size() != rank || window.pads.size() != 2 * rank) {
    refuse_invalid(cat("the strides, dilations or pads do not fit a kernel of ", rank, " axes"));
  }
  return window;
}

Attributes attributes_of(const Window& window) {
  Attributes attributes;
  if (const auto kernel = fixed_values(window.kernel)) attributes.set("kernel_shape", *kernel);
  if (!all_equal(window.strides, 1)) attributes.set("strides", window.strides);
  if (window.is_dilated()) attributes.set("dilations", window.dilations);
  if (window.is_same) {
    attributes.set("auto_pad", "SAME_UPPER");
  } else if (!all_equal(window.pads, 0)) {
    attributes.set("pads", window.pads);
  }
  return attributes;
}

Dims spatial_dims(const Value* x) {
  if (x->rank() < 2) refuse_invalid(cat("a tensor of rank ", x->rank(), " has no spatial axes"));
  return {x->dims().begin() + 2, x->dims().end()};
}

bool all_equal(const Ints& numbers, int64_t number) {
  return std::ranges::all_of(numbers, [number](int64_t other) { return other == number; });
}

std::optional<Ints> fixed_pads(const Window& window, const Dims& sizes) {
  if (!window.is_same) return window.pads;
  Ints pads(2 * window.rank());
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const auto sides = same_pads(sizes.at(axis), window.span(axis), window.strides[axis]);
    if (!sides) return std::nullopt;
    pads[axis] = sides->first;
    pads[axis + window.rank()] = sides->second;
  }
  return pads;
}

Value* run_time_kernel(Builder& builder, const Window& window) {
  const auto kernel = fixed_values(window.kernel);
  return kernel ? builder.ints(*kernel) : window.kernel_sizes;
}

Value* run_time_spans(Builder& builder, const Window& window) {
  return builder.add(builder.mul(builder.sub(run_time_kernel(builder, window), 1), window.dilations), 1);
}

RunTimePads run_time_pads(Builder& builder, const Window& window, Value* sizes) {
  if (!window.is_same) {
    const auto middle = window.pads.begin() + static_cast<std::ptrdiff_t>(window.rank());
    return {.front = builder.ints({window.pads.begin(), middle}), .back = builder.ints({middle, window.pads.end()})};
  }
  Value* remainder = builder.mod(builder.sub(sizes, 1), window.strides);
  Value* total = builder.max(builder.sub(builder.sub(run_time_spans(builder, window), 1), remainder), 0);
  Value* front = builder.div(total, 2);
  return {.front = front, .back = builder.sub(total, front)};
}

Value* pad_for_window(Builder& builder, Value* x, const Window& window, int64_t first_axis, const Operand& fill) {
  const int64_t end_axis = first_axis + static_cast<int64_t>(window.rank());
  Window resolved = window;
  if (const auto pads = fixed_pads(window, {x->dims().begin() + first_axis, x->dims().begin() + end_axis})) {
    resolved.pads = *pads;
    resolved.is_same = false;
  }
  const auto [front, back] = run_time_pads(builder, resolved, builder.shape(x, first_axis, end_axis));
  const Ints before(first_axis, 0);
  const Ints after(x->rank() - end_axis, 0);
  return builder.pad(x, builder.vector_of({before, front, after, before, back, after}), fill);
}

Window without_padding(Window window) {
  window.is_same = false;
  window.pads.assign(2 * window.rank(), 0);
  return window;
}

std::optional<Window> as_attributes(const Window& window, const Dims& sizes, bool is_pool) {
  const auto pads = fixed_pads(window, sizes);
  if (!pads) return auto_pad_is_right(window, is_pool) ? std::optional(window) : std::nullopt;
  Window resolved = without_padding(window);
  resolved.pads = *pads;
  if (is_pool && !pads_are_smaller_than_kernel(resolved)) return std::nullopt;
  return resolved;
}

Value* least_value(Builder& builder, DType dtype) {
  if (dtype == DType::i64) return builder.integer(std::numeric_limits<int64_t>::min());
  return builder.scalar(dtype, is_floating(dtype) ? -std::numeric_limits<double>::infinity() : lowest_value(dtype));
}

Value* convolve(Builder& builder, Value* x, Value* weights, const Window& window, int64_t groups) {
  const auto direct = as_attributes(window, spatial_dims(x), false);
  if (!direct) x = pad_for_window(builder, x, window, 2, 0);
  Attributes attributes = attributes_of(direct.value_or(without_padding(window)));
  if (groups != 1) attributes.set("group", groups);
  return builder.emit("Conv", {x, weights}, std::move(attributes));
}

Value* max_pool(Builder& builder, Value* x, const Window& window) {
  const bool has_op = !window.is_dilated() || builder.target().opset >= kFirstDilatedMaxPool;
  const auto direct = as_attributes(window, spatial_dims(x), true);
  if (has_op && direct) return builder.emit("MaxPool", {x}, attributes_of(*direct));
  Value* padded = pad_for_window(builder, x, window, 2, least_value(builder, x->dtype()));
  if (!has_op) return max_of_taps(builder, padded, window);
  return builder.emit("MaxPool", {padded}, attributes_of(without_padding(window)));
}

Value* average_pool(Builder& builder, Value* x, const Window& window) {
  const auto direct = as_attributes(window, spatial_dims(x), true);
  if (direct && !direct->is_same && all_equal(direct->pads, 0)) return unpadded_average(builder, x, *direct);
  if (direct && !window.is_dilated()) return builder.emit("AveragePool", {x}, attributes_of(*direct));
  // The mean with zeros counted, over the share of each window that lies inside the input.
  const auto mean_with_zeros = [&](Value* image) {
    return unpadded_average(builder, pad_for_window(builder, image, window, 2, 0), without_padding(window));
  };
  Value* inside = builder.fill(builder.vector_of({1, 1, builder.shape(x, 2)}), builder.scalar(x->dtype(), 1));
  Value* share = mean_with_zeros(inside);
  return builder.div(mean_with_zeros(x), share);
}

bool can_dilate_average(const Target& target, const Value* x) {
  return target.opset >= kFirstDilatedAveragePool || x->dim(1).is_fixed();
}

}  // namespace pb2onnx
