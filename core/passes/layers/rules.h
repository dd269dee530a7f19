// The rules of `fold_into_layers`, a file each.
#pragma once

#include "ir/rewriter.h"

namespace pb2onnx::passes::layers {

inline constexpr Topic kScaleAndBias{"fold_scale_and_bias"};

Rule pad_rule();
Rule affine_into_next_rule();
Rule affine_into_layer_rule();
Rule affine_chain_rule();
Rule kept_axes_rule();
Rule global_pool_rule();

}  // namespace pb2onnx::passes::layers
