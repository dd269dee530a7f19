#include "read/keras/reader.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "read/keras/models.h"
#include "read/keras/store.h"
#include "read/paths.h"
#include "read/recognise.h"
#include "support/names.h"

namespace pb2onnx::keras {
namespace {

constexpr std::string_view kHdf5 = "keras-h5";
// A .keras file's config.json, or what to_json() gives.
constexpr std::string_view kJson = "keras";
constexpr std::string_view kLayersModel = "tfjs-layers";
constexpr std::string_view kOwnWeights = "model.weights.h5";
// Its tree takes thirty times as much.
constexpr uint64_t kMaxTextBytes = uint64_t{64} << 20;

// After TensorFlow's own graphs, and before what was made from a Keras model.
enum Preference : int { kWhole = 10, kWithWeights, kForBrowsers = 21, kWithoutWeights = 200 };

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string text_of(const InputFile& file) {
  if (file.bytes->size() > kMaxTextBytes)
    refuse("too-large", cat(file.path, " is larger than the limit of ", kMaxTextBytes >> 20, " MiB."));
  std::string text(static_cast<size_t>(file.bytes->size()), '\0');
  file.bytes->read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

// Some programs store what to_json() gives as a JSON string.
Config parse_model(const std::string& text, const std::string& path) {
  Config config = parse_config(text, path);
  return config.kind == Config::Kind::text ? parse_config(config.words, path) : config;
}

std::optional<Recognised> recognise_hdf5(const InputFile& file) {
  try {
    if (hdf5_attributes(file, "/").has("model_config")) return Recognised{std::string(kHdf5)};
    if (!layout_of(file))
      return stranger(file, "other-format", "an HDF5 file, but not a Keras model", "Save one with model.save().",
                      false);
    Recognised weights =
        stranger(file, "side-file", "a Keras file with only weights, and no architecture",
                 "Put the JSON that model.to_json() gives beside it, and convert that; or save the whole "
                 "model with model.save().");
    weights.is_weights = true;
    return weights;
  } catch (const Refusal& refusal) {
    return Recognised{.problem = refusal.problems().front(), .is_telling = true};
  }
}

std::optional<Recognised> recognise_json(const InputFile& file, std::string_view head) {
  const size_t start = head.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (start == std::string_view::npos || (head[start] != '{' && !head.substr(start).starts_with("\"{")))
    return std::nullopt;
  // The members come in any order, and a manifest may be long.
  const bool may_be_late = contains(head, "\"weightsManifest\"") && file.bytes->size() <= kMaxTextBytes;
  const std::string text = may_be_late ? text_of(file) : std::string(head);
  if (!contains(text, "\"class_name")) return std::nullopt;
  if (contains(text, "\"modelTopology\"")) return Recognised{std::string(kLayersModel)};
  if (!contains(text, "\"config") ||
      (!contains(text, "\"layers") && !contains(text, "\"Sequential") && !contains(text, "\"module")))
    return std::nullopt;
  return Recognised{std::string(kJson)};
}

std::string_view stem_of(std::string_view path) {
  std::string_view stem = file_name_of(path);
  stem = stem.substr(0, stem.rfind('.'));
  for (const std::string_view end : {"config", "architecture", "arch", "json"}) {
    if (stem.size() > end.size() && stem.ends_with(end)) return stem.substr(0, stem.size() - end.size() - 1);
  }
  return stem;
}

// The usual names of a JSON's weights, the likeliest first.
Strings weight_paths(const std::string& json) {
  const std::string_view folder = folder_of(json);
  Strings paths;
  if (file_name_of(json) == "config.json") paths.push_back(cat(folder, kOwnWeights));
  for (const std::string_view end : {".weights.h5", ".h5", ".hdf5", "_weights.h5", "-weights.h5", "_weights.hdf5"})
    paths.push_back(cat(folder, stem_of(json), end));
  return paths;
}

// A file of such a name; or else every HDF5 file beside the JSON that is not a whole model.
std::vector<const InputFile*> weights_beside(const Candidate& model) {
  for (const std::string& path : weight_paths(model.file->path)) {
    if (const InputFile* file = file_at(model.files, path)) return {file};
  }
  std::vector<const InputFile*> found;
  for (const InputFile& file : model.files) {
    if (folder_of(file.path) == folder_of(model.file->path) && is_hdf5(head_of(file)) &&
        recognise_hdf5(file)->is_weights)
      found.push_back(&file);
  }
  return found;
}

// "assets/layers/text_vectorization/vocabulary.txt", as a .keras file has them.
bool is_asset(const Candidate& model, const InputFile& file) {
  return file_name_of(model.file->path) == "config.json" &&
         file.path.starts_with(cat(folder_of(model.file->path), "assets/"));
}

void list_layers(const Layer& model, const std::string& scope, Strings& names) {
  for (const auto& layer : model.parts) {
    if (scope.empty() || layer->kind != "InputLayer") names.push_back(scope + layer->name);
    if (layer->is_model()) list_layers(*layer, cat(scope, layer->name, "/"), names);
  }
}

void list_assets(const Layer& layer, const std::string& folder, Strings& paths) {
  if (layer.config->has("vocabulary")) paths.push_back(cat(folder, layer.attribute_path(), "vocabulary.txt"));
  for (const auto& part : layer.parts) list_assets(*part, folder, paths);
}

class KerasSource final : public Source {
 public:
  explicit KerasSource(const Candidate& model) : model_(model), bytes_(model.file->bytes->size()) {
    const std::string& path = model.file->path;
    std::string text;
    if (model.format == kHdf5) {
      const Config attributes = hdf5_attributes(*model.file, "/");
      text = attributes["model_config"].at(0).words;
      read_dialect(attributes["keras_version"].at(0), attributes["backend"].at(0), text);
      config_ = parse_model(text, cat("The configuration in ", path));
      return;
    }
    text = text_of(*model.file);
    config_ = parse_model(text, path);
    if (model.format == kLayersModel) config_ = config_["modelTopology"];
    read_dialect(config_["keras_version"], config_["backend"], text);
    if (config_.has("model_config")) config_ = config_["model_config"];
  }

  Model import(Module& module, const Options& options, Report& report) override {
    Store store = read_store();
    dialect_.is_by_attribute = store.layout == Store::Layout::by_attribute;
    Network network{Canvas(module), options, dialect_, [this](const std::string& path) { return asset(path); }};
    const std::unique_ptr<Layer> model = read_tree();
    const Ends ends = in_file([&] { return write_model(network, *model); });
    Sketch& sketch = network.canvas.sketch;
    bind_weights(*model, store, sketch.flaws());
    return sketch.finish(ends, bytes_, options, report);
  }

  void list_choices(Inspection& inspection) override { list_layers(*read_tree(), "", inspection.tensors); }

  std::unique_ptr<Layer> read_tree() const {
    std::unique_ptr<Layer> model = in_file([&] { return read_layers(config_, dialect_.is_keras3); });
    if (model->is_model()) return model;
    refuse("unsupported-layer", cat("The model is of the class ", model->kind, ", whose code is not in the file."),
           "Load the model in Keras, write a SavedModel with model.export(\"folder\"), and convert that.");
  }

 private:
  void read_dialect(const Config& version, const Config& backend, std::string_view text) {
    if (version.words.starts_with("1.") || version.words.starts_with("0.")) {
      refuse("other-format",
             cat(model_.file->path, " was written by Keras ", version.words, ", whose layers are not today's."),
             "Load it in Keras 2, and save it again.");
    }
    // A .keras file's version lies in a file of its own, and to_json() gives none in Keras 3.
    dialect_.is_keras3 = version.words.empty() ? contains(text, "\"batch_shape") || contains(text, "DTypePolicy")
                                               : version.words.starts_with("3.");
    if (version.words.starts_with("2."))
      std::from_chars(version.words.data() + 2, version.words.data() + version.words.size(), dialect_.minor_version);
    dialect_.is_tfjs = version.words.starts_with("tfjs");
    dialect_.is_theano = backend.is("theano");
  }

  // A refusal that names no layer is about the configuration as a whole.
  template <typename Work>
  auto in_file(const Work& work) const -> decltype(work()) {
    try {
      return work();
    } catch (const Refusal& refusal) {
      const Problem& problem = refusal.problems().front();
      if (problem.message.ends_with('.')) throw;
      refuse("damaged-file", cat(model_.file->path, " is not a model as Keras writes one: ", problem.message, "."),
             "Save it again.");
    }
  }

  Store read_store() {
    if (model_.format == kHdf5) return read_hdf5_store(*model_.file);
    if (model_.format == kLayersModel) {
      tfjs::Weights weights = tfjs::read_weights(*model_.file, model_.files);
      bytes_ += weights.bytes;
      Store store{model_.file->path, Store::Layout::by_name, {Group{}}};
      for (auto& [name, weight] : weights.by_name) store.groups[0].weights.push_back({name, std::move(weight)});
      return store;
    }
    const std::vector<const InputFile*> found = weights_beside(model_);
    if (found.size() != 1) {
      Strings paths;
      for (const InputFile* file : found) paths.push_back(file->path);
      refuse("missing-variables",
             cat(model_.file->path, " is a Keras model's architecture, and ",
                 found.empty() ? "its weights are not beside it."
                               : cat("its weights may be any of ", some_of(paths), ".")),
             cat("Give it together with its weights, as ", weight_paths(model_.file->path)[0], "."));
    }
    refuse_if_pointer(*found[0]);
    bytes_ += found[0]->bytes->size();
    return read_hdf5_store(*found[0]);
  }

  std::optional<std::string> asset(const std::string& path) const {
    const std::string wanted = plain_attribute_path(cat(folder_of(model_.file->path), "assets/", path));
    for (const InputFile& file : model_.files) {
      if (is_asset(model_, file) && plain_attribute_path(file.path) == wanted) return text_of(file);
    }
    return std::nullopt;
  }

  Candidate model_;
  uint64_t bytes_;
  Config config_;
  Dialect dialect_;
};

class KerasReader final : public Reader {
 public:
  std::optional<Recognised> recognise(const InputFile& file, std::string_view head) const override {
    return is_hdf5(head) ? recognise_hdf5(file) : recognise_json(file, head);
  }

  Standing standing(const Candidate& model, const Options& /*options*/) const override {
    const std::string& path = model.file->path;
    if (model.format != kJson) return {model.format == kHdf5 ? kWhole : kForBrowsers, path};
    if (weights_beside(model).empty()) return {kWithoutWeights, path};
    return {file_name_of(path) == "config.json" ? kWhole : kWithWeights, path};
  }

  Needs needs(const Candidate& model, const Options& /*options*/) const override {
    if (model.format == kHdf5) return {};
    if (model.format == kLayersModel) return {tfjs::shard_paths(*model.file)};
    const std::string folder(folder_of(model.file->path));
    Needs needs{.folders = {folder}};
    const std::vector<const InputFile*> found = weights_beside(model);
    if (found.empty()) needs.optional = weight_paths(model.file->path);
    for (const InputFile* file : found) needs.required.push_back(file->path);
    for (const InputFile& file : model.files) {
      if (is_asset(model, file)) needs.required.push_back(file.path);
    }
    // They lie too deep for a host to list them.
    if (file_name_of(model.file->path) == "config.json" && contains(text_of(*model.file), "\"vocabulary\""))
      list_assets(*KerasSource(model).read_tree(), folder + "assets/", needs.optional);
    return needs;
  }

  std::unique_ptr<Source> open(const Candidate& model, const Options& /*options*/) const override {
    return std::make_unique<KerasSource>(model);
  }
};

}  // namespace

const Reader& reader() {
  static const KerasReader instance;
  return instance;
}

}  // namespace pb2onnx::keras
