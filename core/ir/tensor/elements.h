// Reading and writing raw elements of any numeric type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ir/tensor/dtype.h"

namespace pb2onnx {

void load_elements(DType dtype, const std::byte* from, std::span<double> to);
void load_elements(DType dtype, const std::byte* from, std::span<int64_t> to);

// Floats round to nearest even. To an integer type they truncate and saturate, and NaN gives 0.
void store_elements(std::span<const double> from, DType dtype, std::byte* to);
// Integers wrap.
void store_elements(std::span<const int64_t> from, DType dtype, std::byte* to);

}  // namespace pb2onnx
