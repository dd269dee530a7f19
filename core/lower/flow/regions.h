// What branches and loops share: looking into TensorFlow's regions, and getting values out of ONNX's.
#pragma once

#include <cstddef>
#include <optional>

#include "lower/op_context.h"

namespace pb2onnx::lower {

inline constexpr Topic kFoldedBranchTopic{"constant_branch"};

// The TensorFlow value that this one merely forwards, through Identities and through loops that leave it alone.
const Value* source_of(const Value* value);
// The number of the region's input that the value forwards.
std::optional<size_t> argument_behind(const Value* value);

// TensorFlow's truth of an If's or a While's condition, as a bool scalar.
Value* truth_of(OpContext& op, Value* condition);

// Appends the ONNX values that carry `item` out of a region: one for a tensor, two for a complex tensor or a list.
void pack(OpContext& op, const Lowered& item, Values& parts);

// The other way.
class Unpacker {
 public:
  explicit Unpacker(Values parts) : parts_(std::move(parts)) {}

  Value* next() { return parts_.at(position_++); }
  // Of the same kind as `like`.
  Lowered next_like(const Builder& build, const Lowered& like);

 private:
  Values parts_;
  size_t position_ = 0;
};

}  // namespace pb2onnx::lower
