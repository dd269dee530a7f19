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

// As a user types it, without "./" before and "/" after.
inline std::string_view trimmed_path(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  while (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

// Whether it could name something outside the folder that it starts from, on any system.
inline bool leads_out(std::string_view path) {
  return path.starts_with('/') || ("/" + std::string(path) + "/").find("/../") != std::string::npos ||
         path.find_first_of(std::string_view("\\\0", 2)) != std::string_view::npos;
}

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
