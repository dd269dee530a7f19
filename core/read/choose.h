// Which model is meant, where a folder or an archive holds several.
#pragma once

#include <span>

#include "read/reader.h"

namespace pb2onnx {

// Refuses where there is none, or a tie.
Candidate choose_model(std::span<const InputFile> files, const Options& options);

}  // namespace pb2onnx
