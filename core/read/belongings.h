// Which files belong to a model. Every host asks here, and the readers answer.
#pragma once

#include <span>
#include <string>

#include "api/found.h"
#include "read/reader.h"

namespace pb2onnx {

// The reader's answer, or nothing for a model that it cannot open.
Needs needs_of(const Candidate& model, const Options& options);

Taken taken_for(const Candidate& model, const Needs& needs);

// `options.model` is the path that the user gave, which need not be among `files`: it may be a checkpoint's prefix, or
// the address of a folder. No path of the answer leads out of the top folder.
Wanted wanted_for(std::span<const InputFile> files, const Options& options);

// Sorts files that came together into models. Of two with one path, the later counts.
FoundModels find_models(std::span<const InputFile> files);

}  // namespace pb2onnx
