// A table's keys and values from a text file, as InitializeTableFromTextFile reads them.
#pragma once

#include <utility>

#include "ir/attributes.h"
#include "support/bytes.h"

namespace pb2onnx::tf {

// `attributes` are the initialiser's.
std::pair<Tensor, Tensor> read_vocabulary(const InputFile& file, const Attributes& attributes, DType key_type,
                                          DType value_type);

}  // namespace pb2onnx::tf
