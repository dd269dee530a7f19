// A switch is found by trying it: its value is taken for 0 and for 1, and followed through arithmetic on scalars and
// into regions. With the value for inference, each use drops nothing, scales by 1, or takes the branch that does not
// train.
#include "read/switches.h"

#include <algorithm>
#include <unordered_set>

#include "ir/op_traits.h"
#include "read/tf/ops/constants.h"
#include "read/tf/ops/op_kinds.h"

namespace pb2onnx {
namespace {

constexpr Topic kSwitches{"training_switch"};
constexpr int kMostSteps = 6;

bool only_passes(std::string_view op) {
  return is_one_of(op, {"Identity", "StopGradient", "Squeeze", "Reshape", "Cast"});
}

std::optional<double> scalar_behind(const Value* value) {
  const Tensor* tensor = tf::constant_behind(value);
  if (!tensor || tensor->size() != 1 || byte_width(tensor->dtype()) == 0 || is_complex(tensor->dtype()))
    return std::nullopt;
  return tensor->to_doubles().front();
}

std::optional<double> compute(std::string_view op, double a, double b) {
  const auto truth = [](bool holds) { return holds ? 1.0 : 0.0; };
  if (op == "Add" || op == "AddV2") return a + b;
  if (op == "Sub") return a - b;
  if (op == "Mul" || op == "LogicalAnd") return a * b;
  if (op == "RealDiv" || op == "Div") return b == 0 ? std::nullopt : std::optional(a / b);
  if (op == "Maximum" || op == "LogicalOr") return std::max(a, b);
  if (op == "Minimum") return std::min(a, b);
  if (op == "Equal" || op == "NotEqual") return truth((a == b) == (op == "Equal"));
  if (op == "Less" || op == "GreaterEqual") return truth((a < b) == (op == "Less"));
  if (op == "Greater" || op == "LessEqual") return truth((a > b) == (op == "Greater"));
  return std::nullopt;
}

bool draws_uniformly(std::string_view op) {
  return is_one_of(op, {"RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2"});
}

// tf.random.uniform scales and shifts what it draws.
bool is_noise(const Value* value) {
  for (int steps = 0; steps < kMostSteps && value && value->producer(); ++steps) {
    const Node& node = *value->producer();
    if (draws_uniformly(node.op)) return true;
    if (!only_passes(node.op) && !is_one_of(node.op, {"Add", "AddV2", "Mul"})) break;
    value = node.input(0);
  }
  return false;
}

bool is_training_op(const Node& node) {
  if (tf::group_of(node.op) == tf::OpGroup::batch_norm) return node.attributes.get<int64_t>("is_training", 1) != 0;
  return draws_uniformly(node.op) || is_one_of(node.op, {"RandomStandardNormal", "SquaredDifference"});
}

bool is_batch_statistic(const Value* value) {
  for (int steps = 0; steps < kMostSteps && value && value->producer(); ++steps) {
    const Node& node = *value->producer();
    if (node.op == "Mean" || is_training_op(node)) return true;
    if (!only_passes(node.op)) break;
    value = node.input(0);
  }
  return false;
}

// The batch's statistics may be computed before the branch that picks them.
bool trains(const Graph& branch) {
  if (holds_training(branch)) return true;
  return std::ranges::any_of(branch.outputs(), [&](const Value* output) {
    while (output->producer_if("Identity")) output = output->producer()->input(0);
    return output->graph() == &branch && !output->producer() &&
           is_batch_statistic(branch.owner()->input(output->output_index() + 1));
  });
}

class Trial {
 public:
  explicit Trial(int depth = 0) : depth_(depth) {}

  // Whether this value ends some training, and changes nothing else.
  bool suits_inference(const Value* input, double number) {
    follow(input, number);
    while (!waiting_.empty() && !does_harm_) {
      const auto [value, held] = waiting_.back();
      waiting_.pop_back();
      for (const Use& use : value->uses()) judge(*use.node, use.index, held);
    }
    return ends_training_ && !does_harm_;
  }

 private:
  void follow(const Value* value, double number) {
    if (seen_.insert(value).second) waiting_.emplace_back(value, number);
  }

  void choose(bool taken_trains, bool other_trains) {
    ends_training_ = ends_training_ || (other_trains && !taken_trains);
    does_harm_ = does_harm_ || (taken_trains && !other_trains);
  }

  void judge(const Node& node, size_t index, double number) {
    const std::string_view op = node.op;
    if (op == "If" && index == 0) {
      const Graph& taken = *node.regions()[number != 0 ? 0 : 1];
      choose(trains(taken), trains(*node.regions()[number != 0 ? 1 : 0]));
      if (node.outputs().size() == 1) weigh_constant(taken.outputs()[0], node.output());
    } else if (!node.regions().empty() && (op == "While" || index > 0)) {
      for (const Graph* region : node.regions()) follow(region->inputs()[index - (op == "While" ? 0 : 1)], number);
    } else if (is_one_of(op, {"Select", "SelectV2"}) && index == 0) {
      const Value* taken = node.input(number != 0 ? 1 : 2);
      choose(is_batch_statistic(taken), is_batch_statistic(node.input(number != 0 ? 2 : 1)));
      weigh_constant(taken, node.output());
    } else if (&node == &node.graph()->exit()) {
      does_harm_ = does_harm_ || !node.graph()->owner();
    } else if (only_passes(op) && index == 0) {
      follow(node.output(), number);
    } else if (op == "LogicalNot") {
      follow(node.output(), 1 - number);
    } else if (node.inputs().size() == 2) {
      judge_pair(node, index, number);
    } else {
      does_harm_ = does_harm_ || !is_one_of(op, {"Shape", "Rank", "Size"});
    }
  }

  // A branch may only pick the share that dropout keeps. Any other constant, such as a decay, says nothing.
  void weigh_constant(const Value* chosen, const Value* result) {
    const auto number = scalar_behind(chosen);
    if (number && depth_ < kMostSteps && Trial(depth_ + 1).suits_inference(result, *number)) ends_training_ = true;
  }

  void judge_pair(const Node& node, size_t index, double number) {
    const std::string_view op = node.op;
    const Value* other = node.input(1 - index);
    if (const auto constant = scalar_behind(other)) {
      const auto result = index == 0 ? compute(op, number, *constant) : compute(op, *constant, number);
      if (result) follow(node.output(), *result);
      does_harm_ = does_harm_ || !result;
    } else if (is_noise(other)) {
      // Noise lies in [0, 1). Dropout keeps what passes the comparison, or where the sum reaches 1.
      const bool is_greater = is_one_of(op, {"Greater", "GreaterEqual"});
      const bool noise_must_be_larger = is_greater == (index == 1);
      const bool compares = is_greater || is_one_of(op, {"Less", "LessEqual"});
      const bool keeps_all =
          compares ? number == (noise_must_be_larger ? 0 : 1) : is_one_of(op, {"Add", "AddV2"}) && number == 1;
      (keeps_all ? ends_training_ : does_harm_) = true;
    } else {
      does_harm_ = does_harm_ || number != 1 || !(op == "Mul" || (index == 1 && is_one_of(op, {"RealDiv", "Div"})));
    }
  }

  int depth_;
  std::vector<std::pair<const Value*, double>> waiting_;
  std::unordered_set<const Value*> seen_;
  bool ends_training_ = false;
  bool does_harm_ = false;
};

}  // namespace

std::optional<double> value_for_inference(const Value& input) {
  const auto shape = input.fixed_shape();
  if (input.dtype() == DType::string || (input.has_rank() && !(shape && element_count(*shape) == 1)))
    return std::nullopt;
  for (const double number : {0.0, 1.0}) {
    if (Trial().suits_inference(&input, number)) return number;
  }
  return std::nullopt;
}

bool holds_training(const Graph& graph) {
  return std::ranges::any_of(graph.all_nodes(), [](const Node* node) { return is_training_op(*node); });
}

void point_out_switches(const std::vector<Switch>& switches, bool are_defaults, Report& report) {
  if (switches.empty()) return;
  auto suggestion = std::ranges::find(report.suggestions, "switches", &Suggestion::kind);
  if (suggestion == report.suggestions.end()) suggestion = report.suggestions.insert(suggestion, {.kind = "switches"});
  Strings names;
  Strings settings;
  for (const Switch& found : switches) {
    const char* truth = found.number != 0 ? "true" : "false";
    const std::string text = found.dtype == DType::boolean ? truth : cat(found.number != 0 ? 1 : 0);
    suggestion->set.emplace_back(found.tensor, text);
    names.push_back(found.name);
    settings.push_back(cat(found.name, " at ", text));
  }
  suggestion->message += cat(suggestion->message.empty() ? "Freeze " : ", and ", in_words(settings));
  const char* advice = are_defaults ? ", and by default the model runs as in training. For inference, freeze "
                                    : ". For inference, feed or freeze ";
  report.log.warn(kSwitches, cat(in_words(names), names.size() == 1 ? " only switches" : " only switch",
                                 " dropout or batch statistics", advice, in_words(settings), "."));
}

}  // namespace pb2onnx
