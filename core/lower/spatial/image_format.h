// Where a TensorFlow op keeps its channels, and the attributes that are laid out to match.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ir/build/window.h"
#include "lower/op_context.h"

namespace pb2onnx::lower {

// TensorFlow's limit.
inline constexpr int64_t kHighestRank = 254;

struct ImageFormat {
  int64_t rank = 4;  // with the batch and the channels
  bool channels_last = true;

  int64_t channel_axis() const { return channels_last ? rank - 1 : 1; }
  int64_t first_spatial_axis() const { return channels_last ? 1 : 2; }
  size_t spatial_rank() const { return static_cast<size_t>(rank - 2); }

  // To ONNX's layout, giving an unranked value its rank; and back.
  Value* to_onnx(Builder& builder, Value* x) const;
  Value* from_onnx(Builder& builder, Value* y) const;

  // The spatial entries of a list like `strides`, which must have 1 for the batch and the channels.
  Ints spatial_part(const OpContext& op, const Ints& list, std::string_view name) const;
};

// From `data_format`. An op without one has its channels last, at `rank`.
ImageFormat read_format(OpContext& op, int64_t rank = 4);

// A window with these spatial sizes, and the op's `padding` and `explicit_paddings`.
Window read_window(OpContext& op, const ImageFormat& format, Dims kernel, Ints strides, Ints dilations);

}  // namespace pb2onnx::lower
