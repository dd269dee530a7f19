// The parts of `simplify`.
#pragma once

#include <optional>
#include <vector>

#include "ir/rewriter.h"

namespace pb2onnx::passes {

void add_no_op_rules(std::vector<Rule>& rules);
void add_filled_rules(std::vector<Rule>& rules);
void add_chain_rules(std::vector<Rule>& rules);
void add_shape_rules(std::vector<Rule>& rules);
void add_quantised_rules(std::vector<Rule>& rules);
// True if it merged any.
bool merge_duplicates(Rewriter& rewriter);

// Reshapes `x` to `dims` with a constant target, using 0 and -1 for unknown sizes. Null where no constant says it.
Value* reshape_by_constant(Value* x, const Dims& dims, Builder& builder);

}  // namespace pb2onnx::passes
