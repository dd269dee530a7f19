#include "read/flaws.h"

#include <algorithm>

namespace pb2onnx {

void Flaws::add(const Node& node, Problem problem) {
  if (problem.node.empty()) problem.node = node.name;
  if (problem.op.empty()) problem.op = node.op;
  problems_.try_emplace(&node, std::move(problem));
}

void Flaws::add_about(const Node& node, const Refusal& refusal) {
  Problem problem = refusal.problems().front();
  problem.message =
      cat("The node ", node.name, " (", node.op, ") ", problem.message, problem.message.ends_with('.') ? "" : ".");
  add(node, std::move(problem));
}

const Problem* Flaws::find(const Node& node) const {
  const auto found = problems_.find(&node);
  return found == problems_.end() ? nullptr : &found->second;
}

std::vector<Problem> Flaws::in(const Graph& graph) const {
  std::vector<Problem> problems;
  if (problems_.empty()) return problems;
  for (const Node* node : graph.all_nodes()) {
    const Problem* problem = find(*node);
    if (!problem) continue;
    const auto alike = std::ranges::find(problems, problem->code, &Problem::code);
    if (alike == problems.end()) {
      problems.push_back(*problem);
    } else {
      ++alike->count;
    }
  }
  return problems;
}

}  // namespace pb2onnx
