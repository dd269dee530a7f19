// The file system as the converter's host.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "convert.h"

namespace pb2onnx {

// A folder gives every file below it. A file gives itself and what belongs to it, such as its weights. A checkpoint's
// prefix stands for its .meta file.
std::vector<InputFile> model_files(const std::filesystem::path& path);

// Writes the model to `output`, and any other file beside it, named after it. Nothing takes its final name before
// commit(), so a failure leaves existing files whole.
class FileHost : public Host {
 public:
  explicit FileHost(std::filesystem::path output);
  ~FileHost() override;

  ByteSink& open(OutputKind kind, const std::string& name, uint64_t size) override;
  std::string external_data_name() const override;
  void protect(std::span<const InputFile> files) override;
  ByteSink& create(const std::filesystem::path& path);
  void commit();

 private:
  class PendingFile;

  std::filesystem::path output_;
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::unique_ptr<PendingFile>> files_;
};

}  // namespace pb2onnx
