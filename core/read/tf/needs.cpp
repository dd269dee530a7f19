#include "read/tf/needs.h"

#include <algorithm>

#include "read/limits.h"
#include "read/paths.h"
#include "read/tf/checkpoint/checkpoint.h"
#include "read/tf/checkpoint/latest.h"
#include "read/tf/recognise.h"
#include "read/tf/source.h"
#include "read/tf/wire/decode.h"
#include "read/tf/wire/wire.h"

namespace pb2onnx::tf {
namespace {

// Of all the graphs of a binary SavedModel, without reading their nodes.
proto::MetaGraphDef asset_fields_of(const ByteSource& saved_model) {
  std::string kept;
  proto::MetaGraphDef meta;
  try {
    for (Cursor cursor(saved_model); !cursor.at_end();) {
      const WireField graph = read_field(cursor);
      if (graph.type != WireType::sized) continue;
      if (graph.number != proto::SavedModel::kMetaGraphsFieldNumber) {
        cursor.skip(graph.value);
        continue;
      }
      for (const uint64_t start = cursor.position(); cursor.position() - start < graph.value;) {
        const WireField field = read_field(cursor);
        if (field.type != WireType::sized) continue;
        if (field.value < kMaxHeldBytes - kept.size() &&
            (field.number == proto::MetaGraphDef::kCollectionDefFieldNumber ||
             field.number == proto::MetaGraphDef::kAssetFileDefFieldNumber)) {
          put_field(kept, field);
          cursor.append_to(kept, field.value);
        } else {
          cursor.skip(field.value);
        }
      }
    }
  } catch (const Malformed&) {
    return meta;  // opening it says why
  }
  if (!parse_into(meta, kept)) meta.Clear();
  return meta;
}

// Outside a SavedModel, a vocabulary's path is a constant.
Strings constant_table_files(Program& program) {
  Strings paths;
  const Body& body = program.main();
  for (const NodeDef& node : body) {
    if (group_of(node.op) != OpGroup::fills_table_from_text || node.inputs.size() < 2) continue;
    const int source = node.inputs[1].source;
    if (source == kNoNode || body[source].op != "Const") continue;
    const Attributes attributes = program.attributes(body[source]);
    const auto& path = attributes.get<Tensor>("value");
    if (path.dtype() == DType::string && path.size() == 1) paths.push_back(path.strings().front());
  }
  return paths;
}

void add_checkpoint(const Candidate& model, const std::string& prefix, Needs& needs) {
  const InputFile* index = file_at(model.files, prefix + ".index");
  needs.required.push_back(prefix + ".index");
  for (const std::string& shard : index ? shards_of(*index) : Strings())
    needs.required.push_back(
        path_beside(model.files, model.file->path, shard.substr(folder_of(model.file->path).size())));
}

void add_assets(const Candidate& model, const Strings& names, Strings& paths) {
  for (const std::string& name : names) {
    const std::string path = path_beside(model.files, model.file->path, asset_path(name));
    if (std::ranges::find(paths, path) == paths.end()) paths.push_back(path);
  }
}

Needs needs_of_saved_model(const Candidate& model, const Options& options) {
  Needs needs;
  const std::string prefix = weights_prefix(model, options);
  const bool has_index = file_at(model.files, prefix + ".index") != nullptr;
  const auto opened = !has_index || is_text_model(*model.file) ? open_model(model, options) : nullptr;
  const auto is_saved = [](const NodeDef& node) {
    return is_variable_op(node.op) || group_of(node.op) == OpGroup::mutable_table;
  };
  if (has_index || std::ranges::any_of(opened->program->main(), is_saved)) add_checkpoint(model, prefix, needs);
  if (!has_index) needs.optional = {prefix + ".index", cat(folder_of(model.file->path), "variables.index")};
  Strings names;
  for (const auto& asset : assets_of(opened ? opened->meta : asset_fields_of(*model.file->bytes)))
    names.push_back(asset.filename());
  add_assets(model, names, needs.required);
  return needs;
}

}  // namespace

Needs needs(const Candidate& model, const Options& options) {
  if (model.format == "saved-model") return needs_of_saved_model(model, options);
  Needs needs;
  const std::string folder(folder_of(model.file->path));
  if (model.format == "checkpoint") {
    const std::string prefix = weights_prefix(model, options);
    add_checkpoint(model, prefix, needs);
    needs.step = split_step(prefix).step;
    const bool is_own = model.file->path.starts_with(prefix + ".") && file_at(model.files, prefix + ".index");
    if (!is_own) {
      needs.optional.push_back(folder + "checkpoint");
      needs.folders.push_back(folder);
      if (const std::string listed = listed_name(model.files, folder); !listed.empty() && needs.required.size() == 1)
        needs.optional.push_back(listed + ".index");
    }
  }
  // Finding a lone graph's vocabularies would mean reading every frozen graph twice.
  if (model.files.size() == 1) return needs;
  add_assets(model, constant_table_files(*open_model(model, options)->program), needs.optional);
  return needs;
}

}  // namespace pb2onnx::tf
