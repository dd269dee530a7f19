// Problems that count only if the outputs need their node: training graphs hold much that nobody can read.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "api/problem.h"
#include "ir/graph.h"

namespace pb2onnx {

class Flaws {
 public:
  // A node keeps its first flaw.
  void add(const Node& node, Problem problem);
  // For a refusal whose message continues a sentence about the node.
  void add_about(const Node& node, const Refusal& refusal);
  const Problem* find(const Node& node) const;

  // Those of the graph's nodes: one for each code, with a count.
  std::vector<Problem> in(const Graph& graph) const;

 private:
  std::unordered_map<const Node*, Problem> problems_;
};

}  // namespace pb2onnx
