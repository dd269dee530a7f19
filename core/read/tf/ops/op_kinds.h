// Groups of TensorFlow's ops that the reader treats alike.
#pragma once

#include <string_view>

namespace pb2onnx::tf {

// A Placeholder, or an op that takes from a queue or an iterator.
bool is_input_op(std::string_view op);
bool is_call_op(std::string_view op);
bool is_variable_op(std::string_view op);
// Changes the variable that is its first input.
bool is_assignment_op(std::string_view op);
bool is_table_op(std::string_view op);
// Of TensorFlow 1's branches and frames.
bool is_switching_op(std::string_view op);
// "If", "Case" or "While" for each of their spellings; else empty.
std::string_view region_op(std::string_view op);
// Switch for RefSwitch, and so on; any other op itself.
std::string_view without_ref(std::string_view op);

}  // namespace pb2onnx::tf
