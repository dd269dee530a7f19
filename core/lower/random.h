// Random numbers from a generator with a state. An ONNX model has no such state, so only the distribution is kept.
#pragma once

#include <string_view>

#include "lower/term.h"

namespace pb2onnx::lower {

inline constexpr std::string_view kRandomLimits =
    "The same distribution, but other values, whatever the seed (a warning).";

// Warns of that, and sets the op's seeds aside.
void begin_random_op(OpContext& op);

// In [0, 1).
Term uniform_numbers(Builder& builder, Value* shape, DType dtype);

}  // namespace pb2onnx::lower
