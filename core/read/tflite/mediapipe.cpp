// MediaPipe's custom ops. Their options are C structs of int32, in which padding 1 is SAME and 2 is VALID.
#include <algorithm>
#include <numeric>

#include "read/tflite/ops.h"

namespace pb2onnx::tflite {
namespace {

enum Field : uint8_t { kPadding, kStrideX, kStrideY, kWidth, kHeight, kActivation };

Ints struct_fields(const Operation& op, size_t count) {
  std::string bytes = op.custom_options();
  if (bytes.size() < count * sizeof(int32_t)) refuse_invalid("has too few options");
  bytes.resize(count * sizeof(int32_t));
  Ints fields = Tensor::from_bytes(DType::i32, {static_cast<int64_t>(count)}, std::move(bytes)).to_ints();
  if (fields[kPadding] != 1 && fields[kPadding] != 2) refuse_invalid("has an unknown kind of padding");
  return fields;
}

Attributes window(const Ints& fields) {
  return {{"padding", fields[kPadding] == 1 ? "SAME" : "VALID"},
          {"strides", Ints{1, fields[kStrideY], fields[kStrideX], 1}}};
}

// Their indices are floats that count within a window.
Ints pool_fields(const Operation& op, const TensorDef& indices) {
  constexpr int64_t kWidestWindow = 256;
  Ints fields = struct_fields(op, kActivation + 1);
  if (indices.dtype != DType::f32) Operation::unsupported("has integer indices, unlike MediaPipe's op of this name");
  if (fields[kStrideX] != fields[kWidth] || fields[kStrideY] != fields[kHeight])
    Operation::unsupported("has windows that overlap or leave gaps");
  if (std::min(fields[kWidth], fields[kHeight]) < 1 || std::max(fields[kWidth], fields[kHeight]) > kWidestWindow ||
      fields[kActivation] < 0)
    refuse_invalid("has a window that is out of range");
  return fields;
}

}  // namespace

// Of equal maxima it takes the first by columns, as XNNPACK does, on which MediaPipe runs it.
Values max_pool_with_argmax(Operation& op) {
  const Ints fields = pool_fields(op, op.result(1));
  const int64_t height = fields[kHeight];
  const int64_t width = fields[kWidth];
  Value* x = op.floats(0);
  Value* maxima = op.call("MaxPool", {x}, window(fields).set("ksize", Ints{1, height, width, 1}));

  Value* whole = op.mul(op.call("Shape", {maxima}), op.ints({1, height, width, 1}));
  if (fields[kPadding] == 1) {
    Value* lacking = op.sub(whole, op.call("Shape", {x}));
    Value* front = op.call("Div", {lacking, op.integer(2)});
    Value* pads = op.call("Pack", {front, op.sub(lacking, front)}, {{"axis", 1}});
    x = op.call("PadV2", {x, pads, op.number(lowest_value(DType::f32))});
  } else {
    x = op.call("Slice", {x, op.ints({0, 0, 0, 0}), whole});
  }
  const auto size = [&](int64_t axis) { return op.size_of(maxima, axis); };
  Value* windows = op.reshape_to(x, {size(0), size(1), op.integer(height), size(2), op.integer(width), size(3)});
  Value* listed = op.reshape_to(op.transpose(windows, {0, 1, 3, 4, 2, 5}),
                                {size(0), size(1), size(2), op.integer(width * height), size(3)});
  constexpr double kAgainstRoundingDown = 0.1;
  std::vector<double> indices;
  for (int64_t column = 0; column < width; ++column) {
    for (int64_t row = 0; row < height; ++row)
      indices.push_back(static_cast<double>((row * width) + column) + kAgainstRoundingDown);
  }
  return {op.activate(maxima, fields[kActivation]),
          op.gather(op.sketch().constant(Tensor::from_doubles(DType::f32, {width * height}, indices)),
                    op.call("ArgMax", {listed, op.integer(3)}))};
}

// Each element becomes a window, of zeros but for its index.
Values max_unpool(Operation& op) {
  const Ints fields = pool_fields(op, op.tensor(1));
  Value* x = op.floats(0);
  const auto spread = [&](Value* image) {
    return op.call("ExpandDims", {op.call("ExpandDims", {image, op.integer(3)}), op.integer(2)});
  };
  Ints places(fields[kHeight] * fields[kWidth]);
  std::iota(places.begin(), places.end(), 0);
  Value* is_there = op.call("Equal", {spread(op.cast(op.held(1), DType::i32)),
                                      op.reshape(op.ints(places), {fields[kHeight], 1, fields[kWidth], 1})});
  return {op.reshape_to(op.call("SelectV2", {is_there, spread(x), op.number(0)}),
                        {op.size_of(x, 0), op.mul(op.size_of(x, 1), op.integer(fields[kHeight])),
                         op.mul(op.size_of(x, 2), op.integer(fields[kWidth])), op.size_of(x, 3)})};
}

// MediaPipe's kernels disagree on the result's size where the input's is odd, so the file's own sizes decide.
Values transpose_conv_with_bias(Operation& op) {
  const Ints fields = struct_fields(op, kStrideY + 1);
  const Ints& from = op.tensor(0).shape;
  const Ints& to = op.result().shape;
  if (from.size() != 4 || to.size() != 4) Operation::unsupported("does not state the size of its result");
  Value* x = op.floats(0);
  const auto grown = [&](int64_t axis, int64_t stride) {
    return op.add(op.mul(op.size_of(x, axis), op.integer(stride)), op.integer(to[axis] - (from[axis] * stride)));
  };
  Value* sizes =
      op.call("Pack", {op.size_of(x, 0), grown(1, fields[kStrideY]), grown(2, fields[kStrideX]), op.integer(to[3])});
  Value* filter = op.transpose(op.floats(1), {1, 2, 0, 3});
  return {op.add(op.call("Conv2DBackpropInput", {sizes, filter, x}, window(fields)), op.floats(2))};
}

}  // namespace pb2onnx::tflite
