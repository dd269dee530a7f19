// TensorFlow's own graph, for a check that must owe nothing to the translation.
#pragma once

#include <span>
#include <string>

#include "convert.h"

namespace pb2onnx {

// The graph as it is before lowering, as the JSON of wasm/src/check/graph.ts. Its numeric constants go to the host's
// model file, as float32 or int32.
std::string write_reference(std::span<const InputFile> files, const Options& options, Host& host);

}  // namespace pb2onnx
