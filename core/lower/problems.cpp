// Turns the failures of lowering into problems for people.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "lower/lowering.h"

namespace pb2onnx::lower {
namespace {

const Node* outermost(const Node* node) {
  while (node->graph()->owner()) node = node->graph()->owner();
  return node;
}

// Finds ends that leave the failed nodes out, where each lies near an input or an output.
class CutFinder {
 public:
  CutFinder(const Model& model, const std::vector<Failure>& failures)
      : model_(model), nodes_(model.graph->nodes()), facts_(model.graph->module().node_count()) {
    for (const Failure& failure : failures) facts_[outermost(failure.node)->id()].has_failed = true;
  }

  std::optional<Cut> find() {
    measure_depths();
    if (!mark_ends()) return std::nullopt;
    Cut cut;
    const Values outputs = choose_outputs(cut);
    choose_inputs(outputs, cut);
    return cut.inputs.empty() || cut.outputs.empty() ? std::nullopt : std::optional(cut);
  }

 private:
  struct Facts {
    int depth = 0;   // from the inputs; 0 for what follows from constants
    int height = 0;  // to the outputs
    bool has_failed = false;
    bool is_head = false;  // failed, near an input
    bool is_tail = false;  // failed near an output, or after one that did
    bool is_needed = false;
  };

  Facts& of(const Value* value) { return value->producer() ? facts_[value->producer()->id()] : of_inputs_; }

  void measure_depths() {
    for (const Node* node : nodes_) {
      int& depth = facts_[node->id()].depth;
      depth = facts_[node->id()].has_failed ? 1 : 0;
      for (const Value* input : dependencies(*node))
        depth = std::max(depth, of(input).depth > 0 ? of(input).depth + 1 : 0);
    }
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      for (const Value* input : dependencies(**node)) {
        of(input).height = std::max(of(input).height, facts_[(*node)->id()].height + 1);
      }
    }
  }

  bool mark_ends() {
    constexpr int kNear = 12;
    for (const Node* node : nodes_) {
      Facts& facts = facts_[node->id()];
      for (const Value* input : dependencies(*node)) facts.is_tail |= of(input).is_tail;
      if (!facts.has_failed || facts.is_tail) continue;
      const int from_input = facts.depth - 2;
      if (std::min(from_input, facts.height) > std::max(kNear, (from_input + facts.height) / 4)) return false;
      (from_input < facts.height || (from_input <= 0 && facts.height > 0) ? facts.is_head : facts.is_tail) = true;
    }
    return true;
  }

  std::string name_of(const Value* value) const {
    if (!value->producer()) return model_.inputs.at(value->output_index()).tensor;
    return cat(value->producer()->name, ":", value->output_index());
  }

  Values choose_outputs(Cut& cut) {
    Values outputs;
    const auto keep = [&](Value* value, const std::string& name) {
      if (of(value).is_tail || of(value).is_head || std::ranges::count(outputs, value) > 0) return;
      outputs.push_back(value);
      cut.outputs.push_back(name);
    };
    for (size_t i = 0; i < model_.outputs.size() - model_.state.size(); ++i)
      keep(model_.graph->outputs()[i], model_.outputs[i].tensor);
    for (const Node* node : nodes_) {
      if (!facts_[node->id()].is_tail) continue;
      for (Value* input : dependencies(*node)) {
        if (input->producer() && of(input).depth > 0) keep(input, name_of(input));
      }
    }
    return outputs;
  }

  void choose_inputs(Values waiting, Cut& cut) {
    const size_t plain_inputs = model_.inputs.size() - model_.state.size();
    while (!waiting.empty()) {
      const Value* value = waiting.back();
      waiting.pop_back();
      if (!value->producer() && (value->constant() || value->output_index() >= plain_inputs)) continue;
      if (!value->producer() || of(value).is_head) {
        if (std::ranges::count(cut.inputs, name_of(value)) == 0) cut.inputs.push_back(name_of(value));
      } else if (!std::exchange(of(value).is_needed, true)) {
        std::ranges::reverse_copy(dependencies(*value->producer()), std::back_inserter(waiting));
      }
    }
  }

  const Model& model_;
  Nodes nodes_;
  std::vector<Facts> facts_;
  Facts of_inputs_{.depth = 1};
};

}  // namespace

std::vector<Problem> to_problems(const std::vector<Failure>& failures, const Model& tensorflow) {
  if (failures.empty()) return {{"invalid-graph", "An output of the graph has no value."}};
  const std::optional<Cut> cut = CutFinder(tensorflow, failures).find();
  std::vector<Problem> problems;
  std::map<std::string_view, size_t> places;
  std::set<const Node*> counted;  // a loop's body may be translated more than once
  for (const Failure& failure : failures) {
    if (!counted.insert(failure.node).second) continue;
    const auto [place, is_new] = places.try_emplace(failure.problem.message, problems.size());
    if (!is_new) {
      ++problems[place->second].count;
      continue;
    }
    problems.push_back(failure.problem);
    if (failure.problem.code.starts_with("unsupported")) problems.back().cut = cut;
  }
  return problems;
}

}  // namespace pb2onnx::lower
