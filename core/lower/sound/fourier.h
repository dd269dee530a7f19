// Discrete Fourier transforms.
#pragma once

#include "lower/sound/complex.h"

namespace pb2onnx::lower {

// The first length / 2 + 1 bins, along the last axis, whose size must be `length`.
Complex real_fourier(const Term& signal, const Term& length);

}  // namespace pb2onnx::lower
