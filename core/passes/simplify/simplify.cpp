// Translators each do their own job, and leave seams between them. Closing those makes the graph smaller, and lets
// the other passes match one spelling of their patterns.
#include "passes/passes.h"
#include "passes/simplify/rules.h"

namespace pb2onnx::passes {

void simplify(Rewriter& rewriter) {
  static const std::vector<Rule> rules = [] {
    std::vector<Rule> all;
    add_no_op_rules(all);
    add_filled_rules(all);
    add_chain_rules(all);
    add_shape_rules(all);
    add_quantised_rules(all);
    return all;
  }();
  constexpr int kMostRounds = 4;
  rewriter.run(rules);
  for (int round = 0; round < kMostRounds && merge_duplicates(rewriter) && rewriter.run(rules);) ++round;
}

}  // namespace pb2onnx::passes
