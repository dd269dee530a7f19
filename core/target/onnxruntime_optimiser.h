// Patterns that ONNX Runtime's optimiser fuses into something else, and spellings that it leaves alone.
#pragma once

#include <vector>

#include "ir/rewriter.h"

namespace pb2onnx::onnxruntime {

// For `Runtime::workarounds`.
void add_optimiser_workarounds(std::vector<Rule>& rules);

}  // namespace pb2onnx::onnxruntime
