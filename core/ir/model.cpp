#include "ir/model.h"

#include <algorithm>

#include "ir/census.h"

namespace pb2onnx {

std::string size_name(std::string_view end, size_t axis) {
  if (end.ends_with(":0")) end.remove_suffix(2);
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::string name(end);
  std::ranges::replace_if(name, [&](char c) { return !is_digit(c) && ((c | 0x20) < 'a' || (c | 0x20) > 'z'); }, '_');
  return cat(!name.empty() && is_digit(name.front()) ? "_" : "", name, "_dim", axis);
}

Dim new_size(Symbols& symbols, std::string_view end, size_t axis) {
  const uint32_t mark = symbols.mark();
  const std::string name = size_name(end, axis);
  Dim size = symbols.input_size(name);
  for (int number = 1; !size.is_newer_than(mark); ++number) size = symbols.input_size(cat(name, "_", number));
  return size;
}

Dims sizes_of_input(const Model& model, size_t input, size_t rank) {
  Dims dims;
  while (dims.size() < rank)
    dims.push_back(new_size(model.graph->module().symbols(), model.inputs[input].name, dims.size()));
  return dims;
}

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
