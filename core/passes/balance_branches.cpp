// tf.case, and a Python chain of elifs, nest one If in the next. A runtime's time to load a model doubles with each
// level, and protobuf cannot parse more than 31. So a long chain becomes a balanced tree:
//
//   if a: A elif b: B elif c: C else: D   ->   if a or b: (if a: A else: B) else: (if c: C else: D)
//
// The conditions are then all computed first, so whatever computes them must be unable to fail.
#include <algorithm>

#include "ir/infer/inference.h"
#include "ir/op_traits.h"
#include "passes/operands.h"
#include "passes/passes.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kBalance{"balance_branches"};
constexpr size_t kShortestChain = 8;
constexpr int kDeepestNesting = 20;

bool cannot_fail(const Node& node) {
  const Value* x = node.input(0);
  if (node.op == "Gather") {
    const auto places = x->has_rank() ? node.input(1)->ints() : std::nullopt;
    return places && std::ranges::all_of(*places, [&](int64_t place) {
             return x->dim(node.attributes.get<int64_t>("axis", 0)).is_at_least(place < 0 ? -place : place + 1);
           });
  }
  if (is_one_of(node.op, {"Shape", "Size"}) || (node.op == "Squeeze" && !node.input(1))) return true;
  if (kind_of(node.op) == OpKind::reduction) return !node.input(1) || (x->has_rank() && node.input(1)->constant());
  if (!is_elementwise(node.op))
    return x && x->fixed_shape() && is_one_of(node.op, {"Reshape", "Squeeze", "Unsqueeze"}) &&
           node.input(1)->constant();
  if (node.op == "Cast") return x->dtype() != DType::string;
  const bool divides_integers = is_one_of(node.op, {"Div", "Mod"}) && !is_floating(x->dtype());
  if (divides_integers && node.input(1)->uniform_value().value_or(0) <= 0) return false;
  const auto is_scalar = [](const Value* input) { return !input || (input->has_rank() && input->rank() == 0); };
  return std::ranges::count_if(node.inputs(), is_scalar) + 1 >= std::ssize(node.inputs()) ||
         std::ranges::all_of(node.inputs(),
                             [&](const Value* input) { return is_scalar(input) || same_dims(input, x); });
}

// The If that gives all of a branch's results, where all else in the branch may run in any case.
Node* continuation(const Graph& branch) {
  Node* inner = branch.last();
  if (!inner || inner->op != "If") return nullptr;
  const auto is_its_result = [&](const Value* output) { return output->producer() == inner; };
  if (!std::ranges::all_of(branch.outputs(), is_its_result)) return nullptr;
  for (const Node* node = branch.first(); node != inner; node = node->next()) {
    if (!cannot_fail(*node)) return nullptr;
  }
  return inner;
}

// The first arm whose condition holds is taken. The last has none.
struct Arm {
  Node* choice;
  bool is_else;
  Graph* body;
  Values results;
  Value* condition = nullptr;
};

std::vector<Arm> arms_of(Node& head) {
  std::vector<Arm> arms;
  Ints places = identity_permutation(std::ssize(head.outputs()));
  for (Node* choice = &head; choice;) {
    const bool goes_on_in_then = !continuation(*choice->regions()[1]) && continuation(*choice->regions()[0]);
    Graph* taken = choice->regions()[goes_on_in_then ? 1 : 0];
    Graph* rest = choice->regions()[goes_on_in_then ? 0 : 1];
    arms.push_back({choice, goes_on_in_then, taken, permuted(taken->outputs(), places)});
    choice = continuation(*rest);
    if (!choice) arms.push_back({nullptr, false, rest, permuted(rest->outputs(), places)});
    for (int64_t& place : places) place = static_cast<int64_t>(rest->outputs()[place]->output_index());
  }
  return arms;
}

Values choose(Builder& build, std::span<const Arm> arms) {
  if (arms.size() == 1) {
    for (Node* node : arms[0].body->nodes()) build.graph().move_node(*node);
    return arms[0].results;
  }
  const auto first_half = arms.first(arms.size() / 2);
  Value* any = first_half[0].condition;
  for (const Arm& arm : first_half.subspan(1)) any = build.logical_or(any, arm.condition);
  return build.branch(
      any, [&] { return choose(build, first_half); }, [&] { return choose(build, arms.subspan(first_half.size())); });
}

Outcome balance(Node& head, Rewriter& rewriter) {
  std::vector<Arm> arms = arms_of(head);
  if (arms.size() <= kShortestChain) return no_match();
  for (Arm& arm : arms) {
    if (!arm.choice) break;
    for (Node* node : arm.choice == &head ? Nodes() : arm.choice->graph()->nodes()) {
      if (node != arm.choice) head.graph()->move_node(*node, &head);
    }
    arm.condition = arm.is_else ? rewriter.logical_not(arm.choice->input(0)) : arm.choice->input(0);
  }
  rewriter.replace(head, choose(rewriter, arms));
  return applied(cat("Made the chain of ", arms.size(), " branches at {name} a balanced tree"));
}

int depth_of(const Node& node) {
  int depth = 0;
  for (const Node* outer = &node; outer; outer = outer->graph()->owner()) ++depth;
  return depth;
}

}  // namespace

void balance_branches(Rewriter& rewriter) {
  if (rewriter.census().count("If") < kShortestChain) return;
  // From the outside in, so that a chain is met at its head.
  Nodes nodes = rewriter.census().nodes;
  std::ranges::reverse(nodes);
  for (Node* node : nodes) {
    if (node->op == "If") rewriter.attempt(kBalance, *node, [&] { return balance(*node, rewriter); });
  }
}

void require_shallow_nesting(Rewriter& rewriter) {
  if (rewriter.census().count("If") + rewriter.census().count("Loop") <= kDeepestNesting) return;
  for (const Node* node : rewriter.census().nodes) {
    if (node->regions().empty() || depth_of(*node) <= kDeepestNesting) continue;
    const Node& source = node->origins.empty() ? *node : *node->origins[0];
    throw Refusal(
        {{"too-large", cat("Branches and loops nest more than ", kDeepestNesting, " deep, which runtimes cannot load."),
          "Write the choice with tf.switch_case or tf.where, or fix its conditions with --set NAME=VALUE.", source.name,
          source.op}});
  }
}

}  // namespace pb2onnx::passes
