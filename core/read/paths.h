// Paths among the user's files: relative, with forward slashes.
#pragma once

#include <algorithm>
#include <span>
#include <string>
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

// The file that a model's main file names by `relative`. Files that are picked one by one lose their folders, so it may
// also lie right beside the main file.
inline const InputFile* file_beside(std::span<const InputFile> files, std::string_view main,
                                    std::string_view relative) {
  const std::string folder(folder_of(main));
  const InputFile* found = file_at(files, folder + std::string(relative));
  return found ? found : file_at(files, folder + std::string(file_name_of(relative)));
}

// For `Needs`: where that file is, or else where it should be.
inline std::string path_beside(std::span<const InputFile> files, std::string_view main, std::string_view relative) {
  const InputFile* found = file_beside(files, main, relative);
  return found ? found->path : std::string(folder_of(main)).append(relative);
}

}  // namespace pb2onnx
