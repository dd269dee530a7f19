// The rules of `fuse_spelled_out`, a file for each family.
#pragma once

#include <vector>

#include "ir/rewriter.h"

namespace pb2onnx::passes::fuse {

inline constexpr Topic kActivation{"fuse_activation"};
inline constexpr Topic kArithmetic{"fuse_arithmetic"};

using Rules = std::vector<Rule>;

void add_normalisation_rules(Rules& rules);
void add_mean_rules(Rules& rules);
void add_clip_rules(Rules& rules);
void add_gated_rules(Rules& rules);
void add_leaky_rules(Rules& rules);
void add_tensordot_rules(Rules& rules);
void add_weighted_sum_rules(Rules& rules);
void add_small_rules(Rules& rules);

// Whether the target runs the op on this tensor, and the op's float32 attributes are precise enough for it.
inline bool can_fuse(const Rewriter& rewriter, std::string_view op, const Value* x) {
  return is_floating(x->dtype()) && x->dtype() != DType::f64 && rewriter.target().runs(op, x->dtype());
}

}  // namespace pb2onnx::passes::fuse
