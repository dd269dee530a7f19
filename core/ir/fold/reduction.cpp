// Folds the ops that need their inputs whole, where those are small enough to hold.
#include <algorithm>
#include <cmath>

#include "ir/build/builder.h"
#include "ir/fold/fold.h"
#include "ir/fold/views.h"

namespace pb2onnx {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 22;
constexpr int64_t kMostProducts = int64_t{1} << 25;
// Integers are computed as doubles, so a result counts only where a double holds it exactly.
constexpr double kLargestExactInteger = 0x1p53;

using Numbers = std::vector<double>;

Tensors result(const FoldCall& call, const Numbers& numbers) {
  const auto fits = [&](double n) { return n >= lowest_value(call.dtype()) && n <= highest_value(call.dtype()); };
  const auto is_exact = [&](double n) { return std::abs(n) < kLargestExactInteger && fits(n); };
  if (!is_floating(call.dtype()) && !std::ranges::all_of(numbers, is_exact)) return {};
  return {Tensor::from_doubles(call.dtype(), call.shape(), numbers)};
}

double combine(std::string_view op, double a, double b) {
  if (op == "ReduceProd") return a * b;
  if (op == "ReduceMin") return std::isnan(b) ? b : std::min(a, b);
  if (op == "ReduceMax") return std::isnan(b) ? b : std::max(a, b);
  return a + b;
}

Tensors reduce(const FoldCall& call) {
  const Tensor& x = call.input(0);
  if (x.size() == 0) return {};
  Ints axes = call.optional(1) ? call.input(1).to_ints() : Ints{};
  if (axes.empty() && call.attributes.get<int64_t>("noop_with_empty_axes", 0) == 0)
    axes = identity_permutation(x.rank());
  for (int64_t& axis : axes) axis = normalise_axis(axis, x.rank());
  Ints order = identity_permutation(x.rank());
  std::ranges::stable_partition(order, [&](int64_t axis) { return std::ranges::count(axes, axis) == 0; });
  const Numbers rows =
      strided(x, permuted(x.shape(), order), permuted(row_major_strides(x.shape()), order)).to_doubles();

  Numbers totals(static_cast<size_t>(element_count(call.shape())));
  const size_t length = rows.size() / totals.size();
  for (size_t row = 0; row < totals.size(); ++row) {
    totals[row] = rows[row * length];
    for (size_t i = 1; i < length; ++i) totals[row] = combine(call.op, totals[row], rows[(row * length) + i]);
    if (call.op == "ReduceMean") totals[row] /= static_cast<double>(length);
  }
  return result(call, totals);
}

Tensors matmul(const FoldCall& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  if (b.rank() != 2 || b.size() == 0 || a.size() * b.shape()[1] > kMostProducts) return {};
  const auto depth = static_cast<size_t>(b.shape()[0]);
  const auto columns = static_cast<size_t>(b.shape()[1]);
  const Numbers left = a.to_doubles();
  const Numbers right = b.to_doubles();
  Numbers sums(left.size() / depth * columns);
  for (size_t i = 0; i < left.size(); ++i) {
    for (size_t j = 0; j < columns; ++j) sums[(i / depth * columns) + j] += left[i] * right[(i % depth * columns) + j];
  }
  return result(call, sums);
}

Tensors range(const FoldCall& call) {
  const double start = call.input(0).to_doubles().at(0);
  const double step = call.input(2).to_doubles().at(0);
  Numbers numbers(static_cast<size_t>(call.shape().at(0)));
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = start + (static_cast<double>(i) * step);
  return result(call, numbers);
}

}  // namespace

Tensors fold_reduction(const FoldCall& call) {
  const auto is_too_much = [](const Tensor* input) {
    return input && (input->size() > kMostElements || input->dtype() == DType::u64);
  };
  if (std::ranges::any_of(call.inputs, is_too_much) || element_count(call.shape()) > kMostElements) return {};
  if (call.op == "MatMul") return matmul(call);
  if (call.op == "Range") return range(call);
  for (const std::string_view op : {"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax"}) {
    if (call.op == op) return reduce(call);
  }
  return {};
}

}  // namespace pb2onnx
