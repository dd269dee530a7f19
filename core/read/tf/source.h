// A GraphDef, a checkpoint or a SavedModel, opened.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "read/reader.h"
#include "read/tf/proto/saved_model.pb.h"
#include "read/tf/wire/program.h"

namespace pb2onnx::tf {

struct ModelSource {
  std::span<const InputFile> files;
  std::string path;
  std::string format;
  // Of the checkpoint that should hold the variables; empty for a GraphDef.
  std::string checkpoint_prefix;
  uint64_t shard_bytes = 0;  // of a TensorFlow.js model
  std::vector<Strings> tag_sets;
  proto::MetaGraphDef meta;  // empty for a GraphDef
  std::unique_ptr<Program> program;

  // With its closing slash, if any.
  std::string folder() const;
  // With the checkpoint.
  uint64_t byte_size() const;
  const InputFile* find_file(std::string_view wanted) const;
};

// Of the checkpoint that holds, or should hold, the variables of a SavedModel or a .meta file.
std::string weights_prefix(const Candidate& candidate, const Options& options);

// Empty where there is none of this name.
const proto::CollectionDef& collection(const proto::MetaGraphDef& meta, std::string_view name);
std::vector<proto::AssetFileDef> assets_of(const proto::MetaGraphDef& meta);
// From the model's folder. A graph names the file by its path on the machine that saved it.
std::string asset_path(std::string_view name);

std::unique_ptr<ModelSource> open_model(const Candidate& candidate, const Options& options);

}  // namespace pb2onnx::tf
