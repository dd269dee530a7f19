// Max and average pooling, and their gradients.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "lower/scatter.h"
#include "lower/spatial/convolution.h"
#include "lower/spatial/image_format.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

struct PoolSizes {
  Ints kernel;
  Ints strides;
};

// The V2 ops have these as their last two inputs.
PoolSizes read_sizes(OpContext& op) {
  if (op.has_attr("ksize")) return {.kernel = op.attr<Ints>("ksize"), .strides = op.attr<Ints>("strides")};
  return {.kernel = op.constant_ints(op.input_count() - 2, "the window's size"),
          .strides = op.constant_ints(op.input_count() - 1, "the strides")};
}

Window read_pool_window(OpContext& op, const ImageFormat& format) {
  const PoolSizes sizes = read_sizes(op);
  return read_window(op, format, to_dims(format.spatial_part(op, sizes.kernel, "window sizes")),
                     format.spatial_part(op, sizes.strides, "strides"), Ints(format.spatial_rank(), 1));
}

// MaxPool may instead take the maximum of each run of channels, as maxout does.
Value* max_over_channels(OpContext& op, const ImageFormat& format, const PoolSizes& sizes) {
  const int64_t run = sizes.kernel.back();
  if (!format.channels_last || sizes.kernel != sizes.strides || element_count(sizes.kernel) != run) {
    refuse_invalid("pooling over channels needs channels last, a stride equal to the window, and no other window");
  }
  op.ignore({"padding"});
  Value* x = op.with_rank(op.input(0), format.rank);
  Value* runs = op.reshape(x, op.vector_of({op.shape(x, 0, -1), op.div(op.size_of(x, -1), run), run}));
  return op.reduce("ReduceMax", runs, Ints{format.rank});
}

Outputs max_pool_op(OpContext& op) {
  const ImageFormat format = read_format(op);
  const PoolSizes sizes = read_sizes(op);
  if (std::ssize(sizes.kernel) == format.rank && sizes.kernel[format.channel_axis()] > 1) {
    return max_over_channels(op, format, sizes);
  }
  const Window window = read_pool_window(op, format);
  return format.from_onnx(op, max_pool(op, format.to_onnx(op, op.input(0)), window));
}

Outputs avg_pool(OpContext& op) {
  const ImageFormat format = read_format(op);
  const Window window = read_pool_window(op, format);
  return format.from_onnx(op, average_pool(op, format.to_onnx(op, op.input(0)), window));
}

// Where each maximum lies in the flattened `padded`, with the input's place in that.
struct Maxima {
  Value* indices;
  Value* padded;
  Value* front;  // null where nothing was padded
};

// ONNX Runtime finds no index in a window that holds only its type's lowest value, or minus infinity. This copy is
// ordered like `x`, and stays above that value.
Value* above_lowest(OpContext& op, Value* x) {
  const DType dtype = x->dtype();
  const bool is_wide = dtype != DType::f32 && byte_width(dtype) > 2;
  x = op.cast(x, is_wide ? DType::f64 : DType::f32);
  if (!is_floating(dtype)) return x;
  return op.max(x, is_wide ? std::nextafter(std::numeric_limits<double>::lowest(), 0.0)
                           : std::nextafter(std::numeric_limits<float>::lowest(), 0.0F));
}

Maxima find_maxima(OpContext& op, Value* x, const Window& window) {
  const auto direct = as_attributes(window, spatial_dims(x), true);
  Value* padded = above_lowest(op, x);
  if (!direct) padded = pad_for_window(op, padded, window, 2, least_value(op, padded->dtype()));
  const Values found = op.emit_multi("MaxPool", {padded}, attributes_of(direct.value_or(without_padding(window))), 2);
  return {.indices = found[1],
          .padded = padded,
          .front = direct ? nullptr : run_time_pads(op, window, op.shape(x, 2)).front};
}

// ONNX counts ((n * C + c) * H + y) * W + x, and TensorFlow ((n * H + y) * W + x) * C + c.
Value* channels_last_indices(OpContext& op, Value* x, const Maxima& maxima, bool counts_batch) {
  Value* channels = op.size_of(x, 1);
  Value* padded_width = op.size_of(maxima.padded, 3);
  Value* area = op.mul(op.size_of(maxima.padded, 2), padded_width);
  Value* plane = op.div(maxima.indices, area);
  Value* pixel = op.sub(maxima.indices, op.mul(plane, area));
  if (maxima.front != nullptr) {
    Value* row = op.sub(op.div(pixel, padded_width), op.gather(maxima.front, 0));
    Value* column = op.sub(op.mod(pixel, padded_width), op.gather(maxima.front, 1));
    pixel = op.add(op.mul(row, op.size_of(x, 3)), column);
  }
  Value* image = op.div(plane, channels);
  Value* channel = op.sub(plane, op.mul(image, channels));
  if (counts_batch) pixel = op.add(pixel, op.mul(image, op.mul(op.size_of(x, 2), op.size_of(x, 3))));
  return op.add(op.mul(pixel, channels), channel);
}

Outputs max_pool_with_argmax(OpContext& op) {
  const ImageFormat format;
  const Window window = read_pool_window(op, format);
  const bool counts_batch = op.flag("include_batch_in_index");
  Value* x = format.to_onnx(op, op.input(0));
  if (!op.wants(1)) return format.from_onnx(op, max_pool(op, x, window));
  const Maxima maxima = find_maxima(op, x, window);
  Value* indices = channels_last_indices(op, x, maxima, counts_batch);
  Value* source = maxima.front != nullptr ? pad_for_window(op, x, window, 2, 0) : x;
  Value* values = op.gather(op.flatten(source), maxima.indices);
  return {format.from_onnx(op, values), format.from_onnx(op, indices)};
}

// Each window's gradient goes to its first maximum.
Outputs max_pool_grad(OpContext& op) {
  const ImageFormat format = read_format(op);
  const Window window = read_pool_window(op, format);
  Value* x = format.to_onnx(op, op.input(0));
  Value* gradient = format.to_onnx(op, op.input(2));
  const Maxima maxima = find_maxima(op, x, window);

  Value* zeros = op.fill(op.vector_of({op.element_count(maxima.padded)}), op.scalar(gradient->dtype(), 0));
  Value* flat = scatter_rows(op, zeros, op.flatten(maxima.indices), op.flatten(gradient), "add");
  Value* result = op.reshape(flat, op.shape(maxima.padded));
  if (maxima.front != nullptr) {
    Value* starts = op.vector_of({0, 0, maxima.front});
    result = op.slice(result, starts, op.add(starts, op.shape(x)), identity_permutation(format.rank));
  }
  return format.from_onnx(op, op.with_dims(result, x->dims()));
}

// Each window's gradient is shared out evenly: a transposed convolution with ones, one plane at a time.
Outputs avg_pool_grad(OpContext& op) {
  const ImageFormat format = read_format(op);
  const Window window = read_pool_window(op, format);
  Value* sizes = spatial_sizes(op, format, op.input(0));
  Value* gradient = format.to_onnx(op, op.input(1));
  Value* one = op.scalar(gradient->dtype(), 1);
  Value* ones = op.fill(op.vector_of({1, 1, run_time_kernel(op, window)}), one);
  Value* counts = window.is_same ? convolve(op, op.fill(op.vector_of({1, 1, sizes}), one), ones, window, 1)
                                 : op.scalar(gradient->dtype(), static_cast<double>(product(window.kernel).value()));
  Value* planes = op.reshape(op.div(gradient, counts), op.vector_of({-1, 1, op.shape(gradient, 2)}));
  Value* spread = convolve_transposed(op, planes, ones, window, 1, sizes);
  return format.from_onnx(op, op.reshape(spread, op.vector_of({op.shape(gradient, 0, 2), sizes})));
}

}  // namespace

void add_pooling(Table& table) {
  table.add({"MaxPool", "MaxPool3D"}, max_pool_op);
  table.add("MaxPoolV2", max_pool_op, "The window's size and the strides must be constants.");
  table.add("MaxPoolWithArgmax", max_pool_with_argmax);
  table.add({"AvgPool", "AvgPool3D"}, avg_pool);
  table.add({"MaxPoolGrad", "MaxPoolGradV2"}, max_pool_grad);
  table.add({"AvgPoolGrad", "AvgPool3DGrad"}, avg_pool_grad);
}

}  // namespace pb2onnx::lower
