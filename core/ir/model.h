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
  bool is_unsized_cut = false;  // an input in the file's middle, for which the user gave no shape
};

// `inputs` and `outputs` are in the order of the graph's. State comes last in both.
struct Model {
  Graph* graph = nullptr;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<StateInfo> state;
  std::map<std::string, std::string> metadata{};  // ONNX's metadata_props
};

// "images_dim0": an identifier, as ONNX demands.
std::string size_name(std::string_view end, size_t axis);
// An unknown size with that name, and a number after it where the name is taken.
Dim new_size(Symbols& symbols, std::string_view end, size_t axis);
// For an input whose rank is found late.
Dims sizes_of_input(const Model& model, size_t input, size_t rank);

TensorInfo describe(const Port& port, const Type& type);
// Sets the report's inputs, outputs and state.
void describe_ends(const Model& model, Report& report);

// Counts nodes by op, in regions too.
GraphSummary summarise(const Graph& graph);

}  // namespace pb2onnx
