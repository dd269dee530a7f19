// TensorFlow counts in int32 and ONNX in int64, so one size or index is often seen through several Casts.
#pragma once

#include "ir/graph.h"

namespace pb2onnx {

inline Value* without_index_casts(Value* value) {
  const auto is_index = [](const Value* v) { return v->dtype() == DType::i32 || v->dtype() == DType::i64; };
  while (const Node* cast = value->producer_if("Cast")) {
    if (!is_index(value) || !is_index(cast->input(0))) break;
    value = cast->input(0);
  }
  return value;
}

}  // namespace pb2onnx
