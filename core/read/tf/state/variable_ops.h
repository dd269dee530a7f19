// Ops on variables, restated as ops on their values.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/graph.h"
#include "read/tf/wire/program.h"

namespace pb2onnx::tf {

// Adds a node with its defaults and typed outputs, before `before` and named after it.
Node& add_op(Program& program, std::string_view op, const Values& inputs, Attributes attributes, Node& before);

enum class Access : uint8_t { unknown, reads, assigns };

// The node's first input is by now the variable's value. Rewrites the node in place; after an assignment its first
// output is the new value. Leaves an op that it does not know as it is.
Access restate_on_value(Program& program, Node& node);

}  // namespace pb2onnx::tf
