// Activations, reductions and products, in plainer arithmetic.
#include <algorithm>

#include "target/respell/respellings.h"

namespace pb2onnx::respellings {
namespace {

// Exp never sees a positive number, so it cannot overflow.
Value* softplus(Value* x, Builder& b) {
  Value* tail = b.emit("Exp", {b.neg(b.emit("Abs", {x}))});
  return b.add(b.emit("Relu", {x}), b.emit("Log", {b.add(tail, 1)}));
}

Value* log_softmax(Value* x, int64_t axis, Builder& b) {
  Value* shifted = b.sub(x, b.reduce("ReduceMax", x, {axis}, true));
  return b.sub(shifted, b.emit("Log", {b.reduce("ReduceSum", b.emit("Exp", {shifted}), {axis}, true)}));
}

}  // namespace

Values logic_on_floats(const Node& node, Builder& b) {
  Value* count = b.add(b.cast(node.input(0), DType::f32), b.cast(node.input(1), DType::f32));
  if (node.op == "Xor") return {b.equal(count, 1)};
  return {b.greater(count, node.op == "And" ? 1.5 : 0.5)};
}

Values extreme_by_choice(const Node& node, Builder& b) {
  const bool is_max = node.op == "Max";
  Value* best = node.input(0);
  if (!is_floating(best->dtype()) && best->dtype() != DType::i32) return {};
  for (size_t i = 1; i < node.inputs().size(); ++i) {
    Value* other = node.input(i);
    if (best->constant()) std::swap(best, other);
    if (best->dtype() == DType::f32 && other->constant() && other->rank() == 0 && b.target().opset >= 12) {
      best = b.emit("Clip", {best, is_max ? other : nullptr, is_max ? nullptr : other});
      continue;
    }
    // Where neither comparison holds, one of the two is NaN, and so is their sum.
    Value* rest = is_floating(best->dtype())
                      ? b.where(b.less_equal(best, other), is_max ? other : best, b.add(best, other))
                      : (is_max ? other : best);
    best = b.where(b.greater(best, other), is_max ? best : other, rest);
  }
  return {best};
}

Values sum_by_pairs(const Node& node, Builder& b) {
  Value* sum = node.input(0);
  for (size_t i = 1; i < node.inputs().size(); ++i) sum = b.add(sum, node.input(i));
  return {node.op == "Mean" ? b.div(sum, node.inputs().size()) : sum};
}

Values activation_by_definition(const Node& node, Builder& b) {
  Value* x = node.input(0);
  if (node.op == "PRelu") return {b.where(b.less(x, 0), b.mul(x, node.input(1)), x)};
  if (node.op == "Neg") return {b.sub(0, x)};
  if (node.op == "Abs") return {b.max(x, b.sub(0, x))};
  if (node.op == "Relu") return {b.max(x, 0)};
  if (node.op == "Softplus") return {softplus(x, b)};
  if (node.op == "HardSigmoid") {
    Value* line = b.add(b.mul(x, node.attributes.get("alpha", 0.2F)), node.attributes.get("beta", 0.5F));
    return {b.emit("Clip", {line, b.scalar(x->dtype(), 0), b.scalar(x->dtype(), 1)})};
  }
  if (node.op == "Softsign") return {b.div(x, b.add(b.emit("Abs", {x}), 1))};
  if (node.op == "Mish") return {b.mul(x, b.emit("Tanh", {softplus(x, b)}))};
  if (node.op == "Sign") return {b.where(b.greater(x, 0), 1, b.where(b.less(x, 0), -1, x))};
  if (node.op == "LogSoftmax") return {log_softmax(x, node.attributes.get<int64_t>("axis", -1), b)};
  const float alpha = node.attributes.get("alpha", 1.6732632F);
  return {b.mul(b.emit("Elu", {x}, {{"alpha", alpha}}), node.attributes.get("gamma", 1.050701F))};
}

Values reduction_by_definition(const Node& node, Builder& b) {
  Value* x = node.input(0);
  if (node.op == "Size") return {b.reduce_all("ReduceProd", b.shape(x))};
  if (node.op == "LpNormalization") {
    const bool squares = node.attributes.get<int64_t>("p", 2) == 2;
    Value* norm = b.reduce(squares ? "ReduceL2" : "ReduceL1", x, {node.attributes.get<int64_t>("axis", -1)}, true);
    return {b.div(x, b.where(b.equal(norm, 0), 1, norm))};
  }
  const auto sum = [&](Value* terms) { return b.emit("ReduceSum", {terms, node.input(1)}, node.attributes); };
  if (node.op == "ReduceL1") return {sum(b.emit("Abs", {x}))};
  if (node.op == "ReduceSumSquare") return {sum(b.mul(x, x))};
  if (node.op == "ReduceL2") return {b.emit("Sqrt", {sum(b.mul(x, x))})};
  if (node.op == "ReduceLogSum") return {b.emit("Log", {sum(x)})};
  const auto peak = [&](Attributes attributes) {
    Value* largest = b.emit("ReduceMax", {x, node.input(1)}, std::move(attributes));
    return b.emit("Clip", {largest, b.scalar(x->dtype(), lowest_value(x->dtype())),
                           b.scalar(x->dtype(), highest_value(x->dtype()))});
  };
  Value* shifted = b.sub(x, peak(Attributes(node.attributes).set("keepdims", 1)));
  return {b.add(b.emit("Log", {sum(b.emit("Exp", {shifted}))}), peak(node.attributes))};
}

Values clip_by_extremes(const Node& node, Builder& b) {
  Value* x = node.input(1) ? b.max(node.input(0), node.input(1)) : node.input(0);
  return {node.input(2) ? b.min(x, node.input(2)) : x};
}

// Well within these bounds, it is 1 to the last bit.
Values bounded_tanh(const Node& node, Builder& b) {
  Value* x = node.input(0);
  return {b.emit("Tanh", {b.emit("Clip", {x, b.scalar(x->dtype(), -20), b.scalar(x->dtype(), 20)})})};
}

// Without its remainder, the quotient is whole even where integers are computed as floats.
Values exact_division(const Node& node, Builder& b) {
  Value* x = node.input(0);
  if (!b.target().runs("Mod", x->dtype())) return {};
  return {b.div(b.sub(x, b.binary("Mod", x, node.input(1), {{"fmod", 1}})), node.input(1))};
}

// For whole numbers, where a runtime multiplies by a reciprocal and so may miss the last bit. Two digits of eight bits
// leave exact remainders, and the error of the rest is then too small to change the rounding.
Values long_division(const Node& node, Builder& b) {
  Value* divisor = node.input(1);
  Value* reciprocal = b.emit("Reciprocal", {divisor});
  Value* remainder = node.input(0);
  Value* quotient = nullptr;
  for (const double unit : {0x1p-8, 0x1p-16}) {
    Value* digit = b.mul(b.emit("Floor", {b.mul(b.mul(remainder, reciprocal), 1 / unit)}), unit);
    remainder = b.sub(remainder, b.mul(digit, divisor));
    quotient = quotient ? b.add(quotient, digit) : digit;
  }
  return {b.add(quotient, b.mul(remainder, reciprocal))};
}

Values lrn_by_slices(const Node& node, Builder& b) {
  Value* x = node.input(0);
  const auto size = node.attributes.get<int64_t>("size");
  Ints pads(2 * x->rank(), 0);
  pads[1] = (size - 1) / 2;
  pads[x->rank() + 1] = size / 2;
  Value* squares = b.pad(b.mul(x, x), pads);
  Value* sum = b.slice(squares, size - 1, kToEnd, {1});
  for (int64_t tap = 0; tap + 1 < size; ++tap) sum = b.add(sum, b.slice(squares, tap, tap + 1 - size, {1}));
  const double share = node.attributes.get("alpha", 1e-4F) / static_cast<double>(size);
  Value* base = b.add(b.mul(sum, share), node.attributes.get("bias", 1.0F));
  return {b.mul(x, b.binary("Pow", base, -node.attributes.get("beta", 0.75F)))};
}

Values product_of_matrices(const Node& node, Builder& b) {
  Value* left = node.input(0);
  Value* right = node.input(1);
  Value* product = b.emit("MatMul", {left->rank() == 1 ? b.unsqueeze(left, {0}) : left,
                                     right->rank() == 1 ? b.unsqueeze(right, {1}) : right});
  Ints added;
  if (left->rank() == 1) added.push_back(product->rank() - 2);
  if (right->rank() == 1) added.push_back(product->rank() - 1);
  return {b.squeeze(product, added)};
}

// As the first turn of an unrolled loop has them.
Values layer_of_zeros(const Node& node, Builder& b) {
  const auto shape = node.output()->fixed_shape();
  if (!shape || node.input(0)->uniform_value() != 0.0) return {};
  Value* bias = node.input(2);
  if (!bias) return {b.fill(*shape, b.scalar(node.output()->dtype(), 0))};
  if (node.op == "Gemm") return {b.expand(b.mul(bias, node.attributes.get("beta", 1.0F)), *shape)};
  Ints by_channel(shape->size() - 1, 1);
  by_channel[0] = -1;
  return {b.expand(b.reshape(bias, by_channel), *shape)};
}

Values complex_dft(const Node& node, Builder& b) {
  Value* x = node.input(0);
  const auto axes = node.input(2) ? node.input(2)->ints() : Ints{-2};
  if (!axes) return {};
  Ints pads(2 * x->rank(), 0);
  pads.back() = 1;
  Value* all =
      b.emit("DFT", {b.pad(x, pads), node.input(1), node.input(2)}, Attributes(node.attributes).erase("onesided"));
  if (node.attributes.get<int64_t>("onesided", 0) == 0) return {all};
  const int64_t axis = normalise_axis(axes->at(0), x->rank());
  return {b.slice(all, 0, b.add(b.div(b.size_of(all, axis), 2), 1), {axis})};
}

}  // namespace pb2onnx::respellings
