// What several families of layers, and the ops of the same names, have in common.
#pragma once

#include "read/keras/call.h"

namespace pb2onnx::keras {

// By Keras 3's name. `parameter` is the function's second argument, or None.
Signal activation_named(const Call& call, std::string_view name, Signal x, const Config& parameter);
// The layer's own `activation`, or another such setting.
Signal activate(const Call& call, Signal x, std::string_view key = "activation");
Signal relu(Signal x, double slope, const Config& limit, double threshold);
Signal softmax(Signal x, const Ints& axes);
// As the Softmax layer does. The mask may be absent.
Signal masked_softmax(const Call& call, Signal x, Signal mask, const Ints& axes);

void refuse_if_theano(const Call& call);
// The layers work on channels last, and the layout pass removes the transposes.
Signal to_channels_last(const Call& call, Signal x);
Signal from_channels_last(const Call& call, Signal x);
// The layer's main weight, with what LoRA adds to it.
Signal kernel_weight(const Call& call, std::string_view name, const Ints& shape);
// Adds the layer's bias, if it has one, along the last axis.
Signal add_bias(const Call& call, Signal x, std::string_view holder = "");

struct Window {
  Ints sizes;
  Ints strides;
  Ints dilations;
  bool is_same;

  // `padding` is "valid" or "same".
  static Window of(const Config& sizes, const Config& strides, const Config& dilations, const Config& padding,
                   int64_t rank);
  int64_t span(size_t axis) const { return size_product(sizes[axis] - 1, dilations[axis]) + 1; }
  Ints output_shape(Signal x, int64_t channels) const;
  // The same on images of one row, since TensorFlow has few 1-D ops.
  Window with_rows() const;
  // Strides and padding, and dilations if there are any.
  Attributes attributes() const;
};

// [1, list..., 1]
Ints with_batch_and_channels(Ints list);
Signal convolve(Signal x, Signal kernel, const Window& window, int64_t groups = 1);
// Pairs of sizes before and after each axis, from the second on.
Signal pad(Signal x, const Ints& pairs);

// As tf.image.resize does.
Signal resize(Signal images, Signal height, Signal width, std::string_view method, bool antialias = false);
Signals resizing(Call& call);

Signal l2_normalise(Signal x, const Ints& axes, double smallest_square);
// Gives the mean and the variance, which keep the rank.
Signals moments(Signal x, const Ints& axes);

}  // namespace pb2onnx::keras
