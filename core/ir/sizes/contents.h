// Small integer tensors carry symbolic elements, so that shape arithmetic can be proved away.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/infer/inference.h"

namespace pb2onnx {

inline constexpr int64_t kMostContents = 64;

inline bool can_have_contents(DType dtype) { return is_integer(dtype) || dtype == DType::boolean; }

// Whether it is arithmetic on sizes, and so fits in 32 bits; a number that was fed in need not.
bool is_size_like(Dim dim);

// The elements of each output; empty where they do not follow from sizes.
std::vector<Dims> infer_contents(const Call& call, const Types& types);

}  // namespace pb2onnx
