#include "read/tf/source.h"

#include <algorithm>
#include <set>

#include "read/paths.h"
#include "read/tf/checkpoint/latest.h"
#include "read/tf/recognise.h"
#include "read/tf/wire/decode.h"
#include "read/tf/wire/skim.h"
#include "read/tf/wire/text_format.h"
#include "read/tf/wire/wire.h"

namespace pb2onnx::tf {
namespace {

Strings tags_of(const proto::MetaGraphDef& meta) {
  const std::set<std::string> tags(meta.meta_info_def().tags().begin(), meta.meta_info_def().tags().end());
  return {tags.begin(), tags.end()};
}

void choose_meta_graph(proto::SavedModel& saved, const Options& options, ModelSource& source) {
  Strings wanted = options.tags.value_or(Strings{"serve"});
  erase(wanted, "");
  std::ranges::sort(wanted);
  Strings choices;
  for (const auto& meta : saved.meta_graphs()) {
    choices.push_back(join(source.tag_sets.emplace_back(tags_of(meta)), ","));
  }
  if (choices.empty()) throw Malformed(true);
  auto index = static_cast<int>(std::ranges::find(source.tag_sets, wanted) - source.tag_sets.begin());
  if (!options.tags && index == saved.meta_graphs_size()) {
    // TensorFlow Hub's modules leave their graph for inference without tags.
    index = choices.size() == 1 ? 0 : static_cast<int>(std::ranges::find(choices, "") - choices.begin());
  }
  if (index == saved.meta_graphs_size()) {
    throw Refusal({{.code = "unknown-tags",
                    .message = cat("The SavedModel has no graph with the tags \"", join(wanted, ","), "\". It has: \"",
                                   join(choices, "\", \""), "\"."),
                    .hint = "Choose one with --tag or the option `tags`.",
                    .choices = choices}});
  }
  source.meta.Swap(saved.mutable_meta_graphs(index));
}

void load(const Candidate& candidate, const Options& options, ModelSource& source) {
  const bool is_checkpoint = source.format == "checkpoint";
  const bool is_lone_graph = !is_checkpoint && source.format != "saved-model";
  const MessageSchema& schema =
      message_schema(is_lone_graph ? "GraphDef" : (is_checkpoint ? "MetaGraphDef" : "SavedModel"));
  const auto bytes =
      is_text_model(*candidate.file) ? memory_source(text_to_binary(*candidate.file, schema)) : candidate.file->bytes;
  std::string skimmed = skim(*bytes, schema);
  if (is_lone_graph) {
    source.program = std::make_unique<Program>(std::move(skimmed), bytes);
    return;
  }
  if (is_checkpoint) {
    if (!parse_into(source.meta, skimmed)) throw Malformed();
  } else {
    proto::SavedModel saved;
    if (!parse_into(saved, skimmed)) throw Malformed();
    choose_meta_graph(saved, options, source);
  }
  source.checkpoint_prefix = weights_prefix(candidate, options);
  if (!source.meta.has_graph_def()) throw Malformed(true);
  const auto& ops = source.meta.meta_info_def().stripped_op_list().op();
  source.program = std::make_unique<Program>(std::move(*source.meta.mutable_graph_def()), bytes,
                                             std::vector<std::string_view>(ops.begin(), ops.end()));
}

}  // namespace

std::string ModelSource::folder() const { return std::string(folder_of(path)); }

uint64_t ModelSource::byte_size() const {
  uint64_t size = shard_bytes;
  for (const InputFile& file : files) {
    const bool is_weights = !checkpoint_prefix.empty() && file.path.starts_with(checkpoint_prefix + ".");
    if (file.path == path || is_weights) size += file.bytes->size();
  }
  return size;
}

const InputFile* ModelSource::find_file(std::string_view wanted) const { return file_at(files, wanted); }

std::string weights_prefix(const Candidate& candidate, const Options& options) {
  if (candidate.format == "checkpoint") return checkpoint_for(candidate, options);
  const std::string index = path_beside(candidate.files, candidate.file->path, "variables/variables.index");
  return index.substr(0, index.rfind('.'));
}

const proto::CollectionDef& collection(const proto::MetaGraphDef& meta, std::string_view name) {
  const auto& all = meta.collection_def();
  const auto found = std::ranges::find(all, name, &proto::MetaGraphDef::Collection::key);
  return found == all.end() ? proto::CollectionDef::default_instance() : found->value();
}

std::vector<proto::AssetFileDef> assets_of(const proto::MetaGraphDef& meta) {
  std::vector<proto::AssetFileDef> assets(meta.asset_file_def().begin(), meta.asset_file_def().end());
  for (const auto& packed : collection(meta, "saved_model_assets").any_list().value()) {
    if (!parse_into(assets.emplace_back(), packed.value())) assets.pop_back();
  }
  return assets;
}

std::string asset_path(std::string_view name) { return cat("assets/", name.substr(name.find_last_of("/\\") + 1)); }

std::unique_ptr<ModelSource> open_model(const Candidate& candidate, const Options& options) {
  auto source = std::make_unique<ModelSource>();
  source->files = candidate.files;
  source->format = candidate.format;
  source->path = candidate.file->path;
  try {
    load(candidate, options, *source);
  } catch (const Malformed& error) {
    if (error.is_cut_short) {
      refuse("truncated-file",
             cat(source->path, " is cut short: it ends early, after ", candidate.file->bytes->size(), " bytes."),
             "Download or copy it again.");
    }
    refuse("damaged-file", cat(source->path, " starts like a TensorFlow model, but is damaged."),
           "Download or copy it again, as a binary file.");
  }
  return source;
}

}  // namespace pb2onnx::tf
