#include "ir/model.h"

#include "ir/census.h"

namespace pb2onnx {

TensorInfo describe(const Port& port, const Type& type) {
  TensorInfo info{port.name, std::string(name_of(type.dtype)), std::nullopt, port.tensor, port.decoded};
  info.example_value = port.example_value;
  if (!type.shape) return info;
  std::vector<ReportedSize>& sizes = info.shape.emplace();
  for (const Dim dim : *type.shape) sizes.push_back(dim.is_fixed() ? ReportedSize(dim.value()) : cat(dim));
  return info;
}

void describe_ends(const Model& model, Report& report) {
  report.inputs.clear();
  report.outputs.clear();
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    report.inputs.push_back(describe(model.inputs[i], model.graph->inputs()[i]->type));
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    report.outputs.push_back(describe(model.outputs[i], model.graph->outputs()[i]->type));
  }
  report.state = model.state;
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
