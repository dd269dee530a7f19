// What a gate sums up, with its weights computed before the loop.
#pragma once

#include <vector>

#include "passes/recurrent/all_turns.h"

namespace pb2onnx::passes::recurrent {

// source @ weights, for a matrix; source * weights, for a vector.
struct Term {
  Columns source;
  Value* weights;
};

struct Affine {
  std::vector<Term> terms;
  Value* bias = nullptr;  // a vector

  // Removes the terms that have this source, and gives them.
  std::vector<Term> take(Columns source);
  void scale(Builder& build, Value* factor);
  void shift(Builder& build, Value* vector);
};

class AffineReader {
 public:
  AffineReader(Builder& build, const Body& body, AllTurns& turns) : build_(&build), body_(&body), turns_(&turns) {}

  // `opaque` is a source even where it is a sum.
  Affine read(Columns columns, Columns opaque = {});

 private:
  Value* row_vector(Columns columns);
  std::optional<Affine> matrix_product(Columns columns);
  std::optional<Affine> scaled(Columns columns, Columns opaque);

  Builder* build_;
  const Body* body_;
  AllTurns* turns_;
  Effort::Budget budget_;
};

Value* filled(Builder& build, DType dtype, Ints shape, double number);

}  // namespace pb2onnx::passes::recurrent
