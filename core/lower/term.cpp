#include "lower/term.h"

namespace pb2onnx::lower {

Term Term::number(double number) const { return lift(builder_->scalar(value_->dtype(), number)); }

Term Term::apply(std::string_view op, Attributes attributes) const {
  return lift(builder_->emit(op, {value_}, std::move(attributes)));
}

Term Term::to(DType dtype) const { return lift(builder_->cast(value_, dtype)); }
Term Term::equals(const Operand& other) const { return lift(builder_->equal(value_, other)); }
Term Term::at_least(const Operand& bound) const { return lift(builder_->max(value_, bound)); }
Term Term::at_most(const Operand& bound) const { return lift(builder_->min(value_, bound)); }

Term Term::choose(const Operand& if_true, const Operand& if_false) const {
  return lift(builder_->where(value_, if_true, if_false));
}

Term Term::rounded_half_away() const {
  const Term nearest = apply("Round");
  const Term is_half = (*this - nearest).apply("Abs").equals(0.5);
  return is_half.choose(*this + apply("Sign") * 0.5, nearest);
}

Term Term::with_rank(int64_t rank) const { return lift(builder_->with_rank(value_, rank)); }
Term Term::shape(int64_t start, int64_t end) const { return lift(builder_->shape(value_, start, end)); }
Term Term::size(int64_t axis) const { return lift(builder_->size_of(value_, axis)); }
Term Term::reshape(const Operand& shape) const { return lift(builder_->reshape(value_, shape)); }
Term Term::transpose(const Ints& permutation) const { return lift(builder_->transpose(value_, permutation)); }

Term Term::swap_axes(int64_t first, int64_t second) const {
  const int64_t rank = value_->rank();
  Ints permutation = identity_permutation(rank);
  std::swap(permutation[normalise_axis(first, rank)], permutation[normalise_axis(second, rank)]);
  return transpose(permutation);
}

Term Term::unsqueeze(const Ints& axes) const { return lift(builder_->unsqueeze(value_, axes)); }
Term Term::squeeze(const Ints& axes) const { return lift(builder_->squeeze(value_, axes)); }
Term Term::expand(const Operand& shape) const { return lift(builder_->expand(value_, shape)); }

Term Term::slice(const Operand& start, const Operand& end, int64_t axis) const {
  return lift(builder_->slice(value_, start, end, {axis}));
}

Term Term::gather(const Operand& indices, int64_t axis) const { return lift(builder_->gather(value_, indices, axis)); }
Term Term::keep(Value* mask) const { return lift(builder_->emit("Compress", {value_, mask}, {{"axis", 0}})); }

Term Term::scatter(Value* indices, Value* updates) const {
  return lift(builder_->emit("ScatterElements", {value_, indices, updates}));
}

Term Term::reduce(std::string_view op, const Operand& axes, bool keep_dims) const {
  return lift(builder_->reduce(op, value_, axes, keep_dims));
}

Term Term::reduce_all(std::string_view op) const { return lift(builder_->reduce_all(op, value_)); }
Term Term::running_sum() const { return lift(builder_->emit("CumSum", {value_, builder_->integer(0)})); }

Term any_of(const Term& mask) { return mask.to(DType::f32).reduce_all("ReduceSum") > 0; }

Term count_to(const Term& limit) { return limit.lift(limit.builder().range(0, limit)); }

}  // namespace pb2onnx::lower
