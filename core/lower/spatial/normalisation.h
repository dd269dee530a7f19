// Per-channel arithmetic, for the ops that have it fused in.
#pragma once

#include "lower/spatial/image_format.h"

namespace pb2onnx::lower {

Value* add_bias(Builder& builder, Value* x, Value* bias, bool channels_last);

struct NormParameters {
  Value* scale;
  Value* offset;
  Value* mean;
  Value* variance;
  float epsilon;
};

// With the given statistics, in the parameters' type.
Value* batch_norm(Builder& builder, const ImageFormat& format, Value* x, const NormParameters& parameters);

}  // namespace pb2onnx::lower
