// What each variable of a While is for. Few of them need to be carried from turn to turn.
#pragma once

#include <cstdint>
#include <vector>

#include "lower/op_context.h"

namespace pb2onnx::lower {

enum class Role : uint8_t {
  invariant,  // the body uses the outer value
  counter,    // follows from the turn's number
  recorded,   // a blank list that gets one element a turn, in order, and is not read meanwhile
  latest,     // a blank list of one element, which each turn overwrites
  carried,
};

struct LoopVariable {
  Role role = Role::carried;
  int64_t step = 0;                      // of a counter
  Value* first_index = nullptr;          // of a recorded list
  DType element_dtype = DType::unknown;  // of a recorded list
  bool is_stacked = false;               // then TensorFlow fails unless its elements have one shape
};

std::vector<LoopVariable> classify_variables(OpContext& op);

// How many turns the loop takes, at least 0. Null unless its test only compares counters with limits that stay.
Value* trip_count(OpContext& op, const std::vector<LoopVariable>& variables);

}  // namespace pb2onnx::lower
