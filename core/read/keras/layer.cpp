#include "read/keras/layer.h"

#include <map>

#include "read/keras/table.h"

namespace pb2onnx::keras {
namespace {

bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }

bool is_of_keras(std::string_view module) {
  const std::string_view package = module.substr(0, module.find('.'));
  return package == "keras" || package == "tf_keras" || module.starts_with("tensorflow.python.keras");
}

class TreeReader {
 public:
  explicit TreeReader(bool is_keras3) : is_keras3_(is_keras3) {}

  std::unique_ptr<Layer> read(const Config& entry, const Layer* parent, const Layer* original, bool is_copy) {
    const Config& config = entry["config"];
    auto layer = std::make_unique<Layer>(Layer{&entry, &config, entry["class_name"].text(), ""});
    layer->name = entry["name"].text(config["name"].text(layer->kind));
    layer->parent = parent;
    // A frozen model leaves the order of its weights to its layers' own flags.
    layer->is_trainable = config["trainable"].flag(true) && (!parent || parent->is_model() || parent->is_trainable);
    layer->original = original;
    // Keras marks a shared layer's later places, and not always its first, so that is found by its name.
    if (!is_copy && !original) {
      const auto [first, is_new] = first_places_.try_emplace(cat(layer->kind, " ", layer->name), layer.get());
      const Config& id = entry["shared_object_id"];
      const Config& first_id = (*first->second->entry)["shared_object_id"];
      const bool is_same = id.is_number() && (first_id.is_none() || first_id.whole == id.whole);
      if (!is_new && is_same && is_complete(first->second, parent)) layer->original = first->second;
    }
    classify(*layer);
    if (!layer->is_custom) read_parts(*layer, is_copy);
    return layer;
  }

 private:
  static bool is_complete(const Layer* layer, const Layer* reading) {
    while (reading && reading != layer) reading = reading->parent;
    return reading == nullptr;
  }

  void classify(Layer& layer) const {
    const Config& entry = *layer.entry;
    if (entry.has("module")) {
      const std::string_view module = entry["module"].text("");
      layer.is_op = module.starts_with("keras.src.ops") || module == "keras.ops";
      layer.is_custom = !is_of_keras(module);
    } else {
      // An .h5 file names no modules, and Add is both a layer and an op.
      layer.is_op = is_keras3_ && !layer.config->has("trainable") && find_op(layer.kind);
    }
  }

  void add(Layer& layer, const Config& entry, std::string attribute, bool is_copy) {
    const size_t index = layer.parts.size();
    const Layer* twin =
        layer.original && index < layer.original->parts.size() ? layer.original->parts[index].get() : nullptr;
    layer.parts.push_back(read(entry, &layer, twin, is_copy));
    layer.parts.back()->attribute = std::move(attribute);
  }

  void add_list(Layer& layer, const Config& entries, std::string_view attribute, bool is_copy) {
    std::map<std::string, int> namesakes;
    for (const Config& entry : entries.items) {
      add(layer, entry, "", is_copy);
      Layer& part = *layer.parts.back();
      if (part.is_op || (part.original && !is_keras3_)) continue;
      const std::string stem = group_stem(part);
      const int number = namesakes[stem]++;
      part.attribute = cat(attribute, "/", stem, number > 0 ? cat("_", number) : "");
    }
  }

  void read_parts(Layer& layer, bool is_copy) {
    const Config& config = *layer.config;
    if (layer.is_model()) {
      add_list(layer, config.is_list() ? config : config["layers"], "layers", is_copy);
    } else if (layer.kind == "Bidirectional") {
      // Each half is a copy of the layer that it was given.
      const bool is_mirror = config["backward_layer"].is_none();
      add(layer, config["layer"], "forward_layer", true);
      add(layer, config[is_mirror ? "layer" : "backward_layer"], "backward_layer", true);
      layer.parts[1]->is_mirror = is_mirror;
    } else if (layer.kind == "StackedRNNCells") {
      add_list(layer, config["cells"], "cells", is_copy);
    } else if (const char* key = layer.kind == "RNN" ? "cell" : "layer"; config[key].has("class_name")) {
      add(layer, config[key], key, is_copy);
    }
    for (const char* key : {"activation", "recurrent_activation"}) {
      if (config[key]["config"].is_object()) add(layer, config[key], key, is_copy);
    }
  }

  bool is_keras3_;
  std::map<std::string, const Layer*> first_places_;
};

}  // namespace

bool Layer::is_model() const { return !is_custom && has_word("Sequential Functional Model Pipeline", kind); }

std::string Layer::attribute_path() const { return parent ? cat(parent->attribute_path(), attribute, "/") : ""; }

std::unique_ptr<Layer> read_layers(const Config& entry, bool is_keras3) {
  return TreeReader(is_keras3).read(entry, nullptr, nullptr, false);
}

std::string group_stem(const Layer& layer) {
  // This one's class has another name than its configuration gives.
  const std::string_view kind =
      layer.kind == "GroupQueryAttention" ? "GroupedQueryAttention" : std::string_view(layer.kind);
  std::string stem;
  for (size_t i = 0; i < kind.size(); ++i) {
    const bool starts_word = i > 0 && (is_lower(kind[i - 1]) || (i + 1 < kind.size() && is_lower(kind[i + 1])));
    if (is_upper(kind[i]) && starts_word) stem += '_';
    stem += is_upper(kind[i]) ? static_cast<char>(kind[i] - 'A' + 'a') : kind[i];
  }
  return stem;
}

}  // namespace pb2onnx::keras
