// A value together with its builder, so that a long formula can be written as one: `(x - mean) * factor + mean`.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "lower/op_context.h"

namespace pb2onnx::lower {

// Each member emits what the Builder's function of the same name does.
class Term {
 public:
  Term(Builder& builder, Value* value) : builder_(&builder), value_(value) {}

  // NOLINTBEGIN(google-explicit-constructor): a term goes wherever its value does
  operator Value*() const { return value_; }
  operator Operand() const { return value_; }
  operator Lowered() const { return value_; }
  operator Outputs() const { return value_; }
  // NOLINTEND(google-explicit-constructor)
  Value* operator->() const { return value_; }
  Builder& builder() const { return *builder_; }
  // Another value of the same builder.
  Term lift(Value* value) const { return {*builder_, value}; }
  // A scalar of this term's type.
  Term number(double number) const;

  Term apply(std::string_view op, Attributes attributes = {}) const;
  Term to(DType dtype) const;
  Term to_int64() const { return to(DType::i64); }
  Term equals(const Operand& other) const;
  Term at_least(const Operand& bound) const;
  Term at_most(const Operand& bound) const;
  Term clamped(const Operand& lowest, const Operand& highest) const { return at_most(highest).at_least(lowest); }
  // Of a condition.
  Term choose(const Operand& if_true, const Operand& if_false) const;
  // Halves go away from zero, as in C; ONNX's Round takes them to the even side.
  Term rounded_half_away() const;

  Term with_rank(int64_t rank) const;
  Term shape(int64_t start = 0, int64_t end = kToEnd) const;
  Term size(int64_t axis) const;
  Term reshape(const Operand& shape) const;
  Term flatten() const { return reshape(Ints{-1}); }
  Term as_scalar() const { return reshape(Ints{}); }
  Term transpose(const Ints& permutation) const;
  Term swap_axes(int64_t first, int64_t second) const;
  Term unsqueeze(const Ints& axes) const;
  Term squeeze(const Ints& axes) const;
  Term expand(const Operand& shape) const;
  Term slice(const Operand& start, const Operand& end, int64_t axis = 0) const;
  Term gather(const Operand& indices, int64_t axis = 0) const;
  // The rows where `mask` is true.
  Term keep(Value* mask) const;
  // This term, with `updates` in the places that `indices` name along the first axis. All have one rank.
  Term scatter(Value* indices, Value* updates) const;
  Term reduce(std::string_view op, const Operand& axes, bool keep_dims = false) const;
  Term reduce_all(std::string_view op) const;
  Term running_sum() const;

 private:
  Builder* builder_;
  Value* value_;
};

inline Term term(OpContext& op, size_t input) { return {op, op.input(input)}; }

// The op's first inputs.
template <size_t Count>
std::array<Term, Count> terms(OpContext& op) {
  return [&]<size_t... Index>(std::index_sequence<Index...>) {
    return std::array<Term, Count>{term(op, Index)...};
  }(std::make_index_sequence<Count>());
}

// Whether any element of a mask is true, as a scalar.
Term any_of(const Term& mask);

// 0, 1, ... up to an int64 scalar.
Term count_to(const Term& limit);

// Templates, so that `term + 1` is never taken for arithmetic on the pointer.
template <typename A, typename B>
concept HasTerm = std::same_as<A, Term> || std::same_as<B, Term>;

template <typename A, typename B>
Term combine(std::string_view op, const A& a, const B& b) {
  if constexpr (std::same_as<A, Term>) {
    return a.lift(a.builder().binary(op, a, b));
  } else {
    return b.lift(b.builder().binary(op, a, b));
  }
}

#define PB2ONNX_TERM_OPERATOR(symbol, op)        \
  template <typename A, typename B>              \
    requires HasTerm<A, B>                       \
  Term operator symbol(const A& a, const B& b) { \
    return combine(op, a, b);                    \
  }
PB2ONNX_TERM_OPERATOR(+, "Add")
PB2ONNX_TERM_OPERATOR(-, "Sub")
PB2ONNX_TERM_OPERATOR(*, "Mul")
PB2ONNX_TERM_OPERATOR(/, "Div")
PB2ONNX_TERM_OPERATOR(%, "Mod")
PB2ONNX_TERM_OPERATOR(<, "Less")
PB2ONNX_TERM_OPERATOR(<=, "LessOrEqual")
PB2ONNX_TERM_OPERATOR(>, "Greater")
PB2ONNX_TERM_OPERATOR(>=, "GreaterOrEqual")
PB2ONNX_TERM_OPERATOR(&&, "And")
PB2ONNX_TERM_OPERATOR(||, "Or")
#undef PB2ONNX_TERM_OPERATOR

inline Term operator-(const Term& x) { return x.apply("Neg"); }
inline Term operator!(const Term& x) { return x.apply("Not"); }

}  // namespace pb2onnx::lower
