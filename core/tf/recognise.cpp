#include "tf/recognise.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "ir/strings.h"
#include "tf/checkpoint_index.h"
#include "tf/text_format.h"
#include "tf/wire.h"

namespace pb2onnx::tf {
namespace {

using std::string_view_literals::operator""sv;

constexpr uint64_t kHeadBytes = 4096;
// Fields may come in any order, so the graph may follow many signatures and collections.
constexpr size_t kFieldsToLookAt = 256;
constexpr std::string_view kUseSavedModel = "Give the SavedModel's whole folder, or its saved_model.pb.";
constexpr std::string_view kExportKeras =
    "Load it in Keras, write a SavedModel with model.export(\"folder\"), and convert that.";

struct Stranger {
  size_t offset;
  std::string_view magic;
  std::string_view code;
  std::string_view what;
  std::string_view hint;
};

constexpr std::string_view kUseTorch = "Export it with torch.onnx.export.";
constexpr std::string_view kUnpack = "Unpack it, and give the model inside.";
constexpr Stranger kStrangers[] = {
    {0, "version https://git-lfs", "lfs-pointer", "a Git LFS pointer, not the file itself",
     "Run \"git lfs pull\", or download the file from its page."},
    {4, "TFL3", "other-format", "a TensorFlow Lite model",
     "Convert the SavedModel or frozen graph that it was made from."},
    {0, "\x89HDF\r\n", "other-format", "an HDF5 (.h5) file, as Keras writes", kExportKeras},
    {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "other-format", "a PyTorch file", kUseTorch},
    {0, "\x93NUMPY", "other-format", "a NumPy array", "It holds no graph."},
    {0, "GGUF", "other-format", "a GGUF model", "Only TensorFlow's models can be converted."},
    {8, "{\"", "other-format", "a safetensors file", "It holds weights but no graph."},
    {0, "PK\x03\x04", "other-format", "a zip archive", kUnpack},
    {0, "\x1f\x8b", "other-format", "a gzip archive", kUnpack},
    {257, "ustar", "other-format", "a tar archive", kUnpack},
    {0, "7z\xbc\xaf", "other-format", "a 7z archive", kUnpack},
    {0, "Rar!", "other-format", "a RAR archive", kUnpack},
    {0, "BZh", "other-format", "a bzip2 archive", kUnpack},
    {1, "7zXZ", "other-format", "an xz archive", kUnpack},
    {0, "\x28\xb5\x2f\xfd", "other-format", "a Zstandard archive", kUnpack},
    {0, "\xff\xfe", "other-format", "UTF-16 text",
     "If it is a text graph, save it as UTF-8. A binary graph was spoilt by a shell's redirection: copy it again."},
    {0, "model_checkpoint_path:", "side-file", "a checkpoint's list of files, not the model",
     "Give the checkpoint's .meta file, with its .index and .data files beside it."},
};

Recognised stranger(const InputFile& file, std::string_view code, std::string_view what, std::string_view hint,
                    bool is_telling = true) {
  return {.problem = {std::string(code), cat(file.path, " is ", what, "."), std::string(hint)},
          .is_telling = is_telling};
}

struct Seen {
  uint32_t number;
  WireType type;
  uint64_t value;
  uint64_t start;

  bool is(uint32_t field, WireType wanted = WireType::sized) const { return number == field && type == wanted; }
};

const Seen* first_sized(const std::vector<Seen>& fields, uint32_t number) {
  const auto found = std::ranges::find_if(fields, [&](const Seen& field) { return field.is(number); });
  return found == fields.end() ? nullptr : &*found;
}

// Looks at the first fields of messages. It bears with a file that is cut short, which is refused later by name.
class Probe {
 public:
  explicit Probe(const ByteSource& source) : cursor_(source) {}

  std::vector<Seen> top() { return fields({0, WireType::sized, cursor_.size(), 0}); }

  std::vector<Seen> fields(const Seen& message) {
    std::vector<Seen> seen;
    try {
      cursor_.seek(message.start);
      while (seen.size() < kFieldsToLookAt && cursor_.position() - message.start < message.value) {
        const WireField field = read_field(cursor_);
        seen.push_back({field.number, field.type, field.value, cursor_.position()});
        if (field.type == WireType::sized) cursor_.skip(field.value);
      }
    } catch (const Malformed&) {
      return seen;
    }
    return seen;
  }

  std::string text(const Seen& field) {
    cursor_.seek(field.start);
    return cursor_.text(std::min({field.value, cursor_.remaining(), uint64_t{64}}));
  }

  bool is_node(const Seen& message) {
    const auto inside = fields(message);
    const Seen* op = first_sized(inside, 2);
    if (!op || std::ranges::any_of(inside, [](const Seen& field) { return field.type != WireType::sized; }))
      return false;
    const std::string name = text(*op);
    return !name.empty() && std::ranges::all_of(name, [](char c) { return c > ' ' && c <= '~'; });
  }

  bool has_node(const std::vector<Seen>& graph) {
    const Seen* first = first_sized(graph, 1);
    return first && is_node(*first);
  }

  bool has_graph(const std::vector<Seen>& meta_graph) {
    const Seen* graph = first_sized(meta_graph, 2);
    return graph && has_node(fields(*graph));
  }

  // Enough for a MetaGraphDef that ends before its graph starts.
  bool starts_with_op_list(const std::vector<Seen>& meta_graph) {
    if (meta_graph.empty() || !meta_graph.front().is(1)) return false;
    return std::ranges::any_of(fields(meta_graph.front()), [&](const Seen& field) {
      return field.is(2) && text(field).starts_with('\n') && field.value > 64;
    });
  }

  bool is_meta_graph(const std::vector<Seen>& message) { return has_graph(message) || starts_with_op_list(message); }

 private:
  Cursor cursor_;
};

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::optional<Recognised> recognise_binary(const InputFile& file) {
  Probe probe(*file.bytes);
  const auto top = probe.top();
  if (top.empty()) return std::nullopt;

  if (probe.has_node(top)) return Recognised{Container::graph_def};
  if (probe.is_meta_graph(top)) return Recognised{Container::meta_graph};
  const Seen* first_graph = first_sized(top, 2);
  if (first_graph && probe.is_meta_graph(probe.fields(*first_graph))) {
    return Recognised{Container::saved_model};
  }
  if (top.front().is(1, WireType::varint) && top.front().value < 100 && first_sized(top, 7)) {
    return stranger(file, "already-onnx", "already an ONNX model", "There is nothing to convert; name it .onnx.");
  }
  if (top.size() >= 3 && file.bytes->size() < 256 && top[0].type == WireType::varint && top[0].value > UINT32_MAX) {
    return stranger(file, "side-file", "a SavedModel's fingerprint, not the model", kUseSavedModel);
  }
  if (top.front().is(1) && std::ranges::any_of(probe.fields(top.front()), [&](const Seen& field) {
        return field.is(3) && probe.text(field).starts_with("root");
      })) {
    return stranger(file, "side-file", "a SavedModel's Keras metadata, not the model", kUseSavedModel);
  }
  if (std::ranges::all_of(top, [](const Seen& field) { return field.is(2) || field.is(4); }) && top.back().is(4)) {
    return stranger(file, "empty-graph", "a graph with no nodes", "Export it again, after the model is built.", false);
  }
  return std::nullopt;
}

bool is_text(std::string_view head) {
  return std::ranges::none_of(head, [](char c) { return c >= 0 && c < ' ' && !contains("\t\n\v\f\r", {&c, 1}); });
}

std::optional<Recognised> recognise_text(const InputFile& file, std::string head) {
  std::ranges::transform(head, head.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
  const std::string opening = first_field_name(*file.bytes);
  const auto opens_with = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, opening) != names.end();
  };
  if (opens_with({"node", "library", "versions"})) return Recognised{Container::graph_def, true};
  if (opens_with({"saved_model_schema_version", "meta_graphs"})) return Recognised{Container::saved_model, true};
  if (opens_with({"meta_info_def", "graph_def"})) return Recognised{Container::meta_graph, true};
  if (opens_with({"ir_version"}))
    return stranger(file, "already-onnx", "already an ONNX model, as text", "There is nothing to convert.");
  if (contains(head, "<!doctype html") || contains(head, "<html")) {
    return stranger(file, "web-page", "a web page (HTML), not a model",
                    "Download the raw file, and not the page that shows it.", file.path.ends_with(".pb"));
  }
  if (contains(head, "\"modeltopology\"") || contains(head, "\"weightsmanifest\"") ||
      contains(head, "\"graph-model\"") || contains(head, "\"layers-model\"")) {
    return stranger(file, "other-format", "a TensorFlow.js model",
                    "Convert the SavedModel or frozen graph that it was made from.");
  }
  if (contains(head, "\"keras_version\"") || contains(head, "\"class_name\"")) {
    return stranger(file, "other-format", "part of a Keras model (.keras), which holds layers but no graph",
                    kExportKeras);
  }
  return std::nullopt;
}

}  // namespace

Recognised recognise(const InputFile& file) {
  const uint64_t size = file.bytes->size();
  if (size == 0)
    return stranger(file, "empty-file", "empty", "Download or export it again.", file.path.ends_with(".pb"));
  std::string head(static_cast<size_t>(std::min(size, kHeadBytes)), '\0');
  file.bytes->read(0, std::as_writable_bytes(std::span(head)));

  if (auto found = is_text(head) ? recognise_text(file, head) : std::nullopt) return *found;
  if (auto found = recognise_binary(file)) return *found;
  if (head.starts_with("PK") && contains(head, "data.pkl"))
    return stranger(file, "other-format", "a PyTorch archive", kUseTorch);
  if (head.starts_with("PK") && contains(head, "keras_version"))
    return stranger(file, "other-format", "a .keras archive, which holds layers but no graph", kExportKeras);
  if (head.starts_with('\x80') && contains(head, "torch"))
    return stranger(file, "other-format", "part of a PyTorch model", kUseTorch);
  if (file.path.ends_with("/data.pkl")) return stranger(file, "other-format", "part of a PyTorch model", kUseTorch);
  for (const Stranger& known : kStrangers) {
    if (head.size() > known.offset && std::string_view(head).substr(known.offset).starts_with(known.magic)) {
      return stranger(file, known.code, known.what, known.hint);
    }
  }
  if (is_checkpoint_index(*file.bytes) || contains(file.path, ".data-0")) {
    return stranger(
        file, "side-file", "part of a checkpoint: weights without a graph",
        "Give the SavedModel's whole folder, or the checkpoint's .meta file with its .index and .data files. "
        "TensorFlow 2's checkpoints have no graph: export a SavedModel from the model's code.");
  }
  if (head.find_first_not_of("\0"sv) == std::string::npos) {
    return stranger(file, "damaged-file", "blank: it starts with nothing but zeros", "Download it again.", false);
  }
  return stranger(file, "not-a-model", "not a TensorFlow model: it is no GraphDef, SavedModel or checkpoint",
                  "Give a frozen graph (.pb or .pbtxt), a SavedModel's folder, or a checkpoint's .meta file.", false);
}

void refuse_if_pointer(const InputFile& file) {
  if (file.bytes->size() > kHeadBytes) return;
  if (Problem problem = recognise(file).problem; problem.code == "lfs-pointer") throw Refusal({std::move(problem)});
}

}  // namespace pb2onnx::tf
