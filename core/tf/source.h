// Finds the model among the user's files, and opens it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/bytes.h"
#include "ir/options.h"
#include "tf/program.h"
#include "tf/proto/saved_model.pb.h"

namespace pb2onnx::tf {

struct ModelSource {
  std::span<const InputFile> files;
  std::string path;
  std::string format;
  // Of the checkpoint that should hold the variables; empty for a GraphDef.
  std::string checkpoint_prefix;
  std::vector<Strings> tag_sets;
  proto::MetaGraphDef meta;  // empty for a GraphDef
  std::unique_ptr<Program> program;

  // With its closing slash, if any.
  std::string folder() const;
  // With the checkpoint.
  uint64_t byte_size() const;
  const InputFile* find_file(std::string_view wanted) const;
};

std::unique_ptr<ModelSource> open_model(std::span<const InputFile> files, const Options& options);

}  // namespace pb2onnx::tf
