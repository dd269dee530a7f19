// Nodes that compute what an earlier one has: the same op on the same inputs, or provably the same sizes.
#include <algorithm>
#include <vector>

#include "ir/infer/inference.h"
#include "passes/simplify/rules.h"
#include "support/hash_index.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kDuplicates{"duplicates"};

bool holds_sizes(const Node& node) { return node.outputs().size() == 1 && node.output()->known_contents; }

uint32_t hash_of_call(const Node& node) {
  SmallVector<uint32_t, 4> ids;
  for (const Value* input : node.inputs()) ids.push_back(input ? input->id() + 1 : 0);
  return hash_of(node.op, hash_of_numbers<uint32_t>(ids));
}

bool is_same_call(const Node& a, const Node& b) {
  return a.op == b.op && a.inputs() == b.inputs() && a.outputs().size() == b.outputs().size() &&
         a.attributes == b.attributes;
}

bool has_same_sizes(const Node& a, const Node& b) {
  return holds_sizes(a) && a.output()->type == b.output()->type &&
         a.output()->known_contents == b.output()->known_contents;
}

}  // namespace

bool merge_duplicates(Rewriter& rewriter) {
  if (rewriter.skips(kDuplicates)) return false;
  std::vector<SmallVector<const Node*, 1>> seen;
  HashIndex by_hash;
  const auto find_twin = [&](Node& node, uint32_t hash, bool (*is_twin)(const Node&, const Node&)) -> const Node* {
    const std::optional<uint32_t> known = by_hash.find(hash, [](uint32_t) { return true; });
    if (!known) by_hash.add(hash, seen.size());
    auto& alike = known ? seen[*known] : seen.emplace_back();
    erase_if(alike, [&](const Node* other) { return !other->graph() || !other->graph()->encloses(node.graph()); });
    const auto twin =
        std::ranges::find_if(alike, [&](const Node* other) { return other != &node && is_twin(*other, node); });
    if (twin != alike.end()) return *twin;
    alike.push_back(&node);
    return nullptr;
  };

  bool merged_any = false;
  std::vector<bool> was_alone(rewriter.main_graph().module().node_count());
  for (Node* node : rewriter.census().nodes) {
    if (!node->graph() || !node->regions().empty() || is_random(node->op) || node->is_custom()) continue;
    // A twin would be a second user of each input.
    const auto has_one_use = [](const Value* input) { return input && input->uses().size() == 1; };
    const bool may_repeat = std::ranges::none_of(node->inputs(), has_one_use);
    was_alone[node->id()] = !may_repeat;
    const Node* twin = may_repeat ? find_twin(*node, hash_of_call(*node), is_same_call) : nullptr;
    if (!twin && holds_sizes(*node)) {
      const Value& sizes = *node->output();
      twin = find_twin(*node, hash_of(cat(sizes.dtype(), sizes.dims(), sizes.contents().value_or(Dims{}))),
                       has_same_sizes);
    }
    if (!twin) continue;
    // Its users get company now, so a chain of twins merges in one walk.
    for (const Value* output : twin->outputs()) {
      for (const Use& use : output->uses()) {
        if (was_alone[use.node->id()]) find_twin(*use.node, hash_of_call(*use.node), is_same_call);
        was_alone[use.node->id()] = false;
      }
    }
    merged_any |= rewriter.attempt(kDuplicates, *node, [&] {
      rewriter.replace(*node, twin->outputs());
      return applied(cat("Removed ", node->op, " ({name}) that repeats an earlier result"));
    });
  }
  return merged_any;
}

}  // namespace pb2onnx::passes
