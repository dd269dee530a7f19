// What the resizing ops share. Coordinates are computed in float32, step by step as TensorFlow's kernels do, because
// the rounding decides which pixel is taken.
#pragma once

#include <cstdint>

#include "lower/op_context.h"

namespace pb2onnx::lower {

// How the output's pixels lie over the input's.
enum class Grid : uint8_t { legacy, corners, centres };
Grid read_grid(OpContext& op);

// The new height and width, as an int64 vector.
Value* read_new_sizes(OpContext& op, Value* size);

// One of a channels-last image's two axes. The sizes are int64 scalars.
struct ResizedAxis {
  int64_t axis;
  Value* from;
  Value* to;
};
ResizedAxis resized_axis(Builder& builder, Value* x, Value* sizes, int64_t axis);

// Input pixels to an output pixel.
Value* pixel_step(Builder& builder, const ResizedAxis& along, Grid grid);
// 0, 1, ... `count` - 1, in float32.
Value* float_range(Builder& builder, Value* count);
// Where each output pixel lies in the input, whose pixels are at whole numbers.
Value* source_coordinates(Builder& builder, const ResizedAxis& along, Grid grid);
// Whole float32 coordinates as indices, with those outside the image moved to its edge.
Value* pixel_indices(Builder& builder, const ResizedAxis& along, Value* coordinates);

// Channels last, to float32.
Value* resize_bilinear(OpContext& op, Value* image, Value* size, Grid grid);

}  // namespace pb2onnx::lower
