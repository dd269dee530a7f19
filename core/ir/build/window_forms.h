// Other forms of a sliding window, for an opset or a runtime that lacks the usual one.
#pragma once

#include "ir/build/window.h"

namespace pb2onnx {

inline constexpr int kFirstDilatedMaxPool = 10;
inline constexpr int64_t kMostSlicedTaps = 1024;

// A dilated MaxPool of what is padded already, without dilations.
Value* max_of_taps(Builder& builder, Value* x, const Window& window);
// An AveragePool without padding, as a depthwise Conv. The number of channels must be fixed.
Value* average_as_convolution(Builder& builder, Value* x, const Window& window);
// The attributes of a 1-D convolution or pool, for the same in 2-D with a height of 1.
Attributes window_with_height(Attributes attributes);

}  // namespace pb2onnx
