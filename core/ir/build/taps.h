// Sliding windows spelled out by moving data, for the types and cases that ONNX's own ops lack.
#pragma once

#include "ir/build/window.h"

namespace pb2onnx {

// Puts `factor - 1` of `fill` between neighbours along an axis.
Value* spread_apart(Builder& build, Value* x, int64_t axis, int64_t factor, Value* fill);

// Each axis from `first_axis` on that the window has becomes two: the window's places, and its taps.
Value* gather_taps(Builder& build, Value* x, const Window& window, int64_t first_axis, Value* fill);
// The second of each such pair.
Ints tap_axes(const Window& window, int64_t first_axis);

}  // namespace pb2onnx
