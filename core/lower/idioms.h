// Small pieces of ONNX that translators of several families need.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/build/builder.h"

namespace pb2onnx::lower {

// The elements of an integer tensor, where they are known now.
std::optional<Ints> known_ints(const Value* x);
// The only element of such a tensor.
std::optional<int64_t> known_int(const Value* x);
// Whether sizes alone prove this of every element.
bool is_at_least(const Value* x, int64_t bound);
// The length of a vector, where it is fixed.
std::optional<int64_t> known_length(const Value* vector);
// The same for a vector with an entry an axis, or so. Refuses one too long to go through.
std::optional<int64_t> known_axis_count(const Value* vector);
// Whether a tensor has no elements, whatever the model's inputs are.
bool is_known_empty(const Value* x);
// The axis from the front where the rank is known; else as it is.
int64_t settle_axis(const Value* x, int64_t axis);

Value* as_scalar(Builder& build, Value* x);
// An index or a list of them, as an int64 vector.
Value* as_index_vector(Builder& build, Value* x);
// Zero, false, or the empty string.
Value* zero_of(Builder& build, DType dtype);
// The least or the greatest value of a type: an infinity where it has one, unless `finite`.
Value* least_of(Builder& build, DType dtype, bool finite = false);
Value* greatest_of(Builder& build, DType dtype, bool finite = false);
// Whether ONNX Runtime's Max, Min, Clip, Sign, ReduceMax and ReduceMin may be wrong for this tensor. Some of its builds
// compare the low half of an int64 as signed, so that 1 is more than 2^31. Sizes never get that far.
bool may_be_misordered(const Value* x);
// A uint64, moved by half its range so that its order is that of an int64. A second call gives its bits back.
Value* as_ordered_int64(Builder& build, Value* x);
// Max and Min that are right for any int64.
Value* larger(Builder& build, Value* a, Value* b);
Value* smaller(Builder& build, Value* a, Value* b);
// The product of a vector of sizes, as a scalar.
Value* product_of(Builder& build, Value* sizes);
// How many elements a step along each axis skips, in a tensor of these sizes.
Value* strides_of(Builder& build, Value* sizes);
// Gives `x` size-1 axes at its end until it has the rank of `other`.
Value* align_to_front(Builder& build, Value* x, Value* other);
// Transposes the last two axes, at any rank.
Value* swap_last_axes(Builder& build, Value* x);
// States the rank of a result whose sizes come at run time: that of `like`, plus `change`.
Value* ranked_like(Builder& build, Value* result, const Value* like, int64_t change = 0);

// A tensor seen as [before, along, after] round one axis. ONNX wants most axes as attributes, so this is how an op
// gets one that is known only at run time: it works on axis 1 of the view.
class AxisView {
 public:
  AxisView(Builder& build, Value* x, Value* axis);

  Value* cube() const { return cube_; }
  Value* length() const { return length_; }
  // Gives a result the tensor's shape, with the vector `middle` in the place of the axis.
  Value* restore(Value* result, Value* middle) const;
  // For a result of three axes, whose second takes the place of the axis.
  Value* restore(Value* result) const;
  Value* restore_without_axis(Value* result) const;

 private:
  Builder* build_;
  Value* source_;
  Value* before_;
  Value* length_;
  Value* after_;
  Value* cube_;
};

// Unlike x < 0, this holds for -0 too.
Value* has_sign_bit(Builder& build, Value* x);
// The angle of the point (x, y), as C's atan2 gives it.
Value* arc_tangent(Builder& build, Value* y, Value* x);
// Whether an integer tensor holds only sizes, which are too small to overflow.
bool holds_sizes(const Value* x);

}  // namespace pb2onnx::lower
