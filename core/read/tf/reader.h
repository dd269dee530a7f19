// The reader of frozen graphs, text graphs, SavedModels and TensorFlow 1's checkpoints.
#pragma once

#include "read/reader.h"

namespace pb2onnx::tf {

const Reader& reader();

}  // namespace pb2onnx::tf
