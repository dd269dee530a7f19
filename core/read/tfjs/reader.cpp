#include "read/tfjs/reader.h"

#include <algorithm>

#include "read/limits.h"
#include "read/tf/import.h"
#include "read/tf/wire/decode.h"
#include "read/tf/wire/wire.h"
#include "read/tfjs/graph.h"
#include "read/tfjs/to_binary.h"

namespace pb2onnx::tfjs {
namespace {

// After TensorFlow's own formats, which such a model was made from.
constexpr int kPreference = 20;
constexpr std::string_view kTopology = R"("modelTopology")";

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

// Whether the topology opens with a field of GraphDef, and not of a Keras configuration. Nothing where `text` ends
// first.
std::optional<bool> has_graph_def(std::string_view text) {
  const size_t key = text.find(kTopology);
  const size_t field = key == std::string_view::npos ? key : text.find('"', key + kTopology.size());
  if (field == std::string_view::npos || text.size() - field < 10) return std::nullopt;
  return has_any(text.substr(field, 10), {R"("node")", R"("library")", R"("version)"});
}

void load(const Candidate& model, tf::ModelSource& source) {
  const Weights weights = read_weights(*model.file, model.files);
  Json json = parse_model_json(*model.file, {"modelTopology", "signature", "modelInitializer", "initializerSignature"});
  RestoredGraph restored = restore_graph(json, weights);
  source.program =
      std::make_unique<tf::Program>(json_to_binary(restored.graph_def, tf::message_schema("GraphDef")), nullptr);
  source.program->hold_constants(std::move(restored.constants));
  source.shard_bytes = weights.bytes;

  auto& initialisers = *source.meta.add_collection_def();
  initialisers.set_key("table_initializer");
  for (const std::string& name : restored.initialisers)
    initialisers.mutable_value()->mutable_node_list()->add_value(name);
  if (!json["signature"].contains("outputs")) return;
  auto& signature = *source.meta.add_signature_def();
  signature.set_key("serving_default");
  if (!tf::parse_into(*signature.mutable_value(),
                      json_to_binary(json["signature"], tf::message_schema("SignatureDef"))))
    throw tf::Malformed();
}

class GraphModelReader final : public Reader {
 public:
  std::optional<Recognised> recognise(const InputFile& file, std::string_view head) const override {
    const size_t start = head.find_first_not_of(" \t\r\n\xef\xbb\xbf");
    if (start == std::string_view::npos || head[start] != '{') return std::nullopt;
    std::optional<bool> is_graph = has_any(head, {R"("graph-model")"}) ? true : has_graph_def(head);
    // The members come in any order, and these may be long.
    if (!is_graph && file.bytes->size() <= kMaxHeldBytes &&
        has_any(head, {R"("weightsManifest")", R"("signature")", R"("convertedBy")", R"("modelInitializer")"})) {
      is_graph = has_graph_def(tf::Cursor(*file.bytes).text(file.bytes->size()));
    }
    return is_graph.value_or(false) ? std::optional(Recognised{"tfjs-graph"}) : std::nullopt;
  }

  Standing standing(const Candidate& model, const Options& /*options*/) const override {
    return {kPreference, model.file->path};
  }

  Needs needs(const Candidate& model, const Options& /*options*/) const override {
    return {.required = shard_paths(*model.file)};
  }

  std::unique_ptr<Source> open(const Candidate& model, const Options& /*options*/) const override {
    auto source = std::make_unique<tf::ModelSource>();
    source->files = model.files;
    source->path = model.file->path;
    source->format = model.format;
    try {
      load(model, *source);
    } catch (const Json::exception& error) {
      refuse_structure(*model.file, error);
    } catch (const tf::Malformed&) {
      refuse("damaged-file", cat(model.file->path, " has a value that does not fit its field of the graph."),
             "Download it again, or convert the model that it was made from.");
    }
    return tf::as_source(std::move(source));
  }
};

}  // namespace

const Reader& reader() {
  static const GraphModelReader instance;
  return instance;
}

}  // namespace pb2onnx::tfjs
