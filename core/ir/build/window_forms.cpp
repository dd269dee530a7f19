#include "ir/build/window_forms.h"

namespace pb2onnx {

// A dilated maximum is separable: along each axis, the Max of the input shifted to each tap.
Value* max_of_taps(Builder& builder, Value* x, const Window& window) {
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t taps = window.kernel[axis].value();
    const int64_t step = window.dilations[axis];
    if (taps > kMostSlicedTaps) {
      refuse("opset", cat("a dilated maximum over ", taps, " taps needs MaxPool's dilations"),
             cat("Try --opset ", kFirstDilatedMaxPool, " or later."));
    }
    Values shifted;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t end = tap + 1 == taps ? kToEnd : (tap + 1 - taps) * step;
      shifted.push_back(builder.slice(x, tap * step, end, {static_cast<int64_t>(axis) + 2}));
    }
    x = taps == 1 ? shifted.front() : builder.emit("Max", shifted);
  }
  if (all_equal(window.strides, 1)) return x;
  return builder.emit("MaxPool", {x}, {{"kernel_shape", Ints(window.rank(), 1)}, {"strides", window.strides}});
}

Value* average_as_convolution(Builder& builder, Value* x, const Window& window) {
  const int64_t channels = x->dim(1).value();
  Ints shape{channels, 1};
  for (const Dim size : window.kernel) shape.push_back(size.value());
  const double share = 1.0 / static_cast<double>(product(window.kernel).value());
  Value* weights = builder.constant(Tensor::repeating_last(Tensor::scalar(x->dtype(), share), shape));
  return convolve(builder, x, weights, window, channels);
}

Attributes window_with_height(Attributes attributes) {
  for (const std::string_view name : {"kernel_shape", "strides", "dilations", "output_padding"}) {
    if (attributes.has(name))
      attributes.set(name, Ints{name == "output_padding" ? 0 : 1, attributes.get<Ints>(name).at(0)});
  }
  if (attributes.has("pads")) {
    const Ints pads = attributes.get<Ints>("pads");
    attributes.set("pads", Ints{0, pads.at(0), 0, pads.at(1)});
  }
  return attributes;
}

}  // namespace pb2onnx
