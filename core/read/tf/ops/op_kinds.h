// Groups of TensorFlow's ops that the reader treats alike.
#pragma once

#include <cstdint>
#include <string_view>

namespace pb2onnx::tf {

enum class OpGroup : uint8_t {
  other,
  placeholder,
  from_iterator,
  from_queue,
  call,
  variable,
  assignment,
  optimiser_step,
  picture_decoder,
  other_decoder,
  constant_table,
  mutable_table,
  fills_table,
  fills_table_from_text,
  changes_table,
  switching,
  batch_norm,
  cross_entropy,
  summary,
};

OpGroup group_of(std::string_view op);

// A Placeholder, or an op that takes from a queue or an iterator.
bool is_input_op(std::string_view op);
// Decodes a picture or a sound, or parses examples.
bool is_decoder_op(std::string_view op);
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
