// The ends of TensorFlow's own models: from a signature, or from the graph's structure.
#pragma once

#include <vector>

#include "read/ends.h"
#include "read/tf/source.h"

namespace pb2onnx::tf {

// Sorted by name, and so are their ends.
std::vector<Signature> signatures_of(const ModelSource& source);

// The inputs are all that the graph has; those that are not named go if nothing needs them.
Ends choose_ends(Program& program, const Signature* signature, const Options& options, Log& log);

}  // namespace pb2onnx::tf
