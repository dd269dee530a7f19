// The files that belong to a GraphDef, a checkpoint or a SavedModel.
#pragma once

#include "read/reader.h"

namespace pb2onnx::tf {

Needs needs(const Candidate& model, const Options& options);

}  // namespace pb2onnx::tf
