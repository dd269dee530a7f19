// Builds IR from the nodes that some tensors depend on, with calls inlined and functions of control flow as regions.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "api/log.h"
#include "ir/graph.h"
#include "read/flaws.h"
#include "read/tf/wire/program.h"

namespace pb2onnx::tf {

// What stands in for a tensor of the main graph, by node and port.
using Feeds = std::map<std::pair<int, int>, Value*>;

// The same for a tensor inside a call, by its name: `call/node:0`.
using InnerFeeds = std::map<std::string, Value*>;

// `roots` are edges of the main graph, or tensors inside its calls; returns a value for each that is no control edge.
// The nodes come in an order in which TensorFlow may run them, effects included, so control edges are set only where
// there is a Switch or a frame. What is wrong with a node goes to `flaws`.
Values instantiate(Program& program, Graph& graph, std::span<const std::string> roots, const Feeds& feeds, Flaws& flaws,
                   Log& log, const InnerFeeds& inner_feeds = {});

}  // namespace pb2onnx::tf
