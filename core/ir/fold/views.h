// Tensors that rearrange others without reading them.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/tensor/tensor.h"

namespace pb2onnx {

Ints row_major_strides(const Ints& shape);

// Element i of the result is element `first + dot(i, strides)` of `base`.
Tensor strided(const Tensor& base, const Ints& shape, const Ints& strides, int64_t first = 0);
Tensor broadcast_to(const Tensor& base, const Ints& shape);
// The least that broadcasts to the tensor, as far as its recipe shows.
Tensor without_repeats(const Tensor& tensor);
Tensor sliced(const Tensor& base, int64_t axis, int64_t first, int64_t count);
Tensor concatenated(const std::vector<Tensor>& parts, int64_t axis);

}  // namespace pb2onnx
