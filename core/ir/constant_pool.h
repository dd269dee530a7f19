// Finds the constant that a tensor repeats, so that equal weights are one Value.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/tensor/tensor.h"
#include "support/hash_index.h"

namespace pb2onnx {

class Value;

// What was computed is known by its recipe. What lies in a file is known by a sample of its bytes, and is read in full
// only where another tensor has the same sample.
class ConstantPool {
 public:
  static uint32_t hash_of(const Tensor& tensor);
  // Null where none has this type, shape and elements.
  Value* find(const Tensor& tensor, uint32_t hash) const;
  void add(Value& constant, uint32_t hash);

 private:
  std::vector<Value*> constants_;
  HashIndex index_;
};

}  // namespace pb2onnx
