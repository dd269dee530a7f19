// Turns variables into values: each read takes the value of the last assignment before it.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"
#include "read/flaws.h"
#include "read/ports.h"
#include "read/tf/wire/program.h"

namespace pb2onnx::tf {

// The graph's nodes must be in the order in which they run. Branches and loops pass the values in and out.
std::vector<Variable> resolve_variables(Program& program, Graph& graph, Flaws& flaws);

// Whether the graph assigns a variable in a branch or loop of TensorFlow 1. Those must then be regions first.
bool assigns_behind_switches(const Graph& graph);

// What tells one variable or table from another: nodes with one shared_name are one.
std::string resource_key(const Node& node);

}  // namespace pb2onnx::tf
