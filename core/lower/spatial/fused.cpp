// Ops that TensorFlow's graph optimisers make from several. Each is taken apart again.
#include <cstddef>
#include <numbers>
#include <string>

#include "lower/spatial/convolution.h"
#include "lower/spatial/normalisation.h"
#include "lower/spatial/resize.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

Value* gelu(OpContext& op, Value* x, bool is_exact) {
  constexpr double kCubicTerm = 0.044715;
  Value* curve = nullptr;
  if (is_exact) {
    curve = op.emit("Erf", {op.div(x, std::numbers::sqrt2)});
  } else {
    Value* cubic = op.add(x, op.mul(op.binary("Pow", x, 3), kCubicTerm));
    curve = op.emit("Tanh", {op.mul(cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)});
  }
  return op.mul(op.mul(x, 0.5), op.add(curve, 1));
}

Value* activate(OpContext& op, Value* x, const std::string& name) {
  if (name == "Relu" || name == "Elu" || name == "Tanh" || name == "Sigmoid") return op.emit(name, {x});
  if (name == "Relu6") return op.emit("Clip", {x, op.scalar(x->dtype(), 0), op.scalar(x->dtype(), 6)});
  if (name == "LeakyRelu") return op.emit("LeakyRelu", {x}, {{"alpha", op.attr<float>("leakyrelu_alpha")}});
  if (name == "GeluExact" || name == "GeluApproximate") return gelu(op, x, name == "GeluExact");
  op.unsupported(cat("it has ", name, " fused into it"), "Convert the graph as it was before it was optimised.");
}

// The steps of `fused_ops` take their operands, in order, from the inputs after the first two.
Value* apply_fused_ops(OpContext& op, const ImageFormat& format, Value* y) {
  op.ignore({"num_args", "num_host_args", "TArgs", "epsilon", "leakyrelu_alpha"});
  size_t next = 2;
  for (const std::string& step : op.attr<Strings>("fused_ops")) {
    if (step == "BiasAdd") {
      // TensorFlow.js broadcasts it, and its models have whole matrices here.
      Value* bias = op.input(next++);
      y = format.channels_last ? op.add(y, bias) : add_bias(op, y, op.flatten(bias), false);
    } else if (step == "Add") {
      y = op.add(y, op.input(next++));
    } else if (step == "Prelu") {  // TensorFlow.js's
      y = op.emit("PRelu", {y, op.input(next++)});
    } else if (step == "FusedBatchNorm") {
      const Values given = op.input_range(next, 4);
      next += given.size();
      y = batch_norm(op, format, y,
                     {.scale = given[0],
                      .offset = given[1],
                      .mean = given[2],
                      .variance = given[3],
                      .epsilon = op.attr<float>("epsilon")});
    } else {
      y = activate(op, y, step);
    }
  }
  return y;
}

Outputs fused_conv(OpContext& op) {
  if (!is_floating(op.input(0)->dtype())) op.unsupported("it is quantised for a GPU");
  const ImageFormat format = read_format(op);
  return apply_fused_ops(op, format, convolution(op, format, op.input(0), op.input(1)));
}

Outputs fused_depthwise_conv(OpContext& op) {
  op.ignore({"explicit_paddings"});  // TensorFlow.js lists them whatever the padding
  const ImageFormat format = read_format(op);
  return apply_fused_ops(op, format, depthwise_convolution(op, format, op.input(0), op.input(1)));
}

Outputs fused_matmul(OpContext& op) {
  Value* a = op.with_rank(op.input(0), 2);
  Value* b = op.with_rank(op.input(1), 2);
  if (op.flag("transpose_a")) a = op.transpose(a, {1, 0});
  if (op.flag("transpose_b")) b = op.transpose(b, {1, 0});
  return apply_fused_ops(op, {.rank = 2}, op.emit("MatMul", {a, b}));
}

// Mirrors the edges of the height and the width. REFLECT leaves the edge itself out, and SYMMETRIC repeats it.
Value* mirror_edges(OpContext& op, Value* x, Value* paddings) {
  const bool reflects = op.attr<std::string>("mode") == "REFLECT";
  paddings = op.to_int64(paddings);
  if (reflects) return op.emit("Pad", {x, op.flatten(op.transpose(paddings, {1, 0}))}, {{"mode", "reflect"}});
  for (const int64_t axis : {1, 2}) {
    Value* sides = op.gather(paddings, axis);
    Value* size = op.size_of(x, axis);
    Value* at = op.range(op.neg(op.gather(sides, 0)), op.add(size, op.gather(sides, 1)));
    at = op.max(at, op.sub(-1, at));
    x = op.gather(x, op.min(at, op.sub(op.sub(op.mul(size, 2), 1), at)), axis);
  }
  return x;
}

Outputs fused_pad_conv(OpContext& op) {
  return convolution(op, {}, mirror_edges(op, op.with_rank(op.input(0), 4), op.input(1)), op.input(2));
}

Outputs fused_resize_and_pad_conv(OpContext& op) {
  const Grid grid = op.flag("resize_align_corners") ? Grid::corners : Grid::legacy;
  Value* resized = op.cast(resize_bilinear(op, op.input(0), op.input(1), grid), op.input(0)->dtype());
  return convolution(op, {}, mirror_edges(op, resized, op.input(2)), op.input(3));
}

}  // namespace

void add_fused(Table& table) {
  table.add("_FusedConv2D", fused_conv, "Not for int8.");
  table.add("_FusedDepthwiseConv2dNative", fused_depthwise_conv);
  table.add("_FusedMatMul", fused_matmul);
  table.add("FusedPadConv2D", fused_pad_conv);
  table.add("FusedResizeAndPadConv2D", fused_resize_and_pad_conv);
}

}  // namespace pb2onnx::lower
