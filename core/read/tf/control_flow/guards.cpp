#include "read/tf/control_flow/guards.h"

#include <algorithm>
#include <iterator>

#include "read/tf/control_flow/regions.h"

namespace pb2onnx::tf {
namespace {

Guard united(const Guard& a, const Guard& b) {
  Guard result;
  std::ranges::set_union(a, b, std::back_inserter(result));
  return result;
}

}  // namespace

std::optional<size_t> branch_taken(const Guard& guard, size_t predicate) {
  const auto found = std::ranges::find(guard, predicate, &Choice::predicate);
  return found == guard.end() ? std::nullopt : std::optional(found->branch);
}

Guards::Guards(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    if (is_switch(*node)) add_switch(*node);
    Guard guard = is_merge(*node) ? common_to_inputs(*node) : all_of_inputs(*node);
    if (guard.size() > kDeepestNesting) refuse_control_flow(*node, "lies in too many nested branches");
    if (!guard.empty()) set(*node, std::move(guard));
  }
}

const Guard& Guards::of(const Node& node) const {
  static const Guard kAlways;
  const auto found = guards_.find(&node);
  return found == guards_.end() ? kAlways : found->second;
}

Guard Guards::of(const Value& value) const {
  const Node* producer = value.producer();
  if (producer == nullptr) return {};
  const auto found = switches_.find(producer);
  if (found == switches_.end()) return of(*producer);
  return united(of(*producer), {{.predicate = found->second, .branch = value.output_index()}});
}

bool Guards::switches_on(const Node& node, size_t predicate) const {
  const auto found = switches_.find(&node);
  return found != switches_.end() && found->second == predicate;
}

std::optional<size_t> Guards::decider_of(const Node& merge) const {
  const Guard& common = of(merge);
  std::optional<size_t> outermost;
  for (const Value* input : merge.inputs()) {
    for (const Choice& choice : of(*input)) {
      if (branch_taken(common, choice.predicate)) continue;
      outermost = std::min(outermost.value_or(choice.predicate), choice.predicate);
    }
  }
  return outermost;
}

void Guards::add_switch(const Node& node) {
  const bool is_index = node.op == "_SwitchN";
  if (node.inputs().size() != 2 || (!is_index && node.outputs().size() != 2)) {
    refuse_control_flow(node, "lacks its data or its predicate");
  }
  Value* value = skip_identities(node.input(1));
  const auto [entry, is_new] = numbers_.try_emplace(value, predicates_.size());
  if (is_new) predicates_.push_back({.value = value, .branch_count = node.outputs().size(), .is_index = is_index});
  // An index past the last branch takes the last, so Switches of other widths do not choose alike.
  if (predicates_[entry->second].branch_count != node.outputs().size()) {
    entry->second = predicates_.size();
    predicates_.push_back({.value = value, .branch_count = node.outputs().size(), .is_index = is_index});
  }
  switches_[&node] = entry->second;
}

Guard Guards::common_to_inputs(const Node& merge) const {
  if (merge.inputs().empty()) refuse_control_flow(merge, "has no input");
  Guard common = of(*merge.input(0));
  for (const Value* input : merge.inputs()) {
    const Guard guard = of(*input);
    erase_if(common, [&](const Choice& choice) { return !std::ranges::binary_search(guard, choice); });
  }
  return common;
}

Guard Guards::all_of_inputs(const Node& node) const {
  Guard guard;
  if (node.op == "ControlTrigger") return guard;
  for (const Value* input : node.inputs()) {
    if (input != nullptr) guard = united(guard, of(*input));
  }
  for (const Node* control : node.control_inputs) guard = united(guard, of(*control));
  return guard;
}

}  // namespace pb2onnx::tf
