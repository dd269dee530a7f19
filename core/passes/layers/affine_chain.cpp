// Scales and shifts in a row, as of a batch norm with no layer before it, need one Mul and one Add.
#include "ir/op_traits.h"
#include "passes/layers/affine.h"
#include "passes/layers/rules.h"
#include "passes/operands.h"

namespace pb2onnx::passes::layers {
namespace {

// The rule runs at each node, so a longer chain has been merged before it gets this long.
constexpr size_t kLongestChain = 3;

// A rounding makes a whole step of a difference in the last bit.
bool is_rounded_afterwards(const Node& node) {
  const Node* user = node.output()->sole_user();
  for (size_t steps = 0; user && affine_input(*user) && steps < kLongestChain; ++steps)
    user = user->output()->sole_user();
  return user && is_one_of(user->op, {"Ceil", "Floor", "Round"});
}

Outcome merge_chain(Node& node, Rewriter& rewriter) {
  std::vector<const Node*> chain;
  for (const Node* at = &node; at && affine_input(*at) && chain.size() < kLongestChain;) {
    chain.insert(chain.begin(), at);
    at = private_producer(affine_input(*at));
  }
  if (chain.size() < 2 || byte_width(node.output()->dtype()) < 4) return no_match();
  std::optional<Affine> merged;

  for (const Node* link : chain) {
    const Affine step = read_affine(*link, rewriter);
    merged = merged ? compose(*merged, step, rewriter) : step;
    const auto axes = varying_axes(*merged, node.output()->rank());
    if (axes && axes->first != axes->second) return no_match();
  }
  // Arithmetic with plain numbers is often meant to the last bit, as in floor(x / 255 * 255).
  if (!varying_axes(*merged, node.output()->rank())) return no_match();
  if (chain.size() <= (merged->scale && merged->shift ? 2 : 1)) return no_match();
  if (is_rounded_afterwards(node)) return decline("its result is rounded, so its last bit matters");
  if (!is_tame(*merged)) {
    return decline("merging constants of this size would lose digits");
  }
  Value* scaled = merged->scale ? rewriter.mul(merged->x, merged->scale) : merged->x;
  rewriter.replace(node, merged->shift ? rewriter.add(scaled, merged->shift) : scaled);
  return applied("Merged the scales and shifts of {ops} ({name})");
}

}  // namespace

Rule affine_chain_rule() {
  return {Topic{"merge_scales"}, {"Add", "Sub", "Mul", "Div", "BatchNormalization"}, merge_chain};
}

}  // namespace pb2onnx::passes::layers
