// Looking past nodes that change nothing.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace pb2onnx {

// TensorFlow counts in int32 and ONNX in int64, so one size or index is often seen through several Casts.
inline Value* without_index_casts(Value* value) {
  const auto is_index = [](const Value* v) { return v->dtype() == DType::i32 || v->dtype() == DType::i64; };
  while (const Node* cast = value->producer_if("Cast")) {
    if (!is_index(value) || !is_index(cast->input(0))) break;
    value = cast->input(0);
  }
  return value;
}

// The uses of a value, through Identities.
inline std::vector<Use> real_uses(const Value* value) {
  std::vector<Use> uses;
  for (std::vector<const Value*> pending{value}; !pending.empty();) {
    const Value* next = pending.back();
    pending.pop_back();
    for (const Use& use : next->uses()) {
      if (use.node->op == "Identity") {
        pending.push_back(use.node->output());
      } else {
        uses.push_back(use);
      }
    }
  }
  return uses;
}

}  // namespace pb2onnx
