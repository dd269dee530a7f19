// Gradients with respect to an input, as saliency maps and physics-informed models compute them.
#include <algorithm>
#include <optional>
#include <string>

#include "lower/idioms.h"
#include "lower/slicing.h"
#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

// A product and not a choice, as in TensorFlow: an infinite gradient gives NaN on either side.
Outputs relu_grad(OpContext& op) {
  const auto [dy, x] = terms<2>(op);
  return dy * (x > 0).to(dy->dtype());
}

Outputs relu6_grad(OpContext& op) {
  const auto [dy, x] = terms<2>(op);
  return dy * (x > 0 && x < 6).to(dy->dtype());
}

Outputs leaky_relu_grad(OpContext& op) {
  const auto [dy, x] = terms<2>(op);
  return (x > 0).choose(dy, dy * op.attr<float>("alpha"));
}

Outputs elu_grad(OpContext& op) {
  const auto [dy, y] = terms<2>(op);
  return (y < 0).choose(dy * (y + 1), dy);
}

Outputs selu_grad(OpContext& op) {
  constexpr double kScale = 1.0507009873554805;
  constexpr double kAlpha = 1.6732632423543772;
  const auto [dy, y] = terms<2>(op);
  return dy * (y < 0).choose(y + kScale * kAlpha, kScale);
}

Outputs softplus_grad(OpContext& op) {
  const auto [dy, x] = terms<2>(op);
  return dy / ((-x).apply("Exp") + 1);
}

Outputs softsign_grad(OpContext& op) {
  const auto [dy, x] = terms<2>(op);
  const Term root = x.apply("Abs") + 1;
  return dy / (root * root);
}

Outputs sigmoid_grad(OpContext& op) {
  const auto [y, dy] = terms<2>(op);
  return dy * y * (1 - y);
}

Outputs tanh_grad(OpContext& op) {
  const auto [y, dy] = terms<2>(op);
  return dy * (1 - y * y);
}

Outputs sqrt_grad(OpContext& op) {
  const auto [y, dy] = terms<2>(op);
  return dy * 0.5 / y;
}

Outputs rsqrt_grad(OpContext& op) {
  const auto [y, dy] = terms<2>(op);
  return dy * y * (y * y) * -0.5;
}

Outputs reciprocal_grad(OpContext& op) {
  const auto [y, dy] = terms<2>(op);
  return -dy * y * y;
}

Outputs bias_add_grad(OpContext& op) {
  const Term dy = term(op, 0);
  const bool channels_first = op.attr<std::string>("data_format") == "NCHW";
  const Term axes = count_to(dy.lift(op.rank_of(dy)));
  return dy.reduce("ReduceSum", channels_first ? op.vector_of({0, axes.slice(2, kToEnd)}) : axes.slice(0, -1));
}

Outputs strided_slice_grad(OpContext& op) {
  const Term dy = term(op, 4);
  return with_strided_slice(op, op.fill(op.input(0), dy.number(0)), dy);
}

Outputs concat_offset(OpContext& op) {
  const Term rank = term(op, 1).with_rank(1).size(0);
  const Term is_axis = count_to(rank).equals(term(op, 0).to_int64() % rank).to_int64();
  Term offset = is_axis * 0;
  Values offsets;
  for (size_t i = 1; i < op.input_count(); ++i) {
    offsets.push_back(offset);
    offset = offset + term(op, i).to_int64() * is_axis;
  }
  return offsets;
}

// As gradients use these axes: to sum, and then to restore the shape. Summing an axis of size 1 is then no matter.
bool is_only_summed_over(const Value* axes) {
  return std::ranges::all_of(axes->uses(), [](const Use& sum) {
    return sum.node->op == "Sum" && sum.index == 1 &&
           std::ranges::all_of(sum.node->output()->uses(),
                               [](const Use& next) { return next.node->op == "Reshape" && next.index == 0; });
  });
}

// The axes along which `own` is stretched to fit `other`, if the sizes tell them now. Both have one length.
std::optional<Ints> stretched_axes(const Term& own, const Term& other) {
  const std::optional<Dims> sizes = own->contents();
  const std::optional<Dims> other_sizes = other->contents();
  if (!sizes || !other_sizes) return std::nullopt;
  Ints axes;
  for (size_t axis = 0; axis < sizes->size(); ++axis) {
    const Dim size = (*sizes)[axis];
    if (size == other_sizes->at(axis) || other_sizes->at(axis) == Dim(1)) continue;
    if (!size.is_fixed()) return std::nullopt;
    if (size == Dim(1)) axes.push_back(static_cast<int64_t>(axis));
  }
  return axes;
}

// Each shape's axes of size 1; but none at all where the shapes are equal.
Outputs broadcast_gradient_args(OpContext& op) {
  const Term first = term(op, 0).with_rank(1).to_int64();
  const Term second = term(op, 1).with_rank(1).to_int64();
  const Term rank = first.size(0).at_least(second.size(0));
  const auto widened = [&](const Term& shape) {
    return shape.lift(op.concat({op.fill((rank - shape.size(0)).reshape({1}), op.integer(1)), shape}, 0));
  };
  const Term a = widened(first);
  const Term b = widened(second);
  const auto axes_of = [&](size_t output, const Term& own, const Term& other) -> Value* {
    const bool is_lenient = is_only_summed_over(op.node().output(output));
    if (const std::optional<Ints> axes = is_lenient ? stretched_axes(own, other) : std::nullopt) return op.ints(*axes);
    const Term difference =
        (a - b).apply("Abs").reduce_all("ReduceSum") + (first.size(0) - second.size(0)).apply("Abs");
    return count_to(rank).keep(own.equals(1) && difference > 0);
  };
  return {axes_of(0, a, b), axes_of(1, b, a)};
}

}  // namespace

void add_gradients(Table& table) {
  table.add("BiasAddGrad", bias_add_grad);
  table.add("BroadcastGradientArgs", broadcast_gradient_args);
  table.add("ConcatOffset", concat_offset);
  table.add("EluGrad", elu_grad);
  table.add("LeakyReluGrad", leaky_relu_grad);
  table.add("ReciprocalGrad", reciprocal_grad);
  table.add("Relu6Grad", relu6_grad);
  table.add("ReluGrad", relu_grad);
  table.add("RsqrtGrad", rsqrt_grad);
  table.add("SeluGrad", selu_grad);
  table.add("SigmoidGrad", sigmoid_grad);
  table.add("SoftplusGrad", softplus_grad);
  table.add("SoftsignGrad", softsign_grad);
  table.add("SqrtGrad", sqrt_grad);
  table.add("StridedSliceGrad", strided_slice_grad, "The number of indices must be known.");
  table.add("TanhGrad", tanh_grad);
}

}  // namespace pb2onnx::lower
