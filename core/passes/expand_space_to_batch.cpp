// ONNX has neither SpaceToBatchND nor BatchToSpaceND. Those that no dilation absorbed are spelled out, which is right
// for any paddings and crops.
#include <array>

#include "ir/build/space_to_batch.h"
#include "passes/passes.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kTopic{"expand_space_to_batch"};

Outcome expand(Node& node, Rewriter& rewriter) {
  const bool to_batch = node.op == "SpaceToBatchND";
  Value* block = rewriter.ints(node.attributes.get<Ints>("block_shape"));
  Value* result = (to_batch ? space_to_batch : batch_to_space)(rewriter, node.input(0), block, node.input(1));
  rewriter.replace(node, rewriter.with_dims(result, node.output()->dims()));
  return applied(cat("Spelled out ", node.op, " ({name}) with ",
                     to_batch ? "Pad, Reshape and Transpose" : "Reshape, Transpose and Slice"));
}

}  // namespace

void expand_space_to_batch(Rewriter& rewriter) {
  const std::array rules{Rule{.topic = kTopic, .ops = {"SpaceToBatchND", "BatchToSpaceND"}, .apply = expand}};
  rewriter.run(rules);
}

}  // namespace pb2onnx::passes
