#include <algorithm>
#include <unordered_set>

#include "ends/ends.h"
#include "ir/infer/inference.h"
#include "ir/op_traits.h"
#include "read/switches.h"
#include "read/tf/ops/constants.h"

namespace pb2onnx {
namespace {

constexpr Topic kInputRank{"input_rank"};
constexpr Topic kInexact{"inexact"};

struct ScalarInputs {
  std::string_view op;
  size_t first;
  size_t last;
};

constexpr ScalarInputs kScalarInputs[] = {
    {"Case", 0, 0},
    {"Range", 0, 2},
    {"LinSpace", 0, 2},
    {"Fill", 1, 1},
    {"TopKV2", 1, 1},
    {"OneHot", 1, 3},
    {"Multinomial", 1, 1},
    {"Mfcc", 1, 1},
    {"PadV2", 2, 2},
    {"AdjustHue", 1, 1},
    {"AdjustSaturation", 1, 1},
    {"Split", 0, 0},
    {"TensorArrayV3", 0, 0},
    {"AdjustContrastv2", 1, 1},
    {"TensorListReserve", 1, 1},
    {"NonMaxSuppressionV2", 2, 3},
    {"NonMaxSuppressionV3", 2, 4},
    {"NonMaxSuppressionV4", 2, 4},
    {"NonMaxSuppressionV5", 2, 5},
    {"CombinedNonMaxSuppression", 2, 5},
};

bool takes_scalar(const Node& node, size_t index) {
  if (&node == &node.graph()->exit()) {
    const Node* owner = node.graph()->owner();
    return owner && owner->op == "While" && owner->regions().front() == node.graph();
  }
  // The op If takes any tensor. One without functions was rebuilt from Switches, which do not.
  if (node.op == "If") return index == 0 && !node.attributes.has("then_branch");
  // As a batch size is, to make the shape of a state.
  const auto is_scalar = [](const Value* other) {
    const Tensor* tensor = tf::constant_behind(other);
    return tensor && tensor->rank() == 0;
  };
  if (node.op == "Pack") return std::ranges::any_of(node.inputs(), is_scalar);
  return std::ranges::any_of(kScalarInputs, [&](const ScalarInputs& inputs) {
    return node.op == inputs.op && index >= inputs.first && index <= inputs.last;
  });
}

// Broadcasting only adds axes, so what a scalar is computed from element by element is one too.
bool must_be_scalar(const Value& input) {
  constexpr size_t kMostFollowed = 256;
  std::vector<const Value*> waiting{&input};
  std::unordered_set<const Value*> seen;
  while (!waiting.empty() && seen.size() < kMostFollowed) {
    const Value* value = waiting.back();
    waiting.pop_back();
    if (!seen.insert(value).second) continue;
    for (const auto& [node, index] : value->uses()) {
      if (takes_scalar(*node, index)) return true;
      if (is_one_of(node->op,
                    {"Identity", "Cast",         "Neg",   "Floor",      "Ceil",       "Add",      "AddV2", "Sub",
                     "Mul",      "RealDiv",      "Div",   "FloorDiv",   "Maximum",    "Minimum",  "Less",  "LessEqual",
                     "Greater",  "GreaterEqual", "Equal", "LogicalNot", "LogicalAnd", "LogicalOr"})) {
        waiting.push_back(node->output());
      }
      // A loop's variable goes to its test and its body, from outside and from the turn before.
      const Node* loop = node == &node->graph()->exit() ? node->graph()->owner() : node;
      if (!loop || loop->op != "While") continue;
      for (const Graph* region : loop->regions()) waiting.push_back(region->inputs()[index]);
    }
  }
  return false;
}

}  // namespace

void study_settings(Model& model, Report& report) {
  std::vector<Switch> switches;
  for (size_t i = 0; i < model.inputs.size() - model.state.size(); ++i) {
    Port& port = model.inputs[i];
    Value& input = *model.graph->inputs()[i];
    const std::optional<double> number = value_for_inference(input);
    if (!input.has_rank() && (number || must_be_scalar(input))) {
      input.type.shape.emplace();
      report.log.note(kInputRank, cat("Made ", port.name, " a scalar, as its use implies"));
    }
    if (!number) continue;
    port.example_value = number;
    switches.push_back({port.name, port.tensor, input.dtype(), *number});
  }
  point_out_switches(switches, false, report);
}

void forget_removed_noise(const Model& tensorflow, const Model& model, Log& log) {
  const auto is_inexact = [](const LogEntry& entry) { return entry.topic.rule == kInexact.rule; };
  if (std::ranges::none_of(log.entries(), is_inexact) ||
      std::ranges::any_of(model.graph->all_nodes(), [](const Node* node) { return is_random(node->op); })) {
    return;
  }
  std::unordered_set<std::string_view> draws;
  for (const Node* node : tensorflow.graph->all_nodes()) {
    if (node->op == "RandomUniform") draws.insert(node->name);
  }
  std::vector<LogEntry> entries = log.entries();
  log.truncate(0);
  for (LogEntry& entry : entries) {
    if (!is_inexact(entry) || entry.origins.empty() || !draws.contains(entry.origins.front()))
      log.add(std::move(entry));
  }
}

}  // namespace pb2onnx
