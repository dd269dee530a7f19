// The guards, by the case that they are for.
#pragma once

#include <span>

#include "ir/facts.h"
#include "ir/rewriter.h"

namespace pb2onnx::passes::guards {

// A Rule that also asks the facts. It is tried once, on the nodes that were there before any guard.
struct Guard {
  std::string_view op;
  Outcome (*apply)(Node& node, Rewriter& rewriter, Facts& facts);
};

// NaN, far-off means and tails.
std::span<const Guard> for_values();
// Axes that are empty, or too short for a window.
std::span<const Guard> for_empty_axes();

// Whether the node stands for this op of TensorFlow's, or for a pattern that holds it.
bool comes_from(const Node& node, std::string_view op);

}  // namespace pb2onnx::passes::guards
