#include "lower/spatial/convolution.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

constexpr Topic kAssumedGroups{"assumed_groups"};

// [spatial..., in, out] -> [out, in, spatial...]
Value* to_weights(OpContext& op, const ImageFormat& format, Value* filter) {
  Ints order{format.rank - 1, format.rank - 2};
  for (int64_t axis = 0; axis < format.rank - 2; ++axis) order.push_back(axis);
  return op.transpose(op.with_rank(filter, format.rank), order);
}

// [height, width, channels, multiplier] -> [channels * multiplier, 1, height, width]
Value* to_depthwise_weights(OpContext& op, const ImageFormat& format, Value* filter) {
  filter = op.with_rank(filter, format.rank);
  Value* outputs = op.mul(op.size_of(filter, -2), op.size_of(filter, -1));
  return to_weights(op, format, op.reshape(filter, op.vector_of({op.shape(filter, 0, -2), 1, outputs})));
}

Window read_conv_window(OpContext& op, const ImageFormat& format, Value* weights) {
  op.ignore({"use_cudnn_on_gpu"});
  const bool is_dilated = op.has_attr("dilations") && !all_equal(op.attr<Ints>("dilations"), 1);
  Ints dilations =
      is_dilated ? format.spatial_part(op, op.attr<Ints>("dilations"), "dilations") : Ints(format.spatial_rank(), 1);
  Ints strides = format.spatial_part(op, op.attr<Ints>("strides"), "strides");
  Window window = read_window(op, format, spatial_dims(weights), std::move(strides), std::move(dilations));
  if (!fixed_values(window.kernel)) window.kernel_sizes = op.shape(weights, 2);
  return window;
}

// Gives the model's inputs this number where they have that size, so that a runtime rejects any other. What a branch or
// a loop needs says nothing of them.
void declare_size(const OpContext& op, Dim size, Dim number) {
  for (Value* input : op.graph().parent() ? Values() : op.graph().inputs()) {
    if (input->type.shape) std::ranges::replace(*input->type.shape, size, number);
  }
}

// TensorFlow has no attribute for groups: the filter simply has fewer input channels than the input.
int64_t count_groups(OpContext& op, Dim channels, Dim channels_per_group, Dim outputs) {
  if (channels == channels_per_group) return 1;
  if (channels.is_fixed() && channels_per_group.is_fixed()) {
    if (channels == 0 || channels_per_group == 0 || channels.value() % channels_per_group.value() != 0) {
      refuse_invalid(cat("the input has ", channels, " channels, and the filter takes ", channels_per_group));
    }
    const int64_t groups = channels.value() / channels_per_group.value();
    if (outputs.fixed().value_or(0) % groups != 0) {
      refuse("invalid-graph",
             cat("the input has ", channels, " channels, and the filter takes ", channels_per_group, ". Nor do its ",
                 outputs, " outputs fall into ", groups, " groups"),
             "If you gave the input's shape, check its number of channels.");
    }
    return groups;
  }
  if (op.has_attr("groups")) return op.attr<int64_t>("groups");
  if (channels_per_group.is_fixed()) declare_size(op, channels, channels_per_group);
  op.warn(kAssumedGroups,
          cat("Assumed that ", op.node().op, " (", op.node().name, ") has one group, because the channel count of its ",
              channels.is_fixed() ? "filter" : "input", " is unknown. If it has more, give the inputs' shapes."));
  return 1;
}

int64_t depthwise_groups(const OpContext& op, Dim channels, Dim filter_channels) {
  if (channels.is_fixed() && filter_channels.is_fixed() && channels != filter_channels) {
    refuse_invalid(cat("the input has ", channels, " channels, and the filter takes ", filter_channels));
  }
  const auto groups = filter_channels.is_fixed() ? filter_channels.fixed() : channels.fixed();
  if (!groups) op.unsupported("its number of channels is known only at run time", "Give the inputs' shapes.");
  return *groups;
}

// The forward convolution's padding, as what to cut from the ends of a whole ConvTranspose. A negative back is the
// input's tail, which no window reached.
std::optional<Ints> fixed_trims(const Window& window, const Dims& gradient_sizes, const Dims& sizes) {
  const size_t rank = window.rank();
  Ints trims(2 * rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = window.strides[axis];
    Dim excess = (gradient_sizes[axis] - 1) * stride + window.span(axis) - sizes[axis];
    // Without a stride, TensorFlow accepts only one size.
    if (stride == 1) excess = window.is_same ? window.span(axis) - 1 : window.pads[axis] + window.pads[axis + rank];
    if (!excess.is_fixed()) return std::nullopt;
    trims[axis] = window.is_same ? std::max<int64_t>(excess.value(), 0) / 2 : window.pads[axis];
    trims[axis + rank] = excess.value() - trims[axis];
  }
  return trims;
}

void check_gradient_sizes(const Window& window, const Dims& gradient_sizes, const Dims& sizes) {
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const Dim expected = window.output_size(axis, sizes.at(axis));
    if ((expected - gradient_sizes[axis]).fixed().value_or(0) != 0) {
      refuse_invalid(
          cat("a result of size ", sizes[axis], " needs an input of size ", expected, ", not ", gradient_sizes[axis]));
    }
  }
}

Outputs conv(OpContext& op) { return convolution(op, read_format(op), op.input(0), op.input(1)); }

// The op `Conv` has any number of batch axes, and takes its rank from the filter.
Outputs conv_nd(OpContext& op) {
  const int64_t rank = std::ssize(op.attr<Ints>("strides"));
  const int64_t batch_axes = op.attr<int64_t>("batch_dims");
  if (rank < 3 || batch_axes < 0 || batch_axes > kHighestRank - rank)
    refuse_invalid("its strides or batch_dims are out of range");
  op.ignore({"groups"});
  const ImageFormat format = read_format(op, rank);
  Value* x = op.with_rank(op.input(0), rank - 1 + batch_axes);
  if (batch_axes == 1) return convolution(op, format, x, op.input(1));
  Value* images = op.reshape(x, op.vector_of({-1, op.shape(x, batch_axes)}));
  Value* y = convolution(op, format, images, op.input(1));
  return op.reshape(y, op.vector_of({op.shape(x, 0, batch_axes), op.shape(y, 1)}));
}

Outputs depthwise_conv(OpContext& op) { return depthwise_convolution(op, read_format(op), op.input(0), op.input(1)); }

Value* backprop_input(OpContext& op, const ImageFormat& format, Value* weights, int64_t groups) {
  const Window window = read_conv_window(op, format, weights);
  Value* gradient = format.to_onnx(op, op.input(2));
  Value* sizes = spatial_sizes(op, format, op.input(0));
  return format.from_onnx(op, convolve_transposed(op, gradient, weights, window, groups, sizes));
}

// The channel count in `input_sizes`, unless that has the spatial sizes alone.
std::optional<Dim> requested_channels(OpContext& op, const ImageFormat& format) {
  const auto sizes = op.contents_of(op.input(0));
  if (!sizes) return op.symbols().fresh_size();
  return std::ssize(*sizes) == format.rank ? std::optional((*sizes)[format.channel_axis()]) : std::nullopt;
}

Outputs conv_backprop_input(OpContext& op) {
  const ImageFormat format = read_format(op);
  Value* weights = to_weights(op, format, op.input(1));
  const Dim channels = requested_channels(op, format).value_or(weights->dim(1));
  return backprop_input(op, format, weights, count_groups(op, channels, weights->dim(1), weights->dim(0)));
}

Outputs depthwise_backprop_input(OpContext& op) {
  const ImageFormat format = read_format(op);
  Value* filter = op.with_rank(op.input(1), format.rank);
  const int64_t groups = depthwise_groups(op, requested_channels(op, format).value_or(filter->dim(2)), filter->dim(2));
  return backprop_input(op, format, to_depthwise_weights(op, format, filter), groups);
}

}  // namespace

Value* convolution(OpContext& op, const ImageFormat& format, Value* x, Value* filter) {
  Value* image = format.to_onnx(op, x);
  Value* weights = to_weights(op, format, filter);
  const Window window = read_conv_window(op, format, weights);
  const int64_t groups = count_groups(op, image->dim(1), weights->dim(1), weights->dim(0));
  return format.from_onnx(op, convolve(op, image, weights, window, groups));
}

Value* depthwise_convolution(OpContext& op, const ImageFormat& format, Value* x, Value* filter) {
  Value* image = format.to_onnx(op, x);
  filter = op.with_rank(filter, format.rank);
  const int64_t groups = depthwise_groups(op, image->dim(1), filter->dim(2));
  Value* weights = to_depthwise_weights(op, format, filter);
  return format.from_onnx(op, convolve(op, image, weights, read_conv_window(op, format, weights), groups));
}

Value* convolve_transposed(Builder& builder, Value* gradient, Value* weights, const Window& window, int64_t groups,
                           Value* sizes) {
  const size_t rank = window.rank();
  const Dims wanted = builder.contents_of(sizes).value_or(builder.symbols().fresh_sizes(std::ssize(window.kernel)));
  check_gradient_sizes(window, spatial_dims(gradient), wanted);
  const auto trims = fixed_trims(window, spatial_dims(gradient), wanted);

  // Without fixed trims, make the longest result that any size needs, and cut it at run time.
  Window trimmed = without_padding(window);
  Ints tails(rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t back = trims ? (*trims)[axis + rank] : 1 - window.strides[axis];
    trimmed.pads[axis] = trims ? (*trims)[axis] : 0;
    trimmed.pads[axis + rank] = std::max<int64_t>(back, 0);
    tails[axis] = std::max<int64_t>(-back, 0);
  }
  Attributes attributes = attributes_of(trimmed);
  if (groups != 1) attributes.set("group", groups);
  if (!all_equal(tails, 0)) attributes.set("output_padding", tails);
  Value* result = builder.emit("ConvTranspose", {gradient, weights}, std::move(attributes));
  if (trims) return result;

  Ints axes = identity_permutation(std::ssize(window.kernel));
  for (int64_t& axis : axes) axis += 2;
  Dims dims{result->dim(0), result->dim(1)};
  dims.insert(dims.end(), wanted.begin(), wanted.end());
  Value* starts = run_time_pads(builder, window, sizes).front;
  return builder.with_dims(builder.slice(result, starts, builder.add(starts, sizes), axes), dims);
}

Value* spatial_sizes(Builder& builder, const ImageFormat& format, Value* shape) {
  shape = builder.to_int64(builder.with_rank(shape, 1));
  const int64_t count = format.rank - 2;
  if (shape->dim(0) == count) return shape;
  if (shape->dim(0).fixed().value_or(format.rank) != format.rank) {
    refuse_invalid(cat("the input's shape needs ", format.rank, " sizes, not ", shape->dim(0)));
  }
  const int64_t first = format.first_spatial_axis();
  return builder.with_dims(builder.slice(shape, first, first + count, {0}), {count});
}

void add_convolution(Table& table) {
  constexpr std::string_view kGroups = "Where a channel count is unknown, the model takes only one group (a warning).";
  constexpr std::string_view kChannels = "The number of channels must be known.";
  table.add({"Conv2D", "Conv3D"}, conv, kGroups);
  table.add("Conv", conv_nd);
  table.add("DepthwiseConv2dNative", depthwise_conv, kChannels);
  table.add({"Conv2DBackpropInput", "Conv3DBackpropInputV2"}, conv_backprop_input, kGroups);
  table.add("DepthwiseConv2dNativeBackpropInput", depthwise_backprop_input, kChannels);
}

}  // namespace pb2onnx::lower
