// A graph with named ends.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/report.h"
#include "ir/graph.h"

namespace pb2onnx {

struct Port {
  std::string name;                     // in the ONNX model
  std::string tensor;                   // in TensorFlow's graph
  std::optional<Tensor> saved_value{};  // of a state input
  std::string decoded{};                // as in TensorInfo
  std::optional<double> example_value{};
};

// `inputs` and `outputs` are in the order of the graph's. State comes last in both.
struct Model {
  Graph* graph = nullptr;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<StateInfo> state;
  std::map<std::string, std::string> metadata{};  // ONNX's metadata_props
};

TensorInfo describe(const Port& port, const Type& type);
// Sets the report's inputs, outputs and state.
void describe_ends(const Model& model, Report& report);

// Counts nodes by op, in regions too.
GraphSummary summarise(const Graph& graph);

}  // namespace pb2onnx
