// ONNX Runtime on the CPU, with its optimiser on: the default runtime.
#pragma once

#include "target/runtime.h"

namespace pb2onnx::onnxruntime {

inline constexpr Topic kTopic{"for_onnxruntime"};

const Runtime& runtime();
void add_quantised_workarounds(std::vector<Rule>& rules);

struct Kernel {
  std::string_view op;
  int since;
  bool exists;
  DTypeSets dtypes;
};

// Null where the kernel runs all that the schema allows.
const Kernel* lesser_kernel(const OpVersion& version);

}  // namespace pb2onnx::onnxruntime
