#include "ir/infer/slicing.h"

#include <algorithm>

#include "api/problem.h"

namespace pb2onnx {
namespace {

// No axis of unknown size is this long.
constexpr int64_t kFar = (int64_t{1} << 31) - 1;

// Counts a negative bound from the end, and keeps it within [low, size + high].
std::optional<Dim> place(Dim size, Dim bound, int64_t low, int64_t high) {
  if (bound == size) return size + high;
  if (bound.is_fixed() && !size.is_fixed()) {
    if (bound.value() >= kFar) return size + high;
    if (bound.value() <= -kFar) return low;
    if (bound == 0 && high == 0) return 0;
  }
  if (bound.is_at_least(0)) return min(bound, size + high);
  if (bound == -1 && low == 0 && high == -1) return size - 1;
  if (bound.is_at_most(-1)) return max(bound + size, low);
  return std::nullopt;
}

}  // namespace

std::optional<Dim> slice_start(Dim size, Dim start, int64_t step) { return place(size, start, 0, step > 0 ? 0 : -1); }

std::optional<Dim> slice_count(Dim size, Dim start, Dim end, int64_t step) {
  if (step == 0) refuse_invalid("A slice has a step of zero.");
  if (size == 0) return 0;
  const auto first = slice_start(size, start, step);
  const auto last = step > 0 ? place(size, end, 0, 0) : place(size, end, -1, -1);
  if (!first || !last) return std::nullopt;
  const Dim length = step > 0 ? *last - *first : *first - *last;
  constexpr int64_t kLongestStep = int64_t{1} << 60;
  const int64_t stride = std::abs(std::clamp(step, -kLongestStep, kLongestStep));
  return ceil_div(length == size ? size : max(length, 0), stride);
}

}  // namespace pb2onnx
