// The ops of TensorFlow 1's eight-bit graphs. Their ranges are computed at run time, so ONNX's integer layers, which
// want one scale for the result, do not fit. The sums are made in float32, where whole numbers are exact up to 2^24.
#include "lower/eight_bit.h"

#include "lower/idioms.h"
#include "lower/spatial/convolution.h"
#include "lower/spatial/resize.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

double step_count(DType dtype) { return highest_value(dtype) - lowest_value(dtype); }

Range range_at(OpContext& op, size_t first) { return {term(op, first).as_scalar(), term(op, first + 1).as_scalar()}; }

// The ends follow the tensor; or, where there are two tensors, the second.
Quantised only_operand(OpContext& op) { return {term(op, 0), range_at(op, op.input_count() - 2)}; }
Quantised operand(OpContext& op, size_t index) { return {term(op, index), range_at(op, 2 + (2 * index))}; }

Outputs with_range(const Term& levels, const Range& range) { return {levels, range.least, range.most}; }

// Each level's distance from that of 0. Weights stay in 8 bits in the file.
Term from_zero(const Quantised& x) {
  Builder& builder = x.levels.builder();
  const Term zero = x.range.unclamped_levels_of(x.range.least.number(0), x.levels->dtype());
  const bool is_weights =
      x.levels->constant() && x.levels->dtype() == DType::u8 && builder.target().has("DequantizeLinear");
  if (!is_weights || !(zero->uniform_value() >= 0 && zero->uniform_value() <= highest_value(DType::u8))) {
    return x.levels.to(DType::f32) - zero;
  }
  return zero.lift(builder.emit("DequantizeLinear", {x.levels, zero.number(1), zero.to(DType::u8)}));
}

// `multiply` gives sums of products of its two operands.
Outputs product(OpContext& op, const std::function<Value*(const Term&, const Term&)>& multiply) {
  const Quantised a = operand(op, 0);
  const Quantised b = operand(op, 1);
  const Term step = a.range.step(a.levels->dtype()) * b.range.step(b.levels->dtype());
  return with_range({op, multiply(from_zero(a), from_zero(b))},
                    {step * lowest_value(op.output_dtype()), step * highest_value(op.output_dtype())});
}

Outputs quantized_conv(OpContext& op) {
  return product(op, [&](const Term& x, const Term& filter) { return convolution(op, {}, x, filter); });
}

Outputs quantized_mat_mul(OpContext& op) {
  op.ignore({"Tactivation"});
  const auto matrix = [&](const Term& x, std::string_view flag) {
    return op.flag(flag) ? x.transpose({1, 0}) : x.with_rank(2);
  };
  return product(op, [&](const Term& a, const Term& b) {
    return op.emit("MatMul", {matrix(a, "transpose_a"), matrix(b, "transpose_b")});
  });
}

Outputs quantized_mul(OpContext& op) {
  return product(op, [](const Term& a, const Term& b) { return a * b; });
}

// The sum's range is symmetric, with room to spare.
Outputs quantized_add(OpContext& op) {
  const int headroom = op.node().op == "QuantizedBiasAdd" ? 1 << 17 : 1 << 14;
  const Quantised a = operand(op, 0);
  const Quantised b = operand(op, 1);
  const Term most = a.range.reach().at_least(b.range.reach()) * headroom;
  const Range range{-most, most};
  const auto widened = [&](const Quantised& x) { return range.levels_of(x.reals(), DType::i32).to(DType::i32); };
  return with_range(widened(a) + widened(b), range);
}

Outputs quantized_relu(OpContext& op) {
  const Quantised x = only_operand(op);
  const DType dtype = x.levels->dtype();
  const auto level_of = [&](double real) { return x.range.levels_of(x.range.least.number(real), dtype).to(dtype); };
  const Term positive = x.levels.at_least(level_of(0));
  return with_range(op.node().op == "QuantizedRelu6" ? positive.at_most(level_of(6)) : positive, x.range);
}

Outputs quantized_reshape(OpContext& op) {
  const Quantised x = only_operand(op);
  return with_range(x.levels.reshape(as_index_vector(op, op.input(1))), x.range);
}

Outputs quantized_pool(OpContext& op) {
  const Quantised x = only_operand(op);
  const ImageFormat format;
  const Window window =
      read_window(op, format, to_dims(format.spatial_part(op, op.attr<Ints>("ksize"), "window sizes")),
                  format.spatial_part(op, op.attr<Ints>("strides"), "strides"), {1, 1});
  Value* image = format.to_onnx(op, x.levels.to(DType::f32));
  if (op.node().op == "QuantizedMaxPool")
    return with_range({op, format.from_onnx(op, max_pool(op, image, window))}, x.range);
  // The mean is rounded down. One that is not whole lies at least this far below the next level.
  const double gap = 1.0 / static_cast<double>(pb2onnx::product(window.kernel).value());
  return with_range((Term(op, format.from_onnx(op, average_pool(op, image, window))) + gap / 2).apply("Floor"),
                    x.range);
}

// The parts are followed by their minima, and those by their maxima.
Outputs quantized_concat(OpContext& op) {
  const size_t count = (op.input_count() - 1) / 3;
  const DType dtype = op.output_dtype();
  std::vector<Quantised> parts;
  for (size_t i = 1; i <= count; ++i) {
    parts.push_back({term(op, i), {term(op, count + i).as_scalar(), term(op, (2 * count) + i).as_scalar()}});
  }
  Range range{parts.at(0).range.least.number(0), parts[0].range.most};
  for (const Quantised& part : parts)
    range = {range.least.at_most(part.range.least), range.most.at_least(part.range.most)};
  if (!is_unsigned(dtype)) range = {-range.reach(), range.reach()};
  Values levels;
  for (const Quantised& part : parts) levels.push_back(range.levels_of(part.reals(), dtype).to(dtype));
  return with_range({op, op.concat(levels, op.constant_int(0, "the axis"))}, range);
}

// In TensorFlow's fixed point, which has 7 bits after the point.
Outputs quantized_resize(OpContext& op) {
  constexpr int kOne = 128;
  const Quantised x = only_operand(op);
  if (x.levels->dtype() != DType::u8) op.unsupported("its image is not quint8");
  const Grid grid = read_grid(op);
  Value* sizes = read_new_sizes(op, op.input(1));
  Term image = x.levels.with_rank(4).to(DType::i32);
  for (const int64_t axis : {2, 1}) {
    const ResizedAxis along = resized_axis(op, image, sizes, axis);
    const Term places{op, source_coordinates(op, along, grid)};
    const Term before = places.apply("Floor");
    const Term shares = ((places - before) * kOne).to(DType::i32).unsqueeze(axis == 2 ? Ints{1} : Ints{1, 2});
    const Term first = image.gather(pixel_indices(op, along, before), axis);
    const Term rise = image.gather(pixel_indices(op, along, places.apply("Ceil")), axis) - first;
    image = axis == 2 ? first * kOne + rise * shares : first + rise / kOne * shares;
  }
  return with_range((image + kOne / 2) / kOne, x.range);
}

Outputs quantized_instance_norm(OpContext& op) {
  const Quantised x = only_operand(op);
  const Term levels = x.levels.with_rank(4).to(DType::f32);
  const Term centred = (levels - levels.reduce("ReduceMean", {1, 2}, true)) * x.range.step(DType::u8);
  const Term variance = (centred * centred).reduce("ReduceMean", {1, 2}, true);
  const Term normalised = centred / (variance + op.attr<float>("variance_epsilon")).apply("Sqrt");
  Range range{levels.number(op.attr<float>("given_y_min")), levels.number(op.attr<float>("given_y_max"))};
  if (!op.flag("output_range_given")) range = {normalised.reduce_all("ReduceMin"), normalised.reduce_all("ReduceMax")};
  range.most = range.most.at_least(range.least + op.attr<float>("min_separation"));
  return with_range(range.levels_of(normalised, DType::u8), range);
}

// Each of the five tensors is followed by its range. The result's is fixed, with 2048 levels to a unit.
Outputs quantized_batch_norm(OpContext& op) {
  constexpr int kOne = 2048;
  constexpr double kMost = 0x1p20;
  const auto reals = [&](size_t index) {
    return Quantised{term(op, 3 * index), range_at(op, (3 * index) + 1)}.reals();
  };
  const auto levels_of = [&](const Term& x) { return (x * kOne).rounded_half_away().to(DType::i32); };
  Term scale = 1 / (reals(2) + op.attr<float>("variance_epsilon")).apply("Sqrt");
  if (op.flag("scale_after_normalization")) scale = scale * reals(4);
  return with_range(levels_of(reals(0)) * levels_of(scale) / kOne + levels_of(reals(3) - reals(1) * scale),
                    {scale.number(-kMost), scale.number(kMost)});
}

// In float64, since a float32 cannot tell the levels of an int32 apart.
Term real_of(const Term& level, const Range& range) {
  const Term step = (range.most - range.least).to(DType::f64) / step_count(DType::i32);
  const Term first = (range.least / step.to(DType::f32)).rounded_half_away() * step.to(DType::f32);
  const Term real = first.to(DType::f64) + (level.to(DType::f64) - lowest_value(DType::i32)) * step;
  return step.equals(0).choose(range.least, real.to(DType::f32));
}

// The range of the levels that occur, widened down to 0.
Range used_range(const Quantised& x) {
  return {real_of(x.levels.reduce_all("ReduceMin"), x.range).at_most(0),
          real_of(x.levels.reduce_all("ReduceMax"), x.range)};
}

// From int32 to uint8, in TensorFlow's fixed point, which has 16 bits after the point.
Outputs narrowed(const Quantised& x, const Range& range) {
  constexpr double kOne = 0x1p16;
  const auto whole = [](const Term& number) { return number.to_int64().to(DType::f64); };
  const Term width = range.most - range.least;
  const Term per_unit = width.equals(0).choose(0, 255 / width.to(DType::f64));
  const Term scale = whole(per_unit * kOne * (x.range.most - x.range.least).to(DType::f64));
  const Term middle = whole((x.range.least + x.range.most) / 2 * per_unit.to(DType::f32) * kOne);
  const Term offset = middle - (range.least.to(DType::f64) * per_unit * kOne).rounded_half_away() + kOne / 2;
  const Term levels = ((x.levels.to(DType::f64) * (scale * 0x1p-32) + offset) / kOne).apply("Floor");
  return with_range(levels.clamped(0, 255), range);
}

Quantised wide_operand(OpContext& op) {
  if (op.input(0)->dtype() != DType::i32) op.unsupported("its input is not qint32");
  return {term(op, 0), range_at(op, 1)};
}

Outputs requantization_range(OpContext& op) {
  const Range range = used_range(wide_operand(op));
  return {range.least, range.most};
}

Outputs requantize(OpContext& op) {
  if (op.output_dtype() != DType::u8) op.unsupported("its result is not quint8");
  const Quantised x = wide_operand(op);
  return narrowed(x, op.input_count() > 3 ? range_at(op, 3) : used_range(x));
}

}  // namespace

Term Range::reach() const { return least.apply("Abs").at_least(most.apply("Abs")); }

Term Range::step(DType dtype) const { return (most - least) / step_count(dtype); }

Term Range::unclamped_levels_of(const Term& reals, DType dtype) const {
  const Term scale = most.equals(least).choose(0, step_count(dtype) / (most - least));
  return (reals * scale).rounded_half_away() - ((least * scale).rounded_half_away() - lowest_value(dtype));
}

Term Range::levels_of(const Term& reals, DType dtype) const {
  constexpr double kLastFloatInInt32 = 0x1p31 - 128;
  return unclamped_levels_of(reals, dtype)
      .clamped(lowest_value(dtype), std::min(highest_value(dtype), kLastFloatInInt32));
}

Term Quantised::reals() const {
  const Term step = range.step(levels->dtype());
  const Term first = step.equals(0).choose(range.least, (range.least / step).rounded_half_away() * step);
  return levels.to(DType::f32) * step + (first - lowest_value(levels->dtype()) * step);
}

void add_eight_bit(Table& table) {
  table.add({"QuantizedAdd", "QuantizedBiasAdd"}, quantized_add);
  table.add({"QuantizedAvgPool", "QuantizedMaxPool"}, quantized_pool);
  table.add("QuantizedBatchNormWithGlobalNormalization", quantized_batch_norm);
  table.add("QuantizedInstanceNorm", quantized_instance_norm);
  table.add("QuantizedResizeBilinear", quantized_resize, "Only quint8.");
  table.add("QuantizedConcat", quantized_concat, "The axis must be a constant.");
  table.add("QuantizedConv2D", quantized_conv);
  table.add("QuantizedMatMul", quantized_mat_mul);
  table.add("QuantizedMul", quantized_mul);
  table.add({"QuantizedRelu", "QuantizedRelu6"}, quantized_relu);
  table.add("QuantizedReshape", quantized_reshape);
  table.add("RequantizationRange", requantization_range);
  table.add({"QuantizeDownAndShrinkRange", "Requantize"}, requantize);
}

}  // namespace pb2onnx::lower
