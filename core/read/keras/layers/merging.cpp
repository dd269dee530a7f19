// Keras 2 keeps a step where all inputs that have a mask keep it. Keras 3 keeps it where any input does, and some of
// its layers pass over an input's masked steps.
#include <algorithm>

#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {
namespace {

// With their masks, and with axes after the batch where ranks differ.
Signals operands_of(const Call& call, bool aligns_ranks) {
  Signals operands = call.inputs();
  if (operands.empty()) refuse_invalid("it has no inputs");
  int64_t rank = 0;
  DType dtype = operands[0].dtype();
  for (const Signal x : operands) {
    rank = std::max(rank, x.rank());
    if (is_floating(x.dtype())) dtype = x.dtype();
  }
  for (Signal& x : operands) {
    const Signal mask = x.mask();
    x = x.to(dtype);
    while (aligns_ranks && x.rank() < rank) x = x.expand(1);
    x = x.with_mask(mask && (!call.is_keras3() || mask.rank() >= x.rank() - 1) ? mask : Signal());
  }
  return operands;
}

Signal merged_mask(const Call& call, const Signals& operands) {
  Signal merged;
  for (const Signal x : operands) {
    if (!x.mask() && call.is_keras3()) return {};
    merged = merged && call.is_keras3() ? merged.apply("LogicalOr", x.mask()) : both(merged, x.mask());
  }
  return merged;
}

Signal fold(const Signals& operands, std::string_view op) {
  Signal y = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) y = y.apply(op, operands[i]);
  return y;
}

Signals elementwise(Call& call) {
  const Signals operands = operands_of(call, true);
  return {fold(operands, call.entry.op).with_mask(merged_mask(call, operands))};
}

Signals average(Call& call) {
  const Signal sum = elementwise(call)[0];
  const Signal real = is_floating(sum.dtype()) ? sum : sum.to(call.dtype());
  return {(real / static_cast<double>(call.inputs().size())).with_mask(sum.mask())};
}

Signals multiply(Call& call) {
  if (!call.is_keras3()) return elementwise(call);
  Signals operands = operands_of(call, true);
  const Signal mask = merged_mask(call, operands);
  for (Signal& x : operands) x = x.mask() ? x.mask().expand(-1).choose(x, x.number(1)) : x;
  const Signal y = fold(operands, "Mul");
  return {mask ? mask.expand(-1).choose(y, y.number(0)).with_mask(mask) : y};
}

Signals extreme(Call& call) {
  if (!call.is_keras3()) return elementwise(call);
  const Signals operands = operands_of(call, true);
  Signal y = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    const Signal x = operands[i];
    const Signal right = x.mask() ? x.mask().expand(-1).choose(x, y) : x;
    const Signal left = y.mask() ? y.mask().expand(-1).choose(y, right) : y;
    y = left.apply(call.entry.op, right).with_mask(merged_mask(call, {y, x}));
  }
  return {y};
}

Signals concatenate(Call& call) {
  const Signals operands = operands_of(call, false);
  const Signal y = concat(operands, call["axis"].integer(-1));
  const int64_t axis = y.axis(call["axis"].integer(-1));
  if (std::ranges::none_of(operands, [](Signal x) { return static_cast<bool>(x.mask()); })) return {y};
  Signals masks;
  for (const Signal x : operands) {
    Signals sizes = x.lengths();
    sizes.pop_back();
    Signal mask = x.mask() ? x.mask() : x.integer(1).to(DType::boolean).fill(sizes);
    if (mask.rank() == x.rank()) mask = mask.reduce(call.is_keras3() ? "Any" : "All", {-1});
    masks.push_back(mask);
  }
  return {y.with_mask(axis == y.rank() - 1 ? fold(masks, call.is_keras3() ? "LogicalOr" : "LogicalAnd")
                                           : concat(masks, axis))};
}

Signals dot(Call& call) {
  const Signals operands = operands_of(call, false);
  Ints axes = call["axes"].ints();
  if (axes.size() == 1) axes.push_back(int64_t{axes[0]});
  if (operands.size() != 2 || axes.size() != 2) refuse_invalid("it takes two inputs");
  std::string terms[2];
  std::string result = "a";
  Signals factors;
  char letter = 'b';
  for (size_t i = 0; i < 2; ++i) {
    const Signal x = operands[i];
    if (x.axis(axes[i]) == 0 || x.rank() > 12) call["axes"].refuse_value();
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      terms[i] += axis == 0 ? 'a' : axis == x.axis(axes[i]) ? 'z' : letter;
      if (terms[i].back() == letter) result += letter++;
    }
    factors.push_back(call["normalize"].flag() ? l2_normalise(x, {axes[i]}, call.is_keras3() ? 1e-14 : 1e-12) : x);
  }
  if (result.size() == 1) return {(factors[0] * factors[1]).reduce("Sum", {1}, true)};
  return {einsum(cat(terms[0], ",", terms[1], "->", result), factors[0], factors[1])};
}

constexpr Entry kLayers[] = {
    {"Add", elementwise, kPlain, 0, "AddV2"},
    {"Subtract", elementwise, kPlain, 0, "Sub"},
    {"Multiply", multiply, kPlain, 0, "Mul"},
    {"Average", average, kPlain, 0, "AddV2"},
    {"Maximum", extreme, kPlain, 0, "Maximum"},
    {"Minimum", extreme, kPlain, 0, "Minimum"},
    {"Concatenate", concatenate},
    {"Dot", dot},
};

}  // namespace

Entries merging_layers() { return kLayers; }

}  // namespace pb2onnx::keras
