// Ops without weights or state that differ from TensorFlow's, or that TensorFlow spells out.
#include <cmath>
#include <numbers>

#include "read/tf/ops/constants.h"
#include "read/tflite/ops.h"

namespace pb2onnx::tflite {
namespace {

// The kernels take any tensor of one element for a scalar.
Value* as_scalar(const Operation& op, size_t input) {
  return op.tensor(input).shape.empty() ? op.input(input) : op.reshape(op.input(input), {});
}

}  // namespace

Values concatenation(Operation& op) { return {op.concat(op.inputs(), op.option("axis"))}; }

// QUANTIZE and DEQUANTIZE differ only in the type of their result.
Values same_numbers(Operation& op) { return {op.floats(0)}; }

// A sparse constant is dense once it is read.
Values densify(Operation& op) { return {op.held(0)}; }

Values cast(Operation& op) {
  Values results = op.call_own({op.levels(0)});
  const TensorDef& result = op.result();
  return op.writer().held_type(result) == result.dtype ? results : Values{op.writer().to_real(results[0], result)};
}

Values l2_normalization(Operation& op) {
  constexpr double kLeastNorm = 1e-6;
  Value* x = op.real(0);
  Value* norm = op.call("Sqrt", {op.reduce_last("Sum", op.call("Square", {x}))});
  return {op.call("RealDiv", {x, op.call("Maximum", {norm, op.number(kLeastNorm)})})};
}

Values relu_n1_to_1(Operation& op) { return {op.writer().clamp(op.floats(0), -1, 1)}; }

Values relu_0_to_1(Operation& op) { return {op.writer().clamp(op.floats(0), 0, 1)}; }

Values prelu(Operation& op) {
  return op.sketch().typed_op("LitePrelu", {op.floats(0), op.floats(1)}, {}, {DType::f32}).outputs();
}

Values hard_swish(Operation& op) {
  Value* x = op.floats(0);
  return {op.mul(x, op.mul(op.call("Relu6", {op.add(x, op.number(3))}), op.number(1.0 / 6)))};
}

Values gelu(Operation& op) {
  Value* x = op.floats(0);
  Value* curve = nullptr;
  if (op.option("approximate") == 0) {
    curve = op.call("Erf", {op.call("RealDiv", {x, op.number(std::numbers::sqrt2)})});
  } else {
    constexpr double kCubic = 0.044715;
    Value* sum = op.add(x, op.mul(op.call("Pow", {x, op.number(3)}), op.number(kCubic)));
    curve = op.call("Tanh", {op.mul(sum, op.number(std::numbers::sqrt2 * std::numbers::inv_sqrtpi))});
  }
  return {op.mul(op.mul(x, op.number(0.5)), op.add(curve, op.number(1)))};
}

Values softmax(Operation& op) {
  const auto beta = op.option<float>("beta");
  return {op.call("Softmax", {beta == 1 ? op.floats(0) : op.mul(op.floats(0), op.number(beta))})};
}

// A second input counts only if it is a list of int32. Among the options, [0] is how old files ask for a scalar.
Values reshape(Operation& op) {
  const Ints stated = op.option<Ints>("new_shape");
  const bool has_list = op.has(1) && op.tensor(1).dtype == DType::i32 &&
                        (op.tensor(1).shape.size() == 1 ||
                         (op.tensor(1).shape.empty() && stated.empty() && !tf::constant_behind(op.held(1))));
  return {op.call("Reshape", {op.input(0), has_list ? op.held(1) : op.ints(stated == Ints{0} ? Ints{} : stated)})};
}

Values pad(Operation& op) {
  Value* x = op.input(0);
  if (op.has(2)) return {op.call("PadV2", {x, op.held(1), as_scalar(op, 2)})};
  const Grid& grid = op.result().grid;
  if (grid.empty() || !is_integer(x->dtype())) return {op.call("Pad", {x, op.held(1)})};
  return {op.call("PadV2", {x, op.held(1), op.sketch().scalar(x->dtype(), static_cast<double>(grid.zeros[0]))})};
}

Values mirror_pad(Operation& op) {
  return {op.call("MirrorPad", op.inputs(), {{"mode", op.option("mode") == 0 ? "REFLECT" : "SYMMETRIC"}})};
}

Values gather(Operation& op) {
  const Values inputs{op.input(0), op.held(1), op.integer(op.option("axis"))};
  return {op.call("GatherV2", inputs, {{"batch_dims", op.option("batch_dims")}})};
}

Values with_scalar_second(Operation& op) { return op.call_own({op.input(0), as_scalar(op, 1)}); }

Values strided_slice(Operation& op) {
  Value* end = op.option("offset") == 0 ? op.held(2) : op.add(op.held(1), op.held(2));
  Attributes masks;
  for (const char* mask : {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"})
    masks.set(mask, op.option(mask));
  return {op.call("StridedSlice", {op.input(0), op.held(1), end, op.held(3)}, std::move(masks))};
}

// The start moves so that the update fits.
Values dynamic_update_slice(Operation& op) {
  Value* sizes = op.call("Shape", {op.input(1)});
  Value* wanted = op.call("Maximum", {op.cast(op.held(2), DType::i32), op.integer(0)});
  Value* start = op.call("Minimum", {wanted, op.sub(op.call("Shape", {op.input(0)}), sizes)});
  return {op.call("TensorStridedSliceUpdate",
                  {op.input(0), start, op.add(start, sizes), op.call("OnesLike", {sizes}), op.input(1)})};
}

// Unlike TensorFlow's, it also drops a box whose overlap equals the threshold, and does so in soft suppression too.
Values non_max_suppression(Operation& op) {
  constexpr double kJustBelowOne = 1 - 0x1p-24;
  Values inputs = op.inputs();
  inputs.resize(std::max<size_t>(inputs.size(), 4));
  inputs[3] = op.mul(op.real(3), op.number(kJustBelowOne));
  const Values results = op.call_own(inputs, {{"pad_to_max_output_size", true}});
  if (inputs.size() > 5) results[0]->producer()->attributes.set("always_suppresses", true, true);
  return results;
}

}  // namespace pb2onnx::tflite
