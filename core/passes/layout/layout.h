// The parts of the layout sweep.
#pragma once

#include "ir/rewriter.h"
#include "passes/layout/plan.h"

namespace pb2onnx::passes::layout {

inline constexpr Topic kLayout{"layout", "Layout"};

// Rewrites the graph as planned. Returns how many nodes moved.
int64_t carry_out(const Plan& plan, Rewriter& rewriter);

// Transposes that a neighbour can take in: a matrix product, or its weights.
Rule flatten_into_weights_rule();
Rule transpose_into_gemm_rule();

}  // namespace pb2onnx::passes::layout
