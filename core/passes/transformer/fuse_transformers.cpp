// Opset 23 has a node for each of a transformer's three spelled-out parts. They are recognised last, in the one form
// that the other rewrites leave.
#include <array>

#include "passes/passes.h"
#include "passes/transformer/rules.h"

namespace pb2onnx::passes {

void fuse_transformers(Rewriter& rewriter) {
  using namespace transformer;
  constexpr Topic kAttention{"fuse_attention"};
  constexpr Topic kRotation{"fuse_rotary"};
  std::vector<Rule> rules{{Topic{"fuse_normalisation"}, {"Div"}, fuse_rms_norm}};
  if (rewriter.target().has("RotaryEmbedding")) {
    rules.push_back({kRotation, {"Add"}, fuse_rotation_as_sum});
    rules.push_back({kRotation, {"Concat"}, fuse_rotation_by_halves});
  }
  if (rewriter.target().has("Attention")) rules.push_back({kAttention, {"MatMul"}, fuse_attention});
  if (!rewriter.run(rules)) return;
  simplify(rewriter);
  rewriter.run(std::array{Rule{kAttention, {"Attention"}, take_in_heads}});
}

}  // namespace pb2onnx::passes
