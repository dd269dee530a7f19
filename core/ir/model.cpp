#include "ir/model.h"

namespace pb2onnx {

TensorInfo describe(const Port& port, const Type& type) {
  TensorInfo info{port.name, std::string(name_of(type.dtype)), std::nullopt, port.tensor};
  if (!type.shape) return info;
  std::vector<ReportedSize>& sizes = info.shape.emplace();
  for (const Dim dim : *type.shape) sizes.push_back(dim.is_fixed() ? ReportedSize(dim.value()) : cat(dim));
  return info;
}

GraphSummary summarise(const Graph& graph) {
  GraphSummary summary;
  for (const Node* node : graph.all_nodes()) {
    ++summary.nodes;
    ++summary.ops[node->op];
  }
  return summary;
}

}  // namespace pb2onnx
