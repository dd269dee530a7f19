// What the core says about the user's files, before any is converted.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace pb2onnx {

// One round of gathering a model from the path of its main file. The host adds the first of these that brings something
// new, and asks again: all that are required, one that is optional, or the files of the folders.
struct Wanted {
  std::vector<std::string> required{};
  std::vector<std::string> optional{};
  std::vector<std::string> folders{};
  // Once nothing new comes: those of the host's files that are the model's.
  std::vector<std::string> files{};
};

struct FoundFile {
  size_t index;      // among the files that were given
  std::string path;  // where the model has it
};

struct FoundModel {
  std::string format;            // empty for an archive, and for a file that is no model
  std::vector<FoundFile> files;  // the main file first
  std::vector<std::string> lacks{};
};

struct FoundModels {
  std::vector<FoundModel> models;
  std::vector<FoundModel> others;  // that a folder holds beside those
  std::vector<size_t> weights;     // that no model claims
};

}  // namespace pb2onnx
