// Writing rows of a tensor, where several may go to one place.
#pragma once

#include <string_view>

#include "ir/build/builder.h"

namespace pb2onnx::lower {

// Combines updates[i] into data[rows[i]], at any opset from 11. `rows` is a vector, in which -1 is the last row.
// `reduction` is "add", "mul", "max" or "min".
Value* scatter_rows(Builder& build, Value* data, Value* rows, Value* updates, std::string_view reduction);

// `data`, with the leading axes that `keys` has too merged into one.
Value* rows_for_keys(Builder& build, Value* data, Value* keys);

}  // namespace pb2onnx::lower
