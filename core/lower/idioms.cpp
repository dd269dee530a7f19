#include "lower/idioms.h"
#include "ir/op_traits.h"
#include "ir/sizes/contents.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

namespace pb2onnx::lower {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

std::optional<Ints> known_ints(const Value* x) {
  if (auto numbers = x->ints()) return numbers;
  const auto contents = x->contents();
  return contents ? fixed_values(*contents) : std::nullopt;
}

std::optional<int64_t> known_int(const Value* x) {
  const auto numbers = known_ints(x);
  if (!numbers || numbers->size() != 1) return std::nullopt;
  return numbers->front();
}

bool is_at_least(const Value* x, int64_t bound) {
  const auto contents = x->contents();
  return contents && std::ranges::all_of(*contents, [&](const Dim& item) { return item.is_at_least(bound); });
}

std::optional<int64_t> known_length(const Value* vector) {
  if (!vector->has_rank() || vector->rank() != 1) return std::nullopt;
  return vector->dim(0).fixed();
}

std::optional<int64_t> known_axis_count(const Value* vector) {
  constexpr int64_t kMostAxes = 254;  // TensorFlow's own limit
  const auto count = known_length(vector);
  if (count > kMostAxes) refuse_invalid(cat("it names ", count.value_or(0), " axes"));
  return count;
}

bool is_known_empty(const Value* x) {
  return x->has_rank() && std::ranges::any_of(x->dims(), [](const Dim& size) { return size == 0; });
}

int64_t settle_axis(const Value* x, int64_t axis) { return x->has_rank() ? normalise_axis(axis, x->rank()) : axis; }

Value* as_scalar(Builder& build, Value* x) { return build.reshape(x, Ints{}); }

Value* as_index_vector(Builder& build, Value* x) {
  Value* wide = build.to_int64(x);
  return x->has_rank() && x->rank() == 1 ? wide : build.flatten(wide);
}

Value* zero_of(Builder& build, DType dtype) {
  return dtype == DType::string ? build.constant(Tensor::from_strings({}, {""})) : build.scalar(dtype, 0);
}

Value* least_of(Builder& build, DType dtype, bool finite) {
  if (dtype == DType::i64) return build.integer(std::numeric_limits<int64_t>::min());
  return build.scalar(dtype, is_floating(dtype) && !finite ? -kInfinity : lowest_value(dtype));
}

Value* greatest_of(Builder& build, DType dtype, bool finite) {
  // A double holds neither of these.
  if (dtype == DType::i64) return build.integer(std::numeric_limits<int64_t>::max());
  if (dtype == DType::u64) return build.integer(-1, dtype);
  return build.scalar(dtype, is_floating(dtype) && !finite ? kInfinity : highest_value(dtype));
}

bool may_be_misordered(const Value* x) { return x->dtype() == DType::i64 && !x->contents(); }

Value* as_ordered_int64(Builder& build, Value* x) { return build.add(build.to_int64(x), least_of(build, DType::i64)); }

Value* larger(Builder& build, Value* a, Value* b) {
  return may_be_misordered(a) || may_be_misordered(b) ? build.where(build.less(a, b), b, a) : build.max(a, b);
}

Value* smaller(Builder& build, Value* a, Value* b) {
  return may_be_misordered(a) || may_be_misordered(b) ? build.where(build.less(b, a), b, a) : build.min(a, b);
}

Value* product_of(Builder& build, Value* sizes) {
  if (known_length(sizes) == 0) return build.integer(1);
  if (known_length(sizes) == 1) return build.squeeze(sizes, {0});
  return build.reduce("ReduceProd", sizes, Ints{0});
}

Value* strides_of(Builder& build, Value* sizes) {
  Value* axes = build.range(0, build.size_of(sizes, 0));
  Value* is_later = build.greater(axes, build.unsqueeze(axes, {1}));
  return build.reduce("ReduceProd", build.where(is_later, sizes, 1), Ints{1});
}

Value* align_to_front(Builder& build, Value* x, Value* other) {
  if (x->has_rank() && x->rank() == 0) return x;
  if (x->has_rank() && other->has_rank()) {
    Ints axes;
    for (int64_t axis = x->rank(); axis < other->rank(); ++axis) axes.push_back(axis);
    return build.unsqueeze(x, axes);
  }
  Value* missing = build.sub(build.shape(build.shape(other)), build.shape(build.shape(x)));
  Value* sizes = build.concat({build.shape(x), build.fill(missing, build.integer(1))}, 0);
  return ranked_like(build, build.reshape(x, sizes), other);
}

Value* swap_last_axes(Builder& build, Value* x) {
  if (x->has_rank()) {
    Ints order = identity_permutation(x->rank());
    std::swap(order[normalise_axis(-1, x->rank())], order[normalise_axis(-2, x->rank())]);
    return build.transpose(x, order);
  }
  Value* batch = build.shape(x, 0, -2);
  Value* rows = build.size_of(x, -2);
  Value* columns = build.size_of(x, -1);
  Value* matrices = build.reshape(x, build.vector_of({product_of(build, batch), rows, columns}));
  return build.reshape(build.transpose(matrices, {0, 2, 1}), build.vector_of({batch, columns, rows}));
}

Value* ranked_like(Builder& build, Value* result, const Value* like, int64_t change) {
  if (result->has_rank() || !like->has_rank()) return result;
  if (like->rank() + change < 0) refuse_invalid("a scalar has no axis");
  return build.with_dims(result, build.symbols().fresh_sizes(like->rank() + change));
}

AxisView::AxisView(Builder& build, Value* x, Value* axis) : build_(&build), source_(x) {
  Value* sizes = build.shape(x);
  Value* index = as_index_vector(build, axis);
  Value* place = is_at_least(axis, 0) ? index : build.mod(index, build.rank_of(x));
  before_ = build.slice(sizes, Ints{0}, place, {0});
  length_ = build.gather(sizes, as_scalar(build, place));
  after_ = build.slice(sizes, build.add(place, 1), Ints{kToEnd}, {0});
  cube_ = build.reshape(x, build.vector_of({product_of(build, before_), length_, product_of(build, after_)}));
}

Value* AxisView::restore(Value* result, Value* middle) const {
  Value* shaped = build_->reshape(result, build_->concat({before_, middle, after_}, 0));
  const auto added = known_length(middle);
  return added ? ranked_like(*build_, shaped, source_, *added - 1) : shaped;
}

Value* AxisView::restore(Value* result) const { return restore(result, build_->shape(result, 1, 2)); }

Value* AxisView::restore_without_axis(Value* result) const {
  return ranked_like(*build_, build_->reshape(result, build_->concat({before_, after_}, 0)), source_, -1);
}

Value* has_sign_bit(Builder& build, Value* x) { return build.less(build.add(x, build.emit("Reciprocal", {x})), 0); }

Value* arc_tangent(Builder& build, Value* y, Value* x) {
  Value* height = build.emit("Abs", {y});
  Value* width = build.emit("Abs", {x});
  // Two zeros have slope 0, and two infinities slope 1.
  Value* slope = build.where(build.equal(height, width), build.emit("Sign", {width}), build.div(height, width));
  Value* acute = build.emit("Atan", {slope});
  Value* upper = build.where(has_sign_bit(build, x), build.sub(std::numbers::pi, acute), acute);
  return build.where(has_sign_bit(build, y), build.neg(upper), upper);
}

bool holds_sizes(const Value* x) {
  for (const Node* node = x->producer();; node = x->producer()) {
    if (const auto contents = x->contents(); contents && std::ranges::all_of(*contents, is_size_like)) return true;
    if (!node || !is_integer(x->dtype())) return false;
    if (!is_one_of(node->op, {"Cast", "Gather", "Reshape", "Slice", "Unsqueeze"})) return node->op == "Shape";
    x = node->input(0);
  }
}

}  // namespace pb2onnx::lower
