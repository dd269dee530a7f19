// A table's keys and values from a text file, as InitializeTableFromTextFile reads them.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "ir/attributes.h"
#include "support/bytes.h"

namespace pb2onnx::tf {

// `attributes` are the initialiser's.
std::pair<Tensor, Tensor> read_vocabulary(const InputFile& file, const Attributes& attributes, DType key_type,
                                          DType value_type);

// A key that is listed twice with different values, which TensorFlow's tables refuse.
struct Conflict {
  std::string key;
  size_t first;
  size_t second;
};

std::optional<Conflict> find_conflict(const Tensor& keys, const Tensor& values);

}  // namespace pb2onnx::tf
