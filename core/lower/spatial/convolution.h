// The convolutions, for the ops that are built on them.
#pragma once

#include <cstdint>

#include "lower/spatial/image_format.h"

namespace pb2onnx::lower {

// `x`, `filter` and the result are in TensorFlow's layouts; strides, dilations and padding are the op's.
Value* convolution(OpContext& op, const ImageFormat& format, Value* x, Value* filter);
Value* depthwise_convolution(OpContext& op, const ImageFormat& format, Value* x, Value* filter);

// The gradient of a Conv with respect to its input, whose spatial sizes are the int64 vector `sizes`. Channels first.
Value* convolve_transposed(Builder& builder, Value* gradient, Value* weights, const Window& window, int64_t groups,
                           Value* sizes);

// The spatial part of an input that holds a tensor's shape, in int64.
Value* spatial_sizes(Builder& builder, const ImageFormat& format, Value* shape);

}  // namespace pb2onnx::lower
