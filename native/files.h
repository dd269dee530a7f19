// The file system as the converter's host.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "convert.h"

namespace pb2onnx {

// A folder gives every file below it. A file gives itself and what belongs to it: variables/ and assets/ beside a
// saved_model.pb, or a checkpoint's index and data beside a .meta file. A checkpoint's prefix stands for its .meta
// file.
std::vector<InputFile> model_files(const std::filesystem::path& path);

// Writes the model to `output`, and any other file beside it. Nothing takes its final name before commit(), so a
// failure leaves existing files whole.
class FileHost : public Host {
 public:
  explicit FileHost(std::filesystem::path output);
  ~FileHost() override;

  ByteSink& open(OutputKind kind, const std::string& name, uint64_t size) override;
  ByteSink& create(const std::filesystem::path& path);
  void commit();

 private:
  class PendingFile;

  std::filesystem::path output_;
  std::vector<std::unique_ptr<PendingFile>> files_;
};

}  // namespace pb2onnx
