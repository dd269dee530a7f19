// What the model that we write may hold.
#pragma once

#include <string_view>

#include "ir/tensor/dtype.h"

namespace pb2onnx {

// Translators and passes write every op in the form that it has here; core/export brings it to the target's.
inline constexpr int kCanonicalOpset = 21;

struct Target {
  int opset;

  // Whether this opset has the op at all.
  bool has(std::string_view op) const;
  // Whether it has the op, and ONNX Runtime can run it, with a first input of this type and no Casts around it.
  bool runs(std::string_view op, DType dtype) const;
};

}  // namespace pb2onnx
