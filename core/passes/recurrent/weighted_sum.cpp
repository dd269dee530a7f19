#include "passes/recurrent/weighted_sum.h"

#include <algorithm>
#include <utility>

namespace pb2onnx::passes::recurrent {

Value* filled(Builder& build, DType dtype, Ints shape, double number) {
  return build.constant(Tensor::repeating_last(Tensor::scalar(dtype, number).reshaped({1}), std::move(shape)));
}

std::vector<Product> WeightedSum::take(Columns source) {
  std::vector<Product> taken;
  std::ranges::copy_if(products, std::back_inserter(taken),
                       [&](const Product& product) { return product.source == source; });
  erase_if(products, [&](const Product& product) { return product.source == source; });
  return taken;
}

void WeightedSum::scale(Builder& build, Value* factor) {
  for (Product& product : products) product.weights = build.mul(product.weights, factor);
  if (bias != nullptr) bias = build.mul(bias, factor);
}

void WeightedSum::shift(Builder& build, Value* vector) {
  if (vector != nullptr) bias = bias != nullptr ? build.add(bias, vector) : vector;
}

// Null unless the value is the same in every turn and for every row of the batch.
Value* SumReader::row_vector(Columns columns) {
  const Value* value = columns.value;
  if (body_->varies(value) || !value->has_rank() || value->rank() > 2) return nullptr;
  if ((value->rank() == 2 && value->dim(0) != 1) || (value->rank() > 0 && !value->dim(-1).is_fixed())) return nullptr;
  Value* vector = build_->flatten(turns_->once(columns.value));
  if (value->rank() == 0 || value->dim(-1) == 1) return build_->expand(vector, Ints{columns.width});
  return take_columns(*build_, vector, columns.begin, columns.width);
}

std::optional<WeightedSum> SumReader::matrix_product(Columns columns) {
  const Node* product = columns.value->producer_if("MatMul");
  if (product == nullptr || !body_->varies(product->input(0))) return std::nullopt;
  const auto left = all_columns(product->input(0));
  if (!left || !all_columns(product->input(1))) return std::nullopt;
  Value* kernel = take_columns(*build_, turns_->once(product->input(1)), columns.begin, columns.width);
  WeightedSum sum;
  int64_t row = 0;
  for (const Columns& piece : body_->pieces(*left)) {
    Value* weights = piece.width == left->width ? kernel : build_->slice(kernel, row, row + piece.width, {0});
    sum.products.push_back({.source = piece, .weights = weights});
    row += piece.width;
  }
  return sum;
}

std::optional<WeightedSum> SumReader::scaled(Columns columns, Columns opaque) {
  const auto factors = body_->operands(columns, "Mul");
  for (size_t side = 0; factors && side < 2; ++side) {
    Value* factor = row_vector(factors->at(side));
    if (factor == nullptr) continue;
    WeightedSum sum = read(factors->at(1 - side), opaque);
    sum.scale(*build_, factor);
    return sum;
  }
  const auto quotient = body_->operands(columns, "Div");
  Value* divisor = quotient ? row_vector((*quotient)[1]) : nullptr;
  if (divisor == nullptr) return std::nullopt;
  WeightedSum sum = read((*quotient)[0], opaque);
  sum.scale(*build_, build_->div(1, divisor));
  return sum;
}

WeightedSum SumReader::read(Columns columns, Columns opaque) {
  const Effort effort(budget_);
  const DType dtype = columns.value->dtype();
  if (Value* bias = row_vector(columns)) return {.products = {}, .bias = bias};
  if (columns != opaque) {
    for (const std::string_view op : {"Add", "Sub"}) {
      const auto both = body_->operands(columns, op);
      if (!both) continue;
      WeightedSum sum = read((*both)[0], opaque);
      WeightedSum other = read((*both)[1], opaque);
      if (op == "Sub") other.scale(*build_, build_->scalar(dtype, -1));
      sum.products.insert(sum.products.end(), other.products.begin(), other.products.end());
      sum.shift(*build_, other.bias);
      return sum;
    }
    if (auto sum = matrix_product(columns)) return std::move(*sum);
    if (auto sum = scaled(columns, opaque)) return std::move(*sum);
  }
  const auto all = all_columns(columns.value);
  if (!all || all->width < columns.begin + columns.width) throw Unfusable{"a gate adds a value of another shape"};
  return {.products = {{.source = columns, .weights = filled(*build_, dtype, {columns.width}, 1)}}};
}

}  // namespace pb2onnx::passes::recurrent
