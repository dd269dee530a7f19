// A detector maps over the images of its batch. Where that is fixed at one, the Loop only hides its body from the other
// rewrites, and from the runtimes that have no loops.
#include <array>

#include "passes/passes.h"

namespace pb2onnx::passes {
namespace {

Outcome inline_body(Node& loop, Rewriter& rewriter) {
  const bool starts = !loop.input(1) || loop.input(1)->uniform_value() == 1;
  if (!starts || !loop.input(0) || loop.input(0)->uniform_value() != 1) return no_match();
  Graph& body = *loop.regions().at(0);
  Values arguments = loop.inputs();
  arguments[0] = rewriter.integer(0);
  arguments[1] = rewriter.scalar(DType::boolean, 1);
  for (size_t i = 0; i < arguments.size(); ++i) body.inputs().at(i)->replace_uses_with(arguments[i]);
  for (Node* node : body.nodes()) loop.graph()->move_node(*node, &loop);

  const size_t carried = arguments.size() - 2;
  for (size_t i = 0; i < loop.outputs().size(); ++i) {
    Value* result = body.outputs().at(i + 1);
    if (loop.output(i)->is_used())
      rewriter.replace(loop.output(i), i < carried ? result : rewriter.unsqueeze(result, {0}));
  }
  return applied("The loop {name} takes one turn, so its body stands in its place.");
}

}  // namespace

bool inline_single_turns(Rewriter& rewriter) {
  return rewriter.run(std::array{Rule{.topic = Topic{"single_turn"}, .ops = {"Loop"}, .apply = inline_body}});
}

}  // namespace pb2onnx::passes
