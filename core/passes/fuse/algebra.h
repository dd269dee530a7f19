// Reads arithmetic with plain numbers as a formula, whatever the order of its nodes.
#pragma once

#include <array>
#include <optional>

#include "ir/graph.h"

namespace pb2onnx::passes::fuse {

// Equal but for rounding to this type.
bool is_about(double number, double wanted, DType dtype);

// slope * x + offset, back through the nodes that serve nothing else.
struct Line {
  Value* x;
  double slope = 1;
  double offset = 0;
};
Line line_of(Value* value);

// A node's result as a number times other values, back through the nodes that serve nothing else.
struct Product {
  double number = 1;
  Values factors{};
};
Product product_of(const Node& node);

// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;
std::optional<Cubic> cubic_in(const Value* x, const Value* value);

// The one number in a constant, or in a tensor that is filled at run time.
std::optional<double> fill_value(const Value* value);

// The value that this one is the square of.
Value* squared_value(const Value* value);

}  // namespace pb2onnx::passes::fuse
