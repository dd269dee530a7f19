// Special functions that other families need too.
#pragma once

#include "ir/build/builder.h"

namespace pb2onnx::lower {

// Of a float64.
Value* log_gamma_of_positive(Builder& build, Value* x);

}  // namespace pb2onnx::lower
