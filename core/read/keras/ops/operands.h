// The arguments of ops. One function serves keras.ops and TensorFlow's function, which name them differently.
#pragma once

#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {

// No op casts its inputs to a type of its own.
inline constexpr int kOp = kKeepsTypes;

// The first argument.
Signal first_operand(const Call& call);
// Tensors and Python's numbers, in the one type that NumPy's rules give them.
Signals promoted(const Call& call, const std::vector<const Config*>& given);
// None stands for all.
Ints axes_or_all(const Config& given, Signal x);

}  // namespace pb2onnx::keras
