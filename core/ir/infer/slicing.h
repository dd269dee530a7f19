// ONNX's rule for one axis of a Slice. Each gives nothing where the sign of a bound is not known.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/sizes/dim.h"

namespace pb2onnx {

std::optional<Dim> slice_start(Dim size, Dim start, int64_t step);
std::optional<Dim> slice_count(Dim size, Dim start, Dim end, int64_t step);

}  // namespace pb2onnx
