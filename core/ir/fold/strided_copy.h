// Copying between two layouts of one box of elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/small_vector.h"

namespace pb2onnx {

// Strides count elements. One in the source may be zero or negative.
struct CopyAxis {
  int64_t size;
  int64_t from_stride;
  int64_t to_stride;
};
using CopyAxes = SmallVector<CopyAxis, 4>;

// Drops axes of size 1, and merges neighbours that run on in both layouts.
CopyAxes merge_axes(const CopyAxes& axes);

// The axes are in the order of the destination.
void strided_copy(const CopyAxes& axes, size_t width, const std::byte* from, std::byte* to);

}  // namespace pb2onnx
