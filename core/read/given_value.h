// A value that the user gives for an input, as text.
#pragma once

#include <string>
#include <string_view>

#include "ir/attributes.h"

namespace pb2onnx {

// A number, true or false, nested lists of them, or a string input's words. One value fills a shape that is fixed.
Tensor parse_given_value(const std::string& input, std::string_view text, DType dtype, const DeclaredShape& declared);

}  // namespace pb2onnx
