// The models of tests/fixtures/formats, as lists of files.
#pragma once

#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>

#include "read/reading.h"

namespace pb2onnx::testing {

inline std::string fixture_bytes(const std::string& path) {
  std::ifstream stream(PB2ONNX_FIXTURES "/formats/" + path, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

inline Files folder(const std::string& name, const std::string& prefix = "") {
  const std::filesystem::path root = PB2ONNX_FIXTURES "/formats/" + name;
  Files files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    const std::string path = entry.path().lexically_relative(root).generic_string();
    if (entry.is_regular_file()) files.push_back({prefix + path, memory_source(fixture_bytes(cat(name, "/", path)))});
  }
  return files;
}

inline Files together(Files files, const Files& more) {
  files.insert(files.end(), more.begin(), more.end());
  return files;
}

// No bytes take the file away.
inline Files with(Files files, const std::string& path, const std::optional<std::string>& bytes) {
  std::erase_if(files, [&](const InputFile& input) { return input.path == path; });
  return bytes ? together(std::move(files), file(*bytes, path)) : files;
}

}  // namespace pb2onnx::testing
