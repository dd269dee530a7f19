// What a gate sums up, with its weights computed before the loop.
#pragma once

#include <vector>

#include "passes/recurrent/all_turns.h"

namespace pb2onnx::passes::recurrent {

// source @ weights, for a matrix; source * weights, for a vector.
struct Product {
  Columns source;
  Value* weights;
};

struct WeightedSum {
  std::vector<Product> products;
  Value* bias = nullptr;  // a vector

  // Removes the products that have this source, and gives them.
  std::vector<Product> take(Columns source);
  void scale(Builder& build, Value* factor);
  void shift(Builder& build, Value* vector);
};

class SumReader {
 public:
  SumReader(Builder& build, const LoopBody& body, AllTurns& turns) : build_(&build), body_(&body), turns_(&turns) {}

  // `opaque` is a source even where it is a sum.
  WeightedSum read(Columns columns, Columns opaque = {});

 private:
  Value* row_vector(Columns columns);
  std::optional<WeightedSum> matrix_product(Columns columns);
  std::optional<WeightedSum> scaled(Columns columns, Columns opaque);

  Builder* build_;
  const LoopBody* body_;
  AllTurns* turns_;
  Effort::Budget budget_;
};

Value* filled(Builder& build, DType dtype, Ints shape, double number);

}  // namespace pb2onnx::passes::recurrent
