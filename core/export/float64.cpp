// Many ops have no kernel for float64. A cast to float32 would lose half of the digits, so they are spelled out.
// So are a convolution of integers, and a MaxPool of int64.
#include <numbers>
#include <unordered_map>

#include "export/legalise.h"
#include "ir/build/formulas.h"
#include "ir/build/taps.h"

namespace pb2onnx {
namespace {

constexpr Topic kFloat64{"float64"};

using Spelling = Value* (*)(const Node& node, Builder& b);

template <Value* (*Function)(Builder&, Value*)>
Value* of_input(const Node& node, Builder& b) {
  return Function(b, node.input(0));
}

Value* cosine(Builder& b, Value* x) {
  Value* sine_of_half = b.emit("Sin", {b.mul(x, 0.5)});
  return b.sub(1, b.mul(b.mul(sine_of_half, sine_of_half), 2));
}

Value* tangent(Builder& b, Value* x) { return b.div(b.emit("Sin", {x}), cosine(b, x)); }

// The float32 result is off by an angle so small that it equals its tangent.
Value* arc_tangent(Builder& b, Value* x) {
  constexpr double kVertical = 1e30;
  x = b.where(b.greater(b.emit("Abs", {x}), kVertical), b.mul(b.emit("Sign", {x}), kVertical), x);
  Value* guess = b.cast(b.emit("Atan", {b.cast(x, DType::f32)}), DType::f64);
  Value* sin = b.emit("Sin", {guess});
  Value* cos = cosine(b, guess);
  return b.add(guess, b.div(b.sub(b.mul(x, cos), sin), b.add(cos, b.mul(x, sin))));
}

Value* arc_sine(Builder& b, Value* x) {
  return arc_tangent(b, b.div(x, b.emit("Sqrt", {b.mul(b.sub(1, x), b.add(1, x))})));
}

Value* arc_cosine(Builder& b, Value* x) {
  return b.mul(arc_tangent(b, b.emit("Sqrt", {b.div(b.sub(1, x), b.add(1, x))})), 2);
}

Value* hyperbolic_cosine(Builder& b, Value* x) {
  return b.add(b.emit("Exp", {b.sub(x, std::numbers::ln2)}), b.emit("Exp", {b.sub(-std::numbers::ln2, x)}));
}

Value* hyperbolic_sine(Builder& b, Value* x) { return b.mul(b.emit("Tanh", {x}), hyperbolic_cosine(b, x)); }

// Far out, both inverse functions are log(2x), and x^2 would overflow.
Value* log_of_double_or(Builder& b, Value* x, Value* near_result) {
  constexpr double kFar = 1e9;
  return b.where(b.greater(x, kFar), b.add(b.emit("Log", {x}), std::numbers::ln2), near_result);
}

Value* area_sine(Builder& b, Value* x) {
  Value* size = b.emit("Abs", {x});
  Value* square = b.mul(x, x);
  Value* excess = b.add(size, b.div(square, b.add(b.emit("Sqrt", {b.add(square, 1)}), 1)));
  return b.mul(b.emit("Sign", {x}), log_of_double_or(b, size, log_one_plus(b, excess)));
}

Value* area_cosine(Builder& b, Value* x) {
  Value* root = b.mul(b.emit("Sqrt", {b.sub(x, 1)}), b.emit("Sqrt", {b.add(x, 1)}));
  return log_of_double_or(b, x, log_one_plus(b, b.add(b.sub(x, 1), root)));
}

Value* area_tangent(Builder& b, Value* x) { return b.mul(b.sub(log_one_plus(b, x), log_one_plus(b, b.neg(x))), 0.5); }

Value* elu(Builder& b, Value* x) { return b.where(b.less(x, 0), exp_minus_one(b, x), x); }

Value* selu(Builder& b, Value* x) {
  constexpr double kScale = 1.0507009873554805;
  constexpr double kScaledAlpha = 1.7580993408473768;
  return b.where(b.less(x, 0), b.mul(exp_minus_one(b, x), kScaledAlpha), b.mul(x, kScale));
}

Value* softplus(Builder& b, Value* x) {
  return b.add(b.max(x, 0), log_one_plus(b, b.emit("Exp", {b.neg(b.emit("Abs", {x}))})));
}

Value* softsign(Builder& b, Value* x) { return b.div(x, b.add(b.emit("Abs", {x}), 1)); }

Value* leaky_relu(const Node& node, Builder& b) {
  Value* x = node.input(0);
  return b.where(b.less(x, 0), b.mul(x, node.attributes.get<float>("alpha", 0.01F)), x);
}

Window window_for(const Node& node, Builder& b) {
  Window window = window_of(node.attributes, node.input(1));
  if (!fixed_values(window.kernel)) window.kernel_sizes = b.shape(node.input(1), 2);
  return window;
}

Value* with_bias(const Node& node, Value* y, Builder& b) {
  if (!node.input(2)) return y;
  Ints shape(y->rank() - 1, 1);
  shape[0] = -1;
  return b.add(y, b.reshape(node.input(2), shape));
}

// For each group, the weights [outputs, channels * taps] times the taps [channels * taps, places].
Value* convolve_by_product(Builder& b, Value* x, Value* weights, const Window& window, int64_t groups) {
  const Ints taps = tap_axes(window, 2);
  Ints order{0, 1};
  order.insert(order.end(), taps.begin(), taps.end());
  for (const int64_t axis : taps) order.push_back(axis - 1);
  Value* columns = b.transpose(gather_taps(b, x, window, 2, b.scalar(x->dtype(), 0)), order);
  Value* places = b.shape(columns, 2 + std::ssize(taps));
  Value* depth = b.reduce("ReduceProd", b.shape(weights, 1), Ints{0});
  Value* batch = b.size_of(x, 0);
  Value* sums = b.emit(
      "MatMul", {b.reshape(weights, b.vector_of({groups, -1, depth})),
                 b.reshape(columns, b.vector_of({batch, groups, depth, b.reduce("ReduceProd", places, Ints{0})}))});
  return b.reshape(sums, b.vector_of({batch, b.size_of(weights, 0), places}));
}

Value* conv(const Node& node, Builder& b) {
  const auto groups = node.attributes.get<int64_t>("group", 1);
  return with_bias(node, convolve_by_product(b, node.input(0), node.input(1), window_for(node, b), groups), b);
}

// A convolution of the spread-out input, with the kernel mirrored, and its inputs and outputs swapped in each group.
Value* conv_transpose(const Node& node, Builder& b) {
  Window window = window_for(node, b);
  if (window.is_same) return nullptr;
  const size_t rank = window.rank();
  const auto groups = node.attributes.get<int64_t>("group", 1);
  const Ints tails = node.attributes.get<Ints>("output_padding", Ints(rank, 0));
  Value* x = node.input(0);
  Value* weights = node.input(1);
  Ints axes;
  for (size_t i = 0; i < rank; ++i) {
    axes.push_back(static_cast<int64_t>(i) + 2);
    x = spread_apart(b, x, axes[i], std::exchange(window.strides[i], 1), b.scalar(x->dtype(), 0));
  }
  Value* margins = b.sub(run_time_spans(b, window), 1);
  const auto [front, back] = run_time_pads(b, window, nullptr);
  x = b.pad(x, b.vector_of({0, 0, b.sub(margins, front), 0, 0, b.add(b.sub(margins, back), tails)}));
  Value* kernel = b.shape(weights, 2);
  Value* inputs = b.div(b.size_of(weights, 0), groups);
  weights = b.slice(weights, Ints(rank, -1), Ints(rank, kToStart), axes, Ints(rank, -1));
  weights = b.transpose(b.reshape(weights, b.vector_of({groups, inputs, b.size_of(weights, 1), -1})), {0, 2, 1, 3});
  weights = b.reshape(weights, b.vector_of({-1, inputs, kernel}));
  return with_bias(node, convolve_by_product(b, x, weights, without_padding(window), groups), b);
}

Value* average_pool_of(const Node& node, Builder& b) {
  const Window window = window_of(node.attributes, nullptr);
  const auto sums = [&](Value* x) {
    return b.reduce("ReduceSum", gather_taps(b, x, window, 2, b.scalar(x->dtype(), 0)), tap_axes(window, 2));
  };
  Value* x = node.input(0);
  if (node.attributes.get<int64_t>("count_include_pad", 0) != 0) return b.div(sums(x), product(window.kernel).value());
  return b.div(sums(x), sums(b.fill(b.vector_of({1, 1, b.shape(x, 2)}), b.scalar(DType::f64, 1))));
}

// By comparisons, since a runtime's maxima of int64 are not to be trusted.
Value* max_pool_of(const Node& node, Builder& b) {
  if (node.outputs().size() > 1 || node.attributes.get<int64_t>("ceil_mode", 0) != 0) return nullptr;
  const Window window = window_of(node.attributes, nullptr);
  Value* x = gather_taps(b, node.input(0), window, 2, least_value(b, node.output()->dtype()));
  for (size_t i = window.rank(); i-- > 0;) {
    const int64_t axis = tap_axes(window, 2)[i];
    Value* most = b.gather(x, 0, axis);
    for (int64_t tap = 1; tap < window.kernel[i].value(); ++tap) {
      Value* next = b.gather(x, tap, axis);
      most = b.where(b.less(most, next), next, most);
    }
    x = most;
  }
  return x;
}

Value* global_average_pool(Builder& b, Value* x) {
  const Ints all = identity_permutation(x->rank());
  return b.reduce("ReduceMean", x, Ints(all.begin() + 2, all.end()), true);
}

const std::unordered_map<std::string_view, Spelling>& spellings() {
  static const std::unordered_map<std::string_view, Spelling> table = {
      {"Acos", of_input<arc_cosine>},
      {"Acosh", of_input<area_cosine>},
      {"Asin", of_input<arc_sine>},
      {"Asinh", of_input<area_sine>},
      {"Atan", of_input<arc_tangent>},
      {"Atanh", of_input<area_tangent>},
      {"AveragePool", average_pool_of},
      {"Conv", conv},
      {"ConvTranspose", conv_transpose},
      {"Cos", of_input<cosine>},
      {"Cosh", of_input<hyperbolic_cosine>},
      {"Elu", of_input<elu>},
      {"Erf", of_input<error_function>},
      {"GlobalAveragePool", of_input<global_average_pool>},
      {"LeakyRelu", leaky_relu},
      {"MaxPool", max_pool_of},
      {"Selu", of_input<selu>},
      {"Sinh", of_input<hyperbolic_sine>},
      {"Softplus", of_input<softplus>},
      {"Softsign", of_input<softsign>},
      {"Tan", of_input<tangent>},
  };
  return table;
}

Outcome spell_out(Node& node, Rewriter& rewriter) {
  const DType dtype = node.output()->dtype();
  const bool is_too_wide =
      dtype == DType::f64 || (is_integer(dtype) && byte_width(dtype) > (node.op == "Conv" ? 0 : 4));
  if (!is_too_wide || rewriter.target().runs(node.op, dtype)) return no_match();
  Value* result = spellings().at(node.op)(node, rewriter);
  if (!result) return no_match();
  rewriter.replace(node, result);
  return applied(cat("Spelled out ", node.op, " ({name}), which has no kernel for ", dtype));
}

}  // namespace

void add_float64_rules(std::vector<Rule>& rules) {
  Rule rule{kFloat64, {}, spell_out};
  for (const auto& [op, spelling] : spellings()) rule.ops.push_back(op);
  rules.push_back(std::move(rule));
}

}  // namespace pb2onnx
