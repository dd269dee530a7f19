// Turns the failures of lowering into problems for people.
#include <algorithm>
#include <map>
#include <set>

#include "lower/lowering.h"

namespace pb2onnx::lower {

std::vector<Problem> to_problems(const std::vector<Failure>& failures, const Model& tensorflow) {
  if (failures.empty()) return {{"invalid-graph", "An output of the graph has no value."}};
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
  }
  const auto is_unsupported = [](const Problem& problem) { return problem.code.starts_with("unsupported"); };
  if (std::ranges::any_of(problems, is_unsupported)) problems.front().cut = find_cut(tensorflow, failures);
  return problems;
}

}  // namespace pb2onnx::lower
