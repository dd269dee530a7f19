// Turns variables into values: each read takes the value of the last assignment before it.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"
#include "tf/flaws.h"
#include "tf/program.h"

namespace pb2onnx::tf {

struct Variable {
  Node* node;  // stands for the value before the call, and has yet to be given it
  std::string key;
  DeclaredShape shape;
  Value* last_value = nullptr;  // after the call, if that assigns it
};

// The graph's nodes must be in the order in which they run. Branches and loops pass the values in and out.
std::vector<Variable> resolve_variables(Program& program, Graph& graph, Flaws& flaws);

// Whether the graph assigns a variable in a branch or loop of TensorFlow 1. Those must then be regions first.
bool assigns_behind_switches(const Graph& graph);

// What tells one variable or table from another: nodes with one shared_name are one.
std::string resource_key(const Node& node);

}  // namespace pb2onnx::tf
