// Constants in TensorFlow's graph, where each is a node.
#pragma once

#include <string>

#include "ir/graph.h"

namespace pb2onnx::tf {

Node& add_constant(Graph& graph, std::string name, Tensor tensor, Node* before = nullptr);
// The tensor of the Const that the value is, or is an Identity of.
const Tensor* constant_behind(const Value* value);

}  // namespace pb2onnx::tf
