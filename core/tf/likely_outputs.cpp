#include "tf/likely_outputs.h"

#include <algorithm>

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
                  "ControlTrigger", "MakeIterator", "IteratorToStringHandle", "CountUpTo"})) {
    return true;
  }
  if (is_input_op(op)) return false;
  const std::string rooted = cat("/", node.name);
  return op.starts_with("Assign") ||
         (op.starts_with("Scatter") && op != "ScatterNd" && op != "ScatterNdNonAliasingAdd") ||
         contains_any(
             op, {"Apply", "Summary", "Queue", "Dataset", "InitializeTable", "LookupTableImport", "ResourceScatter"}) ||
         contains_any(rooted,
                      {"/gradients/", "/gradients_1/", "/gradient_tape/", "/Initializer/", "/report_uninitialized_"}) ||
         rooted.starts_with("/save/");
}

// Later outputs of these are by-products.
bool has_one_result(std::string_view op) {
  return op.starts_with("FusedBatchNorm") || op.ends_with("Merge") || op.ends_with("CrossEntropyWithLogits");
}

class Survey {
 public:
  explicit Survey(Program& program) : program_(program), body_(program.main()), facts_(body_.size()) {
    for (int i = 0; i < body_.size(); ++i) link(i);
  }

  Strings outputs() {
    std::vector<int> sinks =
        nodes_where([&](int i) { return !facts_[i].is_used && !facts_[i].is_awaited && is_result(i); });
    if (has_chores_) sinks = without_leftovers(sinks);
    if (sinks.empty()) sinks = nodes_where([&](int i) { return !facts_[i].is_used && !facts_[i].is_chore; });
    Strings names;
    for (const int index : sinks) {
      const size_t count = has_one_result(body_[index].op) ? 1 : program_.output_types(body_[index]).size();
      for (size_t port = 0; port < std::max<size_t>(count, 1); ++port)
        names.push_back(cat(body_[index].name, ":", port));
    }
    return names;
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
    has_chores_ = has_chores_ || is_variable_op(body_[index].op);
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

  std::vector<bool> downstream_of(std::vector<int> waiting) const {
    std::vector<bool> reached(body_.size());
    while (!waiting.empty()) {
      const int index = waiting.back();
      waiting.pop_back();
      if (reached[index]) continue;
      reached[index] = true;
      waiting.insert(waiting.end(), users_[index].begin(), users_[index].end());
    }
    return reached;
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

  // Each step narrows the choice only if it leaves something.
  std::vector<int> without_leftovers(const std::vector<int>& sinks) {
    users_.resize(body_.size());
    for (int i = 0; i < body_.size(); ++i) {
      for (const InputDef& input : body_[i].inputs) {
        if (input.source != kNoNode && !input.is_control()) users_[input.source].push_back(i);
      }
    }
    const std::vector<bool> after_input = downstream_of(nodes_where([&](int i) {
      return (is_input_op(op_of(i)) || op_of(i) == "PlaceholderWithDefault") && body_[i].name != "saver_filename" &&
             !is_chore(body_[i]);
    }));
    const std::vector<bool> after_loss = downstream_of(nodes_where([&](int i) {
      return op_of(i).ends_with("CrossEntropyWithLogits") || is_any(op_of(i), {"L2Loss", "CTCLoss"}) ||
             is_chore(body_[i]);
    }));
    const std::vector<int> depth = depths();
    const auto is_plausible = [&](int i) { return after_input[i] && !after_loss[i] && depth[i] <= 0; };
    const auto serves_only_chores = [&](int i) {
      return is_plausible(i) && is_result(i) &&
             std::ranges::all_of(users_[i], [&](int user) { return after_loss[user] && op_of(user) != "Assert"; });
    };
    std::vector<int> chosen = sinks;
    std::erase_if(chosen, [&](int i) { return !is_plausible(i); });
    if (chosen.empty()) chosen = nodes_where(serves_only_chores);
    if (chosen.empty()) chosen = sinks;
    std::vector<int> strong = chosen;
    std::erase_if(strong, [&](int i) { return is_any(op_of(i), {"Exit", "Shape", "Rank", "Size"}); });
    return strong.empty() ? chosen : strong;
  }

  Program& program_;
  const Body& body_;
  std::vector<Facts> facts_;
  std::vector<std::vector<int>> users_;
  bool has_chores_ = false;
};

}  // namespace

Strings likely_outputs(Program& program) { return Survey(program).outputs(); }

}  // namespace pb2onnx::tf
