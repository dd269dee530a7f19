// Fake quantisation. With 8 bits and a fixed range it becomes QuantizeLinear and DequantizeLinear, the pair from which
// runtimes make integer kernels. A layer's weights are stored as their levels. All else follows TensorFlow's formula.
#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>

#include "ir/facts.h"
#include "lower/eight_bit.h"
#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

// The whole numbers that stand for real ones.
struct Levels {
  Term lowest;
  Term highest;
};

// real = (level - zero) * step
struct Grid {
  Levels levels;
  Term step;
  Term zero;

  Term clamp(const Term& x) const { return x.clamped((levels.lowest - zero) * step, (levels.highest - zero) * step); }
};

bool is_positive_constant(const Term& x) {
  return x->constant() && std::ranges::all_of(x->constant()->to_doubles(),
                                              [](double number) { return number > 0 && std::isnormal(number); });
}

// A grid as QuantizeLinear and DequantizeLinear take it.
struct Linear {
  Term step;
  Term zero;
  Attributes attributes;

  Term apply(std::string_view op, const Term& x) const {
    return x.lift(x.builder().emit(op, {x, step, zero}, attributes));
  }
};

// `axis` is that of the channels, where each has its own grid.
std::optional<Linear> as_linear(const Term& x, const Grid& grid, std::optional<int64_t> axis) {
  constexpr int kHasChannels = 13;
  const Target& target = x.builder().target();
  const std::optional<double> highest = grid.levels.highest->uniform_value();
  const std::optional<double> lowest = grid.levels.lowest->uniform_value();
  const bool is_signed = highest == 127.0 && lowest < 0.0;
  const bool is_unsigned = highest == 255.0 && lowest >= 0.0;
  if (x->dtype() != DType::f32 || !(is_signed || is_unsigned) || !is_positive_constant(grid.step)) return std::nullopt;
  const bool has_channels = axis && grid.step->constant()->size() != 1;
  if (!target.has("QuantizeLinear") || (has_channels && (target.opset < kHasChannels || !x->has_rank()))) {
    return std::nullopt;
  }
  const Term step = has_channels ? grid.step.flatten() : grid.step.as_scalar();
  Linear linear{
      step, grid.zero.expand(grid.step.shape()).reshape(step.shape()).to(is_signed ? DType::i8 : DType::u8), {}};
  if (has_channels) linear.attributes.set("axis", normalise_axis(*axis, x->rank()));
  return linear;
}

// Whether the op's result is only ever the weights of a layer, which need not be a constant in ONNX.
bool gives_weights(const OpContext& op) {
  return std::ranges::all_of(op.node().output()->uses(), [](const Use& use) {
    const std::string& user = use.node->op;
    return use.index == 1 && (user == "Conv2D" || user == "DepthwiseConv2dNative" || user == "MatMul");
  });
}

// `count_steps` gives each element's distance from 0, in whole steps, as TensorFlow computes it.
Term snap_to_grid(OpContext& op, const Grid& grid, std::optional<int64_t> axis,
                  const std::function<Term()>& count_steps) {
  const Term x = term(op, 0);
  const std::optional<Linear> linear = as_linear(x, grid, axis);
  if (!linear || (x->constant() && !gives_weights(op))) return count_steps() * grid.step;
  const DType stored = linear->zero->dtype();
  // QuantizeLinear rounds a tie in its own way. Raw data, such as pixels, may be full of ties.
  if (Facts().is_raw(x)) return linear->apply("DequantizeLinear", (count_steps() + grid.zero).to(stored));
  const bool is_narrow = grid.levels.lowest->uniform_value() != lowest_value(stored);
  const Term bounded = is_narrow ? x.at_least((grid.levels.lowest - grid.zero) * grid.step) : x;
  return linear->apply("DequantizeLinear", linear->apply("QuantizeLinear", bounded));
}

Outputs fake_quant(OpContext& op, const Term& least, const Term& most, std::optional<int64_t> axis = std::nullopt) {
  const Term x = term(op, 0);
  const int64_t bits = op.attr<int64_t>("num_bits");
  if (bits < 2 || bits > 16) refuse_invalid("num_bits must be between 2 and 16");
  const Levels levels{x.number(op.flag("narrow_range") ? 1 : 0), x.number(std::ldexp(1, static_cast<int>(bits)) - 1)};
  // A range of [0, 0], as before any training, gives zeros.
  const Term is_unset = least.equals(0) && most.equals(0);
  const Term step = (most - least) / (levels.highest - levels.lowest);
  const Term divisor = is_unset.choose(1, step);
  // The range is nudged, so that a real 0 falls on a level.
  const Term zero = (levels.lowest - least / divisor).clamped(levels.lowest, levels.highest).rounded_half_away();
  const Grid grid{levels, step, zero};
  return snap_to_grid(op, grid, axis, [&] {
    const Term first = levels.lowest - zero;
    const Term shifted = grid.clamp(x) - first * step;
    // The kernels differ in this, and so do their ties.
    const Term steps = op.node().op == "FakeQuantWithMinMaxVars"
                           ? shifted / divisor
                           : shifted * is_unset.choose(1, (levels.highest - levels.lowest) / (most - least));
    return (steps + first + 0.5).apply("Floor");
  });
}

Outputs fake_quant_with_args(OpContext& op) {
  const Term x = term(op, 0);
  return fake_quant(op, x.number(op.attr<float>("min")), x.number(op.attr<float>("max")));
}

Outputs fake_quant_with_vars(OpContext& op) { return fake_quant(op, term(op, 1), term(op, 2)); }
Outputs fake_quant_per_channel(OpContext& op) { return fake_quant(op, term(op, 1), term(op, 2), -1); }

// To these ops an axis of -1 means none.
std::optional<int64_t> channel_axis(OpContext& op) {
  const int64_t axis = op.attr<int64_t>("axis");
  return axis == -1 ? std::nullopt : std::optional(normalise_axis(axis, op.input(0)->rank()));
}

Ints other_axes(const Term& x, int64_t axis) {
  Ints axes = identity_permutation(x->rank());
  axes.erase(axes.begin() + axis);
  return axes;
}

// An end of the range, shaped to broadcast over the first input.
Term given_end(OpContext& op, size_t input, std::optional<int64_t> axis) {
  const Term end = term(op, input);
  return axis ? end.with_rank(1).unsqueeze(other_axes(term(op, 0), *axis)) : end.as_scalar();
}

Term measured_end(std::string_view reduction, const Term& x, std::optional<int64_t> axis) {
  return axis ? x.reduce(reduction, other_axes(x, *axis), true) : x.reduce_all(reduction);
}

Levels symmetric_levels(OpContext& op, const Term& x) {
  const Term bits =
      op.input_count() > 3 ? term(op, 3).to(x->dtype()) : x.number(static_cast<double>(op.attr<int64_t>("num_bits")));
  const Term count = combine("Pow", 2, bits);
  const int narrowing = op.flag("narrow_range") ? 1 : 0;
  if (!op.flag("signed_input")) return {x.number(0), count - 1};
  return {narrowing - count / 2, count / 2 - 1};
}

// The levels for each unit at which an end of the range reaches its level. The end that needs the fewer sets the scale.
Term scale_for(const Term& level, const Term& end) {
  return (level * end > 0).choose(level / end, highest_value(end->dtype()));
}

Outputs quantize_and_dequantize(OpContext& op) {
  const Term x = term(op, 0);
  const std::optional<int64_t> axis = channel_axis(op);
  const bool is_given = op.flag("range_given");
  const bool rounds_up = op.has_attr("round_mode") && op.attr<std::string>("round_mode") == "HALF_UP";
  const Term least = is_given ? given_end(op, 1, axis) : measured_end("ReduceMin", x, axis);
  const Term most = is_given ? given_end(op, 2, axis) : measured_end("ReduceMax", x, axis);
  const Levels levels = symmetric_levels(op, x);

  const Term low_scale = scale_for(levels.lowest, least);
  const Term high_scale = scale_for(levels.highest, most);
  const Grid grid{levels, (low_scale < high_scale).choose(least / levels.lowest, most / levels.highest), x.number(0)};
  return snap_to_grid(op, grid, axis, [&] {
    const Term scaled = (is_given ? grid.clamp(x) : x) * low_scale.at_most(high_scale);
    return rounds_up ? (scaled + 0.5).apply("Floor") : scaled.apply("Round");
  });
}

Outputs dequantize(OpContext& op) {
  const std::optional<int64_t> axis = channel_axis(op);
  const auto& mode = op.attr<std::string>("mode");
  const double narrowing = op.flag("narrow_range") ? 1 : 0;
  const double lowest = lowest_value(op.input(0)->dtype());
  const double highest = highest_value(op.input(0)->dtype());
  const Term levels = term(op, 0).to(DType::f32);
  const Term least = given_end(op, 1, axis);
  const Term most = given_end(op, 2, axis);
  if (mode == "SCALED") {
    return levels * (lowest == 0 ? most / highest : (most / highest).at_least(least / (lowest + narrowing)));
  }
  if (mode == "MIN_COMBINED") return (levels - lowest) * ((most - least) / (highest - lowest)) + least;
  return Quantised{term(op, 0), {least, most}}.reals();
}

// The range is first widened, to hold 0 and to be no narrower than `ensure_minimum_range`.
Outputs quantize(OpContext& op) {
  const Term x = term(op, 0);
  const DType dtype = op.output_dtype();
  const std::optional<int64_t> axis = channel_axis(op);
  const auto& mode = op.attr<std::string>("mode");
  const bool rounds_to_even = op.attr<std::string>("round_mode") == "HALF_TO_EVEN";
  const Levels levels{x.number(lowest_value(dtype) + (op.flag("narrow_range") && mode == "SCALED" ? 1 : 0)),
                      x.number(highest_value(dtype))};
  const Range given{given_end(op, 1, axis), given_end(op, 2, axis)};
  const Term margin = given.reach().at_least(1) * op.attr<float>("ensure_minimum_range");
  Range range{given.least.at_most(0), given.most.at_least(given.least.at_most(0) + margin).at_least(0)};
  Term result = x;
  if (mode == "MIN_FIRST") {
    result = range.levels_of(x, dtype);
  } else if (mode == "SCALED") {
    const Term scale = scale_for(levels.lowest, range.least).at_most(scale_for(levels.highest, range.most));
    range = {levels.lowest / scale, levels.highest / scale};
    const Term scaled = x.clamped(range.least, range.most) * scale;
    result = rounds_to_even ? scaled.apply("Round") : scaled.rounded_half_away();
  } else {
    const Term scale = (levels.highest - levels.lowest) / (range.most - range.least);
    const Term scaled = (x.clamped(range.least, range.most) - range.least) * scale;
    result = is_unsigned(dtype) ? scaled + 0.5 : (scaled + levels.lowest).rounded_half_away();
  }
  return axis ? Outputs{result, range.least.flatten(), range.most.flatten()} : Outputs{result, range.least, range.most};
}

}  // namespace

void add_quantisation(Table& table) {
  table.add("Dequantize", dequantize);
  table.add("QuantizeV2", quantize);
  table.add("FakeQuantWithMinMaxArgs", fake_quant_with_args);
  table.add("FakeQuantWithMinMaxVars", fake_quant_with_vars);
  table.add("FakeQuantWithMinMaxVarsPerChannel", fake_quant_per_channel);
  table.add({"QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4"}, quantize_and_dequantize);
}

}  // namespace pb2onnx::lower
