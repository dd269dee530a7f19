// The ops that the reader of TensorFlow Lite writes, and that TensorFlow lacks.
#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

// real = (level - zero) * scale, with one scale or one for each place along an axis.
class LiteGrid {
 public:
  LiteGrid(OpContext& op, DType levels) : op_(op), levels_(levels), axis_(op.attr<int64_t>("axis")) {
    const Floats& scales = op.attr<Floats>("scales");
    const Ints& zeros = op.attr<Ints>("zeros");
    const Ints shape = scales.size() == 1 ? Ints{} : Ints{std::ssize(scales)};
    scales_ = op.constant(Tensor::from_doubles(DType::f32, shape, std::vector<double>(scales.begin(), scales.end())));
    zeros_ = op.constant(Tensor::from_ints(levels, shape, zeros));
  }

  // Whether QuantizeLinear and DequantizeLinear can say it at this opset.
  bool is_linear() const {
    constexpr int kHasOps = 10;
    constexpr int kHasChannels = 13;
    constexpr int kHasInt16 = 21;
    const int opset = op_.target().opset;
    const size_t widest = opset >= kHasInt16 ? 2 : 1;
    return byte_width(levels_) <= widest && opset >= (has_channels() ? kHasChannels : kHasOps);
  }

  Value* apply(std::string_view name, Value* x) const {
    return op_.emit(name, {x, scales_, zeros_}, has_channels() ? Attributes{{"axis", axis_}} : Attributes{});
  }

  Value* scales_for(Value* x) const { return aligned(scales_, x); }
  // Null where they are all 0.
  Value* zeros_for(Value* x) const {
    return zeros_->uniform_value() == 0.0 ? nullptr : aligned(op_.cast(zeros_, DType::f32), x);
  }

 private:
  bool has_channels() const { return scales_->rank() > 0; }

  Value* aligned(Value* list, const Value* x) const {
    if (!has_channels()) return list;
    Ints shape(x->rank() - normalise_axis(axis_, x->rank()), 1);
    shape[0] = -1;
    return op_.reshape(list, shape);
  }

  OpContext& op_;
  DType levels_;
  int64_t axis_;
  Value* scales_;
  Value* zeros_;
};

Outputs quantize(OpContext& op) {
  const DType levels = op.output_dtype();
  const LiteGrid grid(op, levels);
  const Term x = term(op, 0).to(DType::f32);
  if (grid.is_linear()) return grid.apply("QuantizeLinear", x);
  Term steps = (x / grid.scales_for(x)).apply("Round");
  if (Value* zeros = grid.zeros_for(x)) steps = steps + zeros;
  return op.emit("Clip", {steps, x.number(lowest_value(levels)), x.number(highest_value(levels))});
}

Outputs dequantize(OpContext& op) {
  const Term levels = term(op, 0);
  const LiteGrid grid(op, levels->dtype());
  if (grid.is_linear()) return grid.apply("DequantizeLinear", levels);
  Term steps = levels.to(DType::f32);
  if (Value* zeros = grid.zeros_for(levels)) steps = steps - zeros;
  return steps * grid.scales_for(levels);
}

Outputs prelu(OpContext& op) { return op.emit("PRelu", op.input_range(0, 2)); }

}  // namespace

void add_lite(Table& table) {
  table.add("LiteQuantize", quantize);
  table.add("LiteDequantize", dequantize);
  table.add("LitePrelu", prelu);
}

}  // namespace pb2onnx::lower
