#include "read/tf/reader.h"

#include <algorithm>

#include "read/paths.h"
#include "read/tf/checkpoint/latest.h"
#include "read/tf/import.h"
#include "read/tf/needs.h"
#include "read/tf/recognise.h"
#include "read/tf/source.h"

namespace pb2onnx::tf {
namespace {

// A graph beside a checkpoint, as text or with its variables, is nearly always that checkpoint's twin.
enum Preference : int { kFrozenGraph, kSavedModel, kTextSavedModel, kCheckpoint, kTextGraph, kUnfrozenGraph = 100 };

// SavedModels that differ only in their folder's number are one series.
Standing as_version(int preference, std::string_view path) {
  const std::string_view folder = trimmed_path(folder_of(path));
  std::string_view number = file_name_of(folder);
  if (number.empty() || number.find_first_not_of("0123456789") != std::string_view::npos)
    return {preference, std::string(path)};
  number.remove_prefix(std::min(number.find_first_not_of('0'), number.size()));
  return {preference, std::string(folder_of(folder)), std::string(number)};
}

// So are the steps of a checkpoint. Where the folder's list names the latest, its graph outranks all others there.
Standing as_step(const Candidate& model) {
  constexpr size_t kPastAnyStep = 20;  // digits
  const std::string_view path = model.file->path;
  const std::string_view prefix = path.substr(0, path.rfind('.'));
  const auto [series, step] = split_step(prefix);
  const std::string listed = listed_checkpoint(model.files, folder_of(path));
  if (prefix == listed) return {kCheckpoint, std::string(folder_of(path)), std::string(kPastAnyStep, '9')};
  if (!listed.empty() && file_at(model.files, listed + ".meta")) return {kCheckpoint, std::string(folder_of(path))};
  return {kCheckpoint, std::string(series), std::string(step)};
}

class TensorFlowReader final : public Reader {
 public:
  std::optional<Recognised> recognise(const InputFile& file, std::string_view head) const override {
    return tf::recognise(file, head);
  }

  Standing standing(const Candidate& model, const Options& options) const override {
    const std::string& path = model.file->path;
    if (model.format == "checkpoint") return as_step(model);
    if (model.format == "text-graphdef") return {kTextGraph, path};
    if (model.format == "saved-model")
      return as_version(is_text_model(*model.file) ? kTextSavedModel : kSavedModel, path);
    const bool is_frozen =
        std::ranges::none_of(open_model(model, options)->program->main(), is_variable_op, &NodeDef::op);
    return {is_frozen ? kFrozenGraph : kUnfrozenGraph, path};
  }

  Needs needs(const Candidate& model, const Options& options) const override { return tf::needs(model, options); }

  std::unique_ptr<Source> open(const Candidate& model, const Options& options) const override {
    return as_source(open_model(model, options));
  }
};

}  // namespace

const Reader& reader() {
  static const TensorFlowReader instance;
  return instance;
}

}  // namespace pb2onnx::tf
