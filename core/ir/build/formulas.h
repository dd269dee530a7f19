// Functions that ONNX lacks, or whose plain spelling would lose digits. Each holds to the precision of float64.
#pragma once

#include "ir/build/builder.h"

namespace pb2onnx {

// log(1 + x) and exp(x) - 1, precise near 0.
Value* log_one_plus(Builder& build, Value* x);
Value* exp_minus_one(Builder& build, Value* x);
// The sigmoid, precise where it is tiny.
Value* logistic(Builder& build, Value* x);
// erf(x); and 1 - erf(x), precise where it is tiny.
Value* error_function(Builder& build, Value* x);
Value* error_function_complement(Builder& build, Value* x);

}  // namespace pb2onnx
