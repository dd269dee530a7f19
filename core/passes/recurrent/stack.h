// An unrolled network holds a value for each step, where a recurrent node takes and gives one tensor of all steps.
#pragma once

#include "ir/build/builder.h"

namespace pb2onnx::passes::recurrent {

// The rows along a new first axis, from the tensors that they were cut from. Null where they were not.
Value* tensor_behind(Builder& build, const Values& rows);

}  // namespace pb2onnx::passes::recurrent
