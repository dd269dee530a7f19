// Which model is meant, where a folder or an archive holds several.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "read/reader.h"

namespace pb2onnx {

// What macOS and Git add.
bool is_clutter(std::string_view path);

struct Ranked {
  Candidate model;
  bool is_best;  // alone, or in a tie
};

// The newest of each series.
std::vector<Ranked> rank(const std::vector<Candidate>& candidates, const Options& options);

// Refuses where there is none, or a tie.
Candidate choose_model(std::span<const InputFile> files, const Options& options);

}  // namespace pb2onnx
