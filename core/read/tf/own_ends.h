// The ends of TensorFlow's own models: from a signature, or from the graph's structure.
#pragma once

#include <vector>

#include "read/ends.h"
#include "read/tf/source.h"

namespace pb2onnx::tf {

// Sorted by name, and so are their ends.
std::vector<Signature> signatures_of(const ModelSource& source);

// `own` are the signature's, and what decoders yield. The inputs are all that the graph has; those that are not named
// go if nothing needs them.
Ends choose_ends(const ModelSource& source, const Ends& own, const Options& options, Report& report);

}  // namespace pb2onnx::tf
