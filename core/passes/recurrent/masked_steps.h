// A mask may skip any step of a sequence, and ONNX's cells know only lengths. So the steps that are taken move to the
// front, in order, and the results move back.
#pragma once

#include "ir/build/builder.h"

namespace pb2onnx::passes::recurrent {

class MaskedSteps {
 public:
  // `mask` is a bool [time, batch].
  MaskedSteps(Builder& build, Value* mask);

  Value* lengths() const;
  // These take and give [time, batch, width].
  Value* packed(Value* rows) const;
  // At a skipped step: the row of the last step that was taken, or any where there is none.
  Value* unpacked(Value* rows) const;
  // The same, but `first` where there is none.
  Value* held(Value* rows, Value* first) const;

 private:
  Value* steps_so_far() const;
  Value* pick(Value* rows, Value* steps) const;

  Builder* build_;
  Value* taken_;  // the mask as int32
};

}  // namespace pb2onnx::passes::recurrent
