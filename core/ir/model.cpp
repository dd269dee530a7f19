#include "ir/model.h"

#include "ir/census.h"

namespace pb2onnx {

TensorInfo describe(const Port& port, const Type& type) {
  TensorInfo info{port.name, std::string(name_of(type.dtype)), std::nullopt, port.tensor};
  if (!type.shape) return info;
  std::vector<ReportedSize>& sizes = info.shape.emplace();
  for (const Dim dim : *type.shape) sizes.push_back(dim.is_fixed() ? ReportedSize(dim.value()) : cat(dim));
  return info;
}

GraphSummary summarise(const Graph& graph) {
  const Census census(graph);
  Ints counts(census.ops.size());
  for (const uint32_t op : census.op_of_node) ++counts[op];
  GraphSummary summary;
  summary.nodes = std::ssize(census.nodes);
  for (size_t op = 0; op < counts.size(); ++op) summary.ops[census.ops[op]] = counts[op];
  return summary;
}

}  // namespace pb2onnx
