#include "passes/recurrent/masked_steps.h"

#include "passes/recurrent/loop_body.h"

namespace pb2onnx::passes::recurrent {

MaskedSteps::MaskedSteps(Builder& build, Value* mask) : build_(&build), taken_(build.cast(mask, DType::i32)) {
  if (!build.target().has("CumSum") || !build.target().has("TopK"))
    throw Unfusable{"it skips steps by a mask, and moving those takes CumSum and TopK, of opset 11"};
}

Value* MaskedSteps::lengths() const { return build_->reduce("ReduceSum", taken_, {0}); }

// Among equals, TopK puts the lower index first.
Value* MaskedSteps::packed(Value* rows) const {
  const Type order{DType::i64, taken_->dims()};
  const Node& sort =
      build_->emit_typed("TopK", {taken_, build_->shape(taken_, 0, 1)}, {{"axis", 0}}, {taken_->type, order});
  return pick(rows, sort.output(1));
}

Value* MaskedSteps::unpacked(Value* rows) const {
  return pick(rows, build_->to_int64(build_->sub(build_->max(steps_so_far(), 1), 1)));
}

Value* MaskedSteps::held(Value* rows, Value* first) const {
  return build_->where(build_->unsqueeze(build_->greater(steps_so_far(), 0), {2}), unpacked(rows), first);
}

Value* MaskedSteps::steps_so_far() const { return build_->emit("CumSum", {taken_, build_->integer(0)}); }

// result[t, b] = rows[steps[t, b], b]
Value* MaskedSteps::pick(Value* rows, Value* steps) const {
  Value* batch = build_->size_of(rows, 1);
  Value* places = build_->add(build_->mul(steps, batch), build_->range(0, batch));
  Value* picked = build_->gather(build_->reshape(rows, Ints{-1, rows->dim(2).value()}), places);
  return build_->with_dims(picked, rows->dims());
}

}  // namespace pb2onnx::passes::recurrent
