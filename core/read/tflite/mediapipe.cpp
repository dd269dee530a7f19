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

Values max_pool_with_argmax(Operation& op) {
  const Ints fields = pool_fields(op, op.result(1));
  Value* x = op.floats(0);
  const Attributes attributes = window(fields).set("ksize", Ints{1, fields[kHeight], fields[kWidth], 1});
  Value* flat = op.sketch().op_multi("MaxPoolWithArgmax", {x}, Attributes(attributes).set("Targmax", DType::i32))[1];
  const auto in_window = [&](Value* place, int64_t axis, int64_t size) {
    Value* lacking = op.call("FloorMod", {op.call("Neg", {op.size_of(x, axis)}), op.integer(size)});
    if (fields[kPadding] == 1) place = op.add(place, op.call("Div", {lacking, op.integer(2)}));
    return op.call("FloorMod", {place, op.integer(size)});
  };
  Value* pixel = op.call("Div", {flat, op.size_of(x, 3)});
  Value* row = in_window(op.call("Div", {pixel, op.size_of(x, 2)}), 1, fields[kHeight]);
  Value* column = in_window(op.call("FloorMod", {pixel, op.size_of(x, 2)}), 2, fields[kWidth]);
  Value* index = op.cast(op.add(op.mul(row, op.integer(fields[kWidth])), column), DType::f32);
  constexpr double kAgainstRoundingDown = 0.1;
  return {op.activate(op.call("MaxPool", {x}, attributes), fields[kActivation]),
          op.add(index, op.number(kAgainstRoundingDown))};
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
