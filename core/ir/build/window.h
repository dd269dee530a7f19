// Sliding windows, as convolutions and pools have them, and how their padding is best said in ONNX.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ir/build/builder.h"

namespace pb2onnx {

// Each list has one entry a spatial axis.
struct Window {
  Dims kernel;
  Ints strides;
  Ints dilations;
  Ints pads;                      // every axis's front, then every axis's back
  bool is_same = false;           // TensorFlow's SAME, in place of `pads`
  Value* kernel_sizes = nullptr;  // `kernel` at run time; needed only where it is not fixed

  size_t rank() const { return kernel.size(); }
  // From the first tap to the last.
  Dim span(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  Dim output_size(size_t axis, Dim input_size) const;
  bool is_dilated() const;
};

// Of a Conv, ConvTranspose or pool. `weights` is null for a pool.
Window window_of(const Attributes& attributes, const Value* weights);
// The reverse, with defaults left out.
Attributes attributes_of(const Window& window);

// The sizes of a channels-first tensor, or of a Conv's weights, after the first two.
Dims spatial_dims(const Value* x);
bool all_equal(const Ints& numbers, int64_t number);

// Pads that give the window's results at every size that `sizes` can have.
std::optional<Ints> fixed_pads(const Window& window, const Dims& sizes);

// These three give int64 vectors, with one entry a spatial axis.
Value* run_time_kernel(Builder& builder, const Window& window);
Value* run_time_spans(Builder& builder, const Window& window);
struct RunTimePads {
  Value* front;
  Value* back;
};
RunTimePads run_time_pads(Builder& builder, const Window& window, Value* sizes);

// Does the window's padding with a Pad. The spatial axes of `x` start at `first_axis`.
Value* pad_for_window(Builder& builder, Value* x, const Window& window, int64_t first_axis, const Operand& fill);
Window without_padding(Window window);

// The same window with padding that ONNX Runtime gets right as attributes, if there is one.
std::optional<Window> as_attributes(const Window& window, const Dims& sizes, bool is_pool);

// The value that no element beats in a maximum.
Value* least_value(Builder& builder, DType dtype);

// These take and give channels-first tensors, at any opset.
Value* convolve(Builder& builder, Value* x, Value* weights, const Window& window, int64_t groups);
Value* max_pool(Builder& builder, Value* x, const Window& window);
// Padding does not count in the mean. Dilations need `can_dilate_average`.
Value* average_pool(Builder& builder, Value* x, const Window& window);
bool can_dilate_average(const Target& target, const Value* x);

}  // namespace pb2onnx
