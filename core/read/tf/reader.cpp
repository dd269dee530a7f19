#include "read/tf/reader.h"

#include <algorithm>

#include "read/paths.h"
#include "read/tf/import.h"
#include "read/tf/recognise.h"
#include "read/tf/source.h"

namespace pb2onnx::tf {
namespace {

// A graph beside a checkpoint, as text or with its variables, is nearly always that checkpoint's twin.
enum Preference : int { kFrozenGraph, kSavedModel, kTextSavedModel, kCheckpoint, kTextGraph, kUnfrozenGraph = 100 };

// Models that differ only in a version folder's number, or in a checkpoint's step, are one series.
Standing in_series(int preference, std::string_view stem, char separator) {
  const std::string_view series = stem.substr(0, stem.find_last_not_of("0123456789") + 1);
  if (!series.ends_with(separator) && !(series.empty() && separator == '/')) return {preference, std::string(stem)};
  std::string_view number = stem.substr(series.size());
  number.remove_prefix(std::min(number.find_first_not_of('0'), number.size()));
  return {preference, std::string(series), std::string(number)};
}

class TensorFlowReader final : public Reader {
 public:
  std::optional<Recognised> recognise(const InputFile& file, std::string_view head) const override {
    return tf::recognise(file, head);
  }

  Standing standing(const Candidate& model, const Options& options) const override {
    const std::string& path = model.file->path;
    if (model.format == "checkpoint") return in_series(kCheckpoint, path.substr(0, path.rfind('.')), '-');
    if (model.format == "text-graphdef") return {kTextGraph, path};
    if (model.format == "saved-model") {
      std::string_view folder = folder_of(path);
      if (!folder.empty()) folder.remove_suffix(1);
      return in_series(is_text_model(*model.file) ? kTextSavedModel : kSavedModel, folder, '/');
    }
    const bool is_frozen =
        std::ranges::none_of(open_model(model, options)->program->main(), is_variable_op, &NodeDef::op);
    return {is_frozen ? kFrozenGraph : kUnfrozenGraph, path};
  }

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
