// Each node that goes here is a pass over a whole activation that the runtime no longer makes.
#include <array>

#include "passes/layers/rules.h"
#include "passes/passes.h"

namespace pb2onnx::passes {

void fold_into_layers(Rewriter& rewriter) {
  const std::array rules{layers::pad_rule(), layers::affine_into_layer_rule(), layers::affine_chain_rule(),
                         layers::kept_axes_rule()};
  rewriter.run(rules);
  rewriter.run(std::array{layers::affine_into_next_rule(), layers::global_pool_rule()});
}

}  // namespace pb2onnx::passes
