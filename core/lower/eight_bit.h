// TensorFlow 1's quantised tensors: integer levels, and the range of reals that their type spans.
#pragma once

#include "lower/term.h"

namespace pb2onnx::lower {

// TensorFlow's mode MIN_FIRST: the first level is moved to a whole number of steps from 0. The ends are float32.
struct Range {
  Term least;
  Term most;

  // The larger magnitude of the two ends.
  Term reach() const;
  Term step(DType dtype) const;
  // The level of each real, as a float32. The first may lie outside the type.
  Term unclamped_levels_of(const Term& reals, DType dtype) const;
  Term levels_of(const Term& reals, DType dtype) const;
};

struct Quantised {
  Term levels;
  Range range;

  Term reals() const;
};

}  // namespace pb2onnx::lower
