// Paths among the user's files: relative, with forward slashes.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "support/bytes.h"

namespace pb2onnx {

// With its closing slash, if any.
inline std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

inline std::string_view file_name_of(std::string_view path) { return path.substr(folder_of(path).size()); }

inline const InputFile* file_at(std::span<const InputFile> files, std::string_view path) {
  const auto found = std::ranges::find(files, path, &InputFile::path);
  return found == files.end() ? nullptr : &*found;
}

}  // namespace pb2onnx
