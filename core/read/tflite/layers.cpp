// Convolutions, dense layers and pools.
#include "read/tflite/ops.h"

namespace pb2onnx::tflite {
namespace {

// From options such as stride_h, with a letter for each of `axes`.
Ints per_axis(Operation& op, std::string_view option, std::string_view axes) {
  Ints numbers{1};
  for (const char axis : axes) numbers.push_back(op.option(cat(option, "_", std::string(1, axis))));
  numbers.push_back(1);
  return numbers;
}

Attributes window(Operation& op, std::string_view axes, bool is_dilated) {
  const int64_t padding = op.option("padding");
  if (padding > 1) refuse_invalid("has an unknown kind of padding");
  Attributes attributes{{"padding", padding == 0 ? "SAME" : "VALID"}, {"strides", per_axis(op, "stride", axes)}};
  if (is_dilated) attributes.set("dilations", per_axis(op, "dilation", axes));
  return attributes;
}

// The kernels add an integer bias to their sum of products, whatever scale it states.
Value* with_bias(Operation& op, Value* y, size_t input, size_t weights, size_t bias) {
  if (!op.has(bias)) return y;
  const Floats& input_scales = op.tensor(input).grid.scales;
  Grid grid{op.tensor(weights).grid.scales, Ints(op.tensor(weights).grid.scales.size(), 0)};
  const bool has_grid = input_scales.size() == 1 && !grid.empty();
  for (float& scale : grid.scales) scale *= has_grid ? input_scales[0] : 1;
  return op.add(y, is_floating(y->dtype()) ? op.floats(bias, has_grid ? &grid : nullptr) : op.real(bias));
}

// -1 where the file does not tell.
int64_t declared_size(const TensorDef& tensor, size_t rank, size_t axis) {
  const std::optional<Ints>& sizes = tensor.declared.sizes;
  return sizes && sizes->size() == rank ? (*sizes)[axis] : -1;
}

// Groups show only in the filter's number of input channels. `groups` serves where lowering loses the input's.
Values convolve(Operation& op, const Ints& to_hwio, int64_t channels_per_group) {
  Value* y = op.call("Conv2D", {op.floats(0), op.transpose(op.floats(1), to_hwio)}, window(op, "hw", true));
  const int64_t channels = declared_size(op.tensor(0), 4, 3);
  if (channels > 0 && channels_per_group > 0) y->producer()->attributes.set("groups", channels / channels_per_group);
  return {with_bias(op, y, 0, 1, 2)};
}

Value* pool(Operation& op, Value* x) {
  return op.call(op.tensorflow_op(), {x}, window(op, "hw", false).set("ksize", per_axis(op, "filter", "hw")));
}

}  // namespace

Values conv_2d(Operation& op) { return convolve(op, {1, 2, 3, 0}, declared_size(op.tensor(1), 4, 3)); }

// As a convolution with a group for each channel, so that the axis of the filter's scales stays whole.
Values depthwise_conv_2d(Operation& op) { return convolve(op, {1, 2, 0, 3}, 1); }

Values conv_3d(Operation& op) {
  return {with_bias(op, op.call("Conv3D", {op.floats(0), op.floats(1)}, window(op, "dhw", true)), 0, 1, 2)};
}

Values transpose_conv(Operation& op) {
  const Values inputs{op.held(0), op.transpose(op.floats(1), {1, 2, 0, 3}), op.floats(2)};
  return {with_bias(op, op.call("Conv2DBackpropInput", inputs, window(op, "hw", false)), 2, 1, 3)};
}

Values conv_3d_transpose(Operation& op) {
  const Values inputs{op.held(0), op.floats(1), op.floats(2)};
  return {with_bias(op, op.call("Conv3DBackpropInputV2", inputs, window(op, "dhw", true)), 2, 1, 3)};
}

// The input is flattened as it is held, so that the layer reads its real numbers directly.
Values fully_connected(Operation& op) {
  Value* weights = op.floats(1);
  Value* x = op.held(0);
  const int64_t width = declared_size(op.tensor(1), 2, 1);
  const bool is_matrix = width > 0 && declared_size(op.tensor(0), 2, 1) == width;
  if (op.option("keep_num_dims") == 0 && !is_matrix)
    x = op.reshape_to(x, {op.integer(-1), width > 0 ? op.integer(width) : op.size_of(weights, 1)});
  return {with_bias(op, op.project(op.writer().to_real(x, op.tensor(0)), weights), 0, 1, 2)};
}

// Only the rows that are read become real numbers.
Values embedding_lookup(Operation& op) {
  const TensorDef& table = op.tensor(1);
  Value* rows = op.gather(op.held(1), op.held(0));
  if (!is_floating(op.result().dtype) || !is_integer(rows->dtype())) return {rows};
  if (table.grid.scales.size() <= 1 || table.grid.axis != 0) return {op.writer().to_real(rows, table)};
  Ints shape(table.shape.size(), 1);
  shape[0] = table.shape[0];
  const auto of_rows = [&](const auto& list) {
    const std::vector<double> numbers(list.begin(), list.end());
    return op.gather(op.sketch().constant(Tensor::from_doubles(DType::f32, shape, numbers)), op.held(0));
  };
  Value* levels = op.cast(rows, DType::f32);
  if (table.grid.zeros != Ints(shape[0], 0)) levels = op.sub(levels, of_rows(table.grid.zeros));
  return {op.mul(levels, of_rows(table.grid.scales))};
}

Values pool_2d(Operation& op) { return {pool(op, op.real(0))}; }

Values l2_pool_2d(Operation& op) { return {op.call("Sqrt", {pool(op, op.call("Square", {op.real(0)}))})}; }

}  // namespace pb2onnx::tflite
