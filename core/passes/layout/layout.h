// The parts of the layout sweep.
#pragma once

#include "ir/rewriter.h"
#include "passes/layout/plan.h"

namespace pb2onnx::passes::layout {

inline constexpr Topic kLayout{"layout"};

// Rewrites the graph as planned. Returns how many nodes moved.
int64_t carry_out(const Plan& plan, Rewriter& rewriter);

// Gives a value that cannot be emitted anew, such as an input, other sizes. Its users get the view that they had.
void relay_in_place(Rewriter& rewriter, Value* value, const Dims& dims, const View& now, const View& before);

// Transposes that a neighbour can take in: a matrix product, or its weights.
Rule flatten_into_weights_rule();
Rule transpose_into_gemm_rule();
// The sizes that the sweep has reordered are picked straight from the Shape.
Rule reordered_sizes_rule();

}  // namespace pb2onnx::passes::layout
