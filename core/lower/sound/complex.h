// A complex tensor as two real ones of the same shape.
#pragma once

#include <cstddef>
#include <functional>

#include "lower/term.h"

namespace pb2onnx::lower {

struct Complex {
  Term real;
  Term imaginary;

  operator Outputs() const { return Lowered::complex(real, imaginary); }  // NOLINT(google-explicit-constructor)
  Complex conjugate() const { return {real, -imaginary}; }
  Complex each(const std::function<Term(const Term&)>& change) const { return {change(real), change(imaginary)}; }
};

// A real input gets an imaginary part of zeros.
Complex complex_input(OpContext& op, size_t index);

// Whether the part is a constant zero, so that terms with it can be left out.
bool is_zero(const Term& part);

// Extends a real product, or any other function that is linear in each operand, to complex operands.
Complex multiply(const Complex& a, const Complex& b, const std::function<Term(const Term&, const Term&)>& product);

}  // namespace pb2onnx::lower
