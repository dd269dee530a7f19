// ONNX leaves some cases open that TensorFlow defines, and runtimes answer them in their own ways. A guard costs nodes,
// so each goes only where ir/facts.h says that its case can arise.
#include "passes/guards/guards.h"

#include <algorithm>

#include "passes/passes.h"

namespace pb2onnx::passes {

bool guards::comes_from(const Node& node, std::string_view op) {
  return std::ranges::any_of(node.origins, [&](const Node* origin) { return origin->op == op; });
}

bool add_guards(Rewriter& rewriter) {
  constexpr Topic kGuards{"guards"};
  const Census& census = rewriter.census();
  std::vector<std::vector<guards::Guard>> guards_of_op(census.ops.size());
  for (const auto list : {guards::for_values(), guards::for_empty_axes()}) {
    for (const guards::Guard& guard : list) {
      const auto op = std::ranges::find(census.ops, guard.op);
      if (op != census.ops.end()) guards_of_op[op - census.ops.begin()].push_back(guard);
    }
  }
  Facts facts;
  bool added_any = false;
  for (size_t i = 0; i < census.nodes.size(); ++i) {
    for (const guards::Guard& guard : guards_of_op[census.op_of_node[i]]) {
      Node& node = *census.nodes[i];
      added_any |= rewriter.attempt(kGuards, node, [&] { return guard.apply(node, rewriter, facts); });
    }
  }
  return added_any;
}

}  // namespace pb2onnx::passes
