#include "remedies.h"

#include <algorithm>
#include <utility>

#include "support/names.h"
#include "support/strings.h"

namespace pb2onnx {
namespace {

// One failure can hide another behind it, which only shows once the first is cut off.
constexpr int kMostCuts = 4;
// Problems that other ends would not mend.
constexpr std::string_view kWhateverTheEnds[] = {
    "invalid-option", "invalid-shape",     "invalid-value",   "unknown-name",
    "not-frozen",     "missing-variables", "damaged-weights", "unsupported-checkpoint"};

std::optional<Cut> proved(std::optional<Cut> cut, Options options, const Rehearsal& rehearse) {
  options.rename_inputs.clear();
  options.rename_outputs.clear();
  options.log = false;
  for (int round = 0; cut && round < kMostCuts; ++round) {
    options.inputs.clear();
    for (const std::string& name : cut->inputs) options.inputs.push_back({name});
    options.outputs = cut->outputs;
    const std::vector<Problem> left = rehearse(options);
    if (left.empty()) return cut;
    cut = left.front().cut;
  }
  return std::nullopt;
}

std::string_view usual_hint(std::string_view code) {
  if (code.starts_with("unsupported")) return "Cut the graph around it with --inputs or --outputs.";
  if (code == "unknown-rank" || code == "unknown-size") return "Give the shapes of the inputs with --inputs.";
  if (code == "too-large") return "Name fewer outputs, or export a smaller model.";
  if (code == "invalid-model") return "This is a fault in pb2onnx. Please report it.";
  if (code == "invalid-graph")
    return "Check the shapes and values that were given. If there are none, export the model again.";
  return "";
}

}  // namespace

void blame_guess(std::vector<Problem>& problems, const Report& report) {
  Problem& first = problems.front();
  if (std::ranges::count(kWhateverTheEnds, first.code) > 0) return;
  first.suggestions.insert(first.suggestions.end(), report.suggestions.begin(), report.suggestions.end());
  if (!report.are_outputs_guessed || report.outputs.empty()) return;
  Strings names;
  for (size_t i = 0; i < report.outputs.size() - report.state.size(); ++i) names.push_back(report.outputs[i].name);
  if (first.hint.empty()) first.hint = usual_hint(first.code);
  first.hint += cat(first.hint.empty() ? "" : " ", "This may follow from a guess: nothing names the outputs, so ",
                    some_of(names), names.size() == 1 ? " was" : " were", " taken.");
}

void add_remedies(std::vector<Problem>& problems, const Options& options, const Rehearsal& rehearse) {
  problems.front().cut = proved(std::move(problems.front().cut), options, rehearse);
  for (Problem& problem : problems) {
    if (problem.hint.empty()) problem.hint = usual_hint(problem.code);
  }
}

}  // namespace pb2onnx
