#include "read/tf/likely_outputs.h"

#include <algorithm>
#include "read/tf/ops/op_kinds.h"

namespace pb2onnx::tf {
namespace {

using Words = std::initializer_list<std::string_view>;

bool contains_any(std::string_view text, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

bool is_any(std::string_view op, Words ops) { return std::ranges::find(ops, op) != ops.end(); }

// Runs for its effect, or serves training, saving or watching.
bool is_chore(const NodeDef& node) {
  const std::string_view op = node.op;
  if (is_any(op, {"NoOp", "Assert", "PrintV2", "Save", "SaveV2", "SaveSlices", "Restore", "RestoreV2", "RestoreSlice",
                  "MergeV2Checkpoints", "ShardedFilename", "IsVariableInitialized", "VarIsInitializedOp",
                  "ControlTrigger", "MakeIterator", "IteratorToStringHandle"})) {
    return true;
  }
  if (is_input_op(op)) return false;
  const std::string rooted = cat("/", node.name);
  return is_assignment_op(op) ||
         contains_any(op, {"Summary", "Queue", "Dataset", "InitializeTable", "LookupTableImport"}) ||
         contains_any(rooted,
                      {"/gradients/", "/gradients_1/", "/gradient_tape/", "/Initializer/", "/report_uninitialized_"}) ||
         rooted.starts_with("/save/");
}

// Later outputs of these are by-products.
bool has_one_result(std::string_view op) {
  return group_of(op) == OpGroup::batch_norm || without_ref(op) == "Merge" || group_of(op) == OpGroup::cross_entropy;
}

bool is_size(std::string_view op) { return is_any(op, {"Shape", "ShapeN", "Rank", "Size"}); }

bool compares(std::string_view op) {
  return is_any(op, {"Sub", "SquaredDifference", "Square", "Pow", "Abs", "Log", "Neg", "Mul", "Equal", "Cast", "ArgMax",
                     "StridedSlice", "Sum", "Mean"});
}

using Marks = std::vector<bool>;
using Links = std::vector<std::vector<int>>;

Marks reach(std::vector<int> waiting, const Links& links) {
  Marks reached(links.size());
  while (!waiting.empty()) {
    const int index = waiting.back();
    waiting.pop_back();
    if (reached[index]) continue;
    reached[index] = true;
    waiting.insert(waiting.end(), links[index].begin(), links[index].end());
  }
  return reached;
}

class Survey {
 public:
  explicit Survey(Program& program) : program_(program), body_(program.main()), facts_(body_.size()) {
    for (int i = 0; i < body_.size(); ++i) link(i);
  }

  LikelyOutputs outputs() {
    std::vector<int> sinks =
        nodes_where([&](int i) { return !facts_[i].is_used && !facts_[i].is_awaited && is_result(i); });
    if (body_.has_switches()) sinks = without_loose_ends(sinks);
    if (has_chores_) sinks = without_leftovers(sinks);
    if (sinks.empty()) sinks = nodes_where([&](int i) { return !facts_[i].is_used && !facts_[i].is_chore; });
    Strings names;
    for (const int index : sinks) {
      const size_t count = has_one_result(body_[index].op) ? 1 : program_.output_types(body_[index]).size();
      for (size_t port = 0; port < std::max<size_t>(count, 1); ++port)
        names.push_back(cat(body_[index].name, ":", port));
    }
    return {names, is_training_};
  }

 private:
  struct Facts {
    bool is_used = false;
    bool is_awaited = false;  // by a control edge
    bool is_chore = false;
  };

  void link(int index) {
    for (const InputDef& input : body_[index].inputs) {
      if (input.source == kNoNode) continue;
      Facts& source = facts_[input.source];
      (input.is_control() ? source.is_awaited : source.is_used) = true;
    }
    const std::string_view op = body_[index].op;
    has_chores_ = has_chores_ || is_variable_op(op);
    is_training_ = is_training_ || contains_any(op, {"Apply"});
  }

  template <typename Test>
  std::vector<int> nodes_where(Test test) const {
    std::vector<int> found;
    for (int i = 0; i < body_.size(); ++i) {
      if (test(i)) found.push_back(i);
    }
    return found;
  }

  std::string_view op_of(int index) const { return index == kNoNode ? "" : without_ref(body_[index].op); }

  bool is_result(int index) {
    const std::string_view op = op_of(index);
    if (is_chore(body_[index])) {
      facts_[index].is_chore = has_chores_ = true;
      return false;
    }
    if (const OpSpec* spec = program_.spec(body_[index].op); spec && spec->outputs.empty()) return false;
    if (op == "Identity" && op_of(body_[index].first_source()) == "Switch") return false;
    return !is_input_op(op) && !is_variable_op(op) &&
           !is_any(op, {"Const", "PlaceholderWithDefault", "Switch", "Enter", "NextIteration", "LoopCond"});
  }

  // Along the edges that carry values, and not only sizes.
  void link_both_ways() {
    users_.resize(body_.size());
    sources_.resize(body_.size());
    for (int i = 0; i < body_.size(); ++i) {
      for (const InputDef& input : body_[i].inputs) {
        if (input.source == kNoNode || input.is_control() || is_size(op_of(input.source))) continue;
        users_[input.source].push_back(i);
        sources_[i].push_back(input.source);
      }
    }
  }

  // How deep each node lies in TensorFlow 1's branches and frames, judged along first inputs.
  std::vector<int> depths() const {
    std::vector<int> depth(body_.size(), 0);
    std::vector<bool> is_known(body_.size());
    for (int i = 0; i < body_.size(); ++i) {
      std::vector<int> chain;
      for (int at = i; at != kNoNode && !is_known[at]; at = body_[at].first_source()) {
        is_known[at] = true;
        chain.push_back(at);
      }
      for (auto at = chain.rbegin(); at != chain.rend(); ++at) {
        const int source = body_[*at].first_source();
        const std::string_view op = op_of(*at);
        const bool joins_branches = op == "Merge" && op_of(source) != "Enter";
        depth[*at] = (source == kNoNode ? 0 : depth[source]) + (op == "Switch" || op == "Enter" ? 1 : 0) -
                     (joins_branches ? 1 : 0) - (op == "Exit" ? 2 : 0);
      }
    }
    return depth;
  }

  // A graph that was never pruned has unused nodes in its branches, and an Exit for each loop's counter.
  std::vector<int> without_loose_ends(const std::vector<int>& sinks) {
    const std::vector<int> depth = depths();
    std::vector<int> chosen = sinks;
    erase_if(chosen, [&](int i) {
      return depth[i] > 0 || (op_of(i) == "Exit" && program_.output_types(body_[i]) == DTypes{DType::i32});
    });
    return chosen.empty() ? sinks : chosen;
  }

  // A statistic over a whole batch, as far as the file tells.
  bool is_loss(int index) {
    const std::string_view op = op_of(index);
    if (group_of(op) == OpGroup::cross_entropy || op == "L2Loss" || op == "CTCLoss") return true;
    if (is_training_ && contains_any(body_[index].name, {"cross_entropy", "logistic_loss"})) return true;
    if (!is_training_ || !is_any(op, {"Sum", "Mean"})) return false;
    const auto shapes = program_.attribute(body_[index], "_output_shapes");
    return shapes == Attribute(DeclaredShapes{{Ints{}}});
  }

  // A prediction is made from inputs and weights, and not from a loss. Where the graph uses it further, for a loss or
  // a summary, it is the last such tensor before the arithmetic that compares it with the labels.
  std::vector<int> without_leftovers(const std::vector<int>& sinks) {
    link_both_ways();
    const auto losses = nodes_where([&](int i) { return is_loss(i) || group_of(op_of(i)) == OpGroup::summary; });
    const Marks before_loss = reach(losses, sources_);
    const Marks after_loss = reach(
        nodes_where([&](int i) { return is_loss(i) || (is_chore(body_[i]) && !is_assignment_op(op_of(i))); }), users_);
    const Marks after_input = reach(
        nodes_where([&](int i) { return is_input_op(op_of(i)) || op_of(i) == "PlaceholderWithDefault"; }), users_);
    const auto variables = nodes_where([&](int i) { return is_variable_op(op_of(i)); });
    const Marks after_weight = is_training_ ? reach(variables, users_) : Marks(body_.size(), true);
    const std::vector<int> depth = depths();
    const auto is_plausible = [&](int i) {
      return after_input[i] && after_weight[i] && !after_loss[i] && depth[i] <= 0 && !is_size(op_of(i));
    };

    std::vector<int> chosen = sinks;
    erase_if(chosen, [&](int i) { return !is_plausible(i); });
    if (!chosen.empty()) return chosen;
    chosen = nodes_where([&](int i) { return is_plausible(i) && before_loss[i] && !compares(op_of(i)); });
    std::vector<int> earlier;
    for (const int index : chosen) earlier.insert(earlier.end(), sources_[index].begin(), sources_[index].end());
    const Marks is_earlier = reach(earlier, sources_);
    erase_if(chosen, [&](int i) { return is_earlier[i]; });
    return chosen.empty() ? sinks : chosen;
  }

  Program& program_;
  const Body& body_;
  std::vector<Facts> facts_;
  Links users_;
  Links sources_;
  bool is_training_ = false;
  bool has_chores_ = false;
};

}  // namespace

LikelyOutputs likely_outputs(Program& program) { return Survey(program).outputs(); }

}  // namespace pb2onnx::tf
