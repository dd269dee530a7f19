#include "ir/facts.h"

#include <algorithm>
#include <cmath>

#include "ir/op_traits.h"
#include "ir/sizes/contents.h"

namespace pb2onnx {
namespace {

bool reads_only_sizes(const Node& node) { return node.op == "Shape" || node.op == "Size"; }

// TensorFlow's IsFinite is a comparison here.
bool tests_for_nan(const Node& node) {
  return node.op == "IsNaN" ||
         std::ranges::any_of(node.origins, [](const Node* origin) { return origin->op == "IsFinite"; });
}

// Of a float. An infinity counts, since the next op may make a NaN of it.
bool may_start_nan(const Value& value) {
  constexpr int64_t kMostRead = 4096;
  if (const Tensor* tensor = value.constant()) {
    return tensor->size() > kMostRead ||
           !std::ranges::all_of(tensor->to_doubles(), [](double x) { return std::isfinite(x); });
  }
  const Node* node = value.producer();
  if (node && node->op == "Div") return node->input(1)->uniform_value().value_or(0) == 0;
  return !node || node->is_custom() ||
         is_one_of(node->op, {"Acos", "Acosh", "Asin", "Atanh", "Cosh", "Exp", "Log", "Mod", "Pow", "Reciprocal",
                              "Sinh", "Sqrt"});
}

bool divides_by_or_takes_log(const Use& use) {
  const std::string& op = use.node->op;
  return op == "Log" || op == "Reciprocal" || (op == "Div" && use.index == 1);
}

bool takes_root(const Use& use) {
  if (use.node->op != "Pow") return use.node->op == "Sqrt";
  return use.index == 0 && use.node->input(1)->uniform_value().value_or(0) < 1;
}

// Whether a tiny operand, or a tiny distance from 1, may still be one in the result.
bool keeps_tails(const Node& node) {
  return is_one_of(
      node.op, {"Abs",      "Add",      "Cast", "Clip", "Concat",    "Div",       "Expand", "Flatten",       "Gather",
                "GatherND", "Identity", "Max",  "Min",  "Mul",       "Neg",       "Pow",    "Reshape",       "Slice",
                "Split",    "Squeeze",  "Sub",  "Tile", "Transpose", "Unsqueeze", "Where",  "GatherElements"});
}

}  // namespace

bool Facts::data_may_empty(const Value* value, Dim size) {
  return !size.is_at_least(1) && !size.follows_from_inputs() && finds(Goal::selection, value);
}

bool Facts::may_be_below(const Value* value, Dim size, int64_t least) {
  if (size.is_at_least(least)) return false;
  return size.is_fixed() || is_raw(value) || (!size.follows_from_inputs() && finds(Goal::selection, value));
}

bool Facts::may_be_empty(const Value* value) {
  if (!value->has_rank()) return is_raw(value) || finds(Goal::selection, value);
  return std::ranges::any_of(value->dims(), [&](Dim size) { return may_be_below(value, size, 1); });
}

bool Facts::is_layer(const Node& node) {
  if (is_one_of(node.op, {"Conv", "ConvTranspose", "GRU", "LSTM", "RNN"})) return true;
  const auto is_weights = [&](const Value* value) {
    return value && is_floating(value->dtype()) && value->has_rank() && value->rank() > 1 && !finds(Goal::input, value);
  };
  if (node.op == "Gather") return is_weights(node.input(0));
  return is_one_of(node.op, {"Einsum", "Gemm", "MatMul"}) && (is_weights(node.input(1)) || is_weights(node.input(0)));
}

bool Facts::selects_by_data(const Node& node) {
  if (is_one_of(node.op, {"Compress", "NonMaxSuppression", "NonZero", "StringSplit", "Unique"})) return true;
  if (!is_one_of(node.op, {"Range", "Slice", "TopK"})) return false;
  const auto is_data = [&](const Value* bound) {
    const auto contents = bound ? bound->contents() : Dims{};
    return !(contents && std::ranges::all_of(*contents, is_size_like)) && finds(Goal::input, bound);
  };
  return std::any_of(node.inputs().begin() + (node.op == "Range" ? 0 : 1), node.inputs().end(), is_data);
}

Facts::Step Facts::step_to_producer(Goal goal, const Node& node) {
  if (goal == Goal::selection) return selects_by_data(node) ? Step::found : Step::go_on;
  if (reads_only_sizes(node)) return Step::stop;
  return goal == Goal::layer && is_layer(node) ? Step::found : Step::go_on;
}

Facts::Step Facts::step_to_user(Goal goal, const Use& use) {
  const Node& node = *use.node;
  if (goal == Goal::nan_test || goal == Goal::output) {
    if (goal == Goal::nan_test && tests_for_nan(node)) return Step::found;
    return is_layer(node) || reads_only_sizes(node) ? Step::stop : Step::go_on;
  }
  if (divides_by_or_takes_log(use)) return Step::found;
  // The root of a sum is a norm, which tails do not move.
  if (takes_root(use)) return goal == Goal::magnifier ? Step::found : Step::stop;
  if (kind_of(node.op) == OpKind::reduction) {
    if (goal == Goal::quotient_or_log) return Step::go_on;
    return finds(Goal::quotient_or_log, node.output()) ? Step::found : Step::stop;
  }
  return keeps_tails(node) ? Step::go_on : Step::stop;
}

bool Facts::look_upstream(Goal goal, const Value* value, std::vector<const Value*>& next) {
  if (goal == Goal::nan_source && (!is_floating(value->dtype()) || may_start_nan(*value)))
    return is_floating(value->dtype());
  if (value->constant()) return false;
  const Node* node = value->producer();
  if (!node && goal == Goal::input) return true;
  if (node) {
    if (const Step step = step_to_producer(goal, *node); step != Step::go_on) return step == Step::found;
    for (const Graph* region : node->regions())
      next.insert(next.end(), region->outputs().begin(), region->outputs().end());
  } else {
    node = value->graph()->owner();
  }
  // The first input is on the path of the data, so it is searched first.
  for (size_t i = node ? node->inputs().size() : 0; i-- > 0;) {
    if (node->input(i)) next.push_back(node->input(i));
  }
  return false;
}

bool Facts::look_downstream(Goal goal, const Value* value, std::vector<const Value*>& next) {
  for (const Use& use : value->uses()) {
    const Node* node = use.node;
    if (node == &node->graph()->exit()) {
      node = node->graph()->owner();
      if (!node && goal == Goal::output) return true;
    } else if (const Step step = step_to_user(goal, use); step != Step::go_on) {
      if (step == Step::found) return true;
      node = nullptr;
    }
    if (node) next.insert(next.end(), node->outputs().begin(), node->outputs().end());
  }
  return false;
}

// Depth first, without recursion. Where the goal is found, it is found for the whole path to it.
bool Facts::finds(Goal goal, const Value* start) {
  struct Visit {
    const Value* value;
    std::vector<const Value*> next{};
  };
  auto& known = known_.at(static_cast<size_t>(goal));
  std::vector<Visit> path;
  const auto visit = [&](const Value* value) {
    const auto [entry, is_new] = known.try_emplace(value, false);
    if (!is_new) return entry->second;
    auto& next = path.emplace_back(Visit{value}).next;
    return goal < Goal::nan_test ? look_upstream(goal, value, next) : look_downstream(goal, value, next);
  };
  bool is_found = visit(start);
  while (!is_found && !path.empty()) {
    if (path.back().next.empty()) {
      path.pop_back();
      continue;
    }
    const Value* value = path.back().next.back();
    path.back().next.pop_back();
    is_found = visit(value);
  }
  for (const Visit& step : path) known[step.value] = true;
  return is_found;
}

}  // namespace pb2onnx
