#include "read/recognise.h"

#include <algorithm>

#include "read/paths.h"
#include "read/tf/checkpoint/checkpoint_index.h"
#include "support/strings.h"

namespace pb2onnx {
namespace {

using std::string_view_literals::operator""sv;

constexpr uint64_t kHeadBytes = 4096;

struct Stranger {
  size_t offset;
  std::string_view magic;
  std::string_view code;
  std::string_view what;
  std::string_view hint;
  bool is_archive = false;  // of a kind that the npm package opens
};

constexpr std::string_view kUseTorch = "Export it with torch.onnx.export.";
constexpr std::string_view kUnpack = "Unpack it, and give the model inside.";
constexpr Stranger kStrangers[] = {
    {0, "version https://git-lfs", "lfs-pointer", "a Git LFS pointer, not the file itself",
     "Run \"git lfs pull\", or download the file from its page."},
    {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "other-format", "a PyTorch file", kUseTorch},
    {0, "\x93NUMPY", "other-format", "a NumPy array", "It holds no graph."},
    {0, "GGUF", "other-format", "a GGUF model", "Only TensorFlow's models can be converted."},
    {8, "{\"", "other-format", "a safetensors file", "It holds weights but no graph."},
    {0, "PK\x03\x04", "other-format", "a zip archive", kUnpack, true},
    {0, "\0\0PK\x03\x04"sv, "other-format", "a zip archive", kUnpack, true},
    {0, "\x1f\x8b", "other-format", "a gzip archive", kUnpack, true},
    {257, "ustar", "other-format", "a tar archive", kUnpack, true},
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

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::optional<Recognised> name_other_text(const InputFile& file, std::string head) {
  std::ranges::transform(head, head.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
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
    return stranger(file, "side-file", "part of a Keras model, but not its layers",
                    "Give the whole .keras file, or the folder that it unzips to.");
  }
  return std::nullopt;
}

Recognised weights(const InputFile& file, std::string_view what, std::string_view hint) {
  Recognised found = stranger(file, "side-file", what, hint);
  found.is_weights = true;
  return found;
}

Recognised name_other_file(const InputFile& file, const std::string& head) {
  if (auto found = is_text(head) ? name_other_text(file, head) : std::nullopt) return *found;
  if (head.starts_with("PK") && contains(head, "data.pkl"))
    return stranger(file, "other-format", "a PyTorch archive", kUseTorch);
  if (head.starts_with('\x80') && contains(head, "torch"))
    return stranger(file, "other-format", "part of a PyTorch model", kUseTorch);
  if (file.path.ends_with("/data.pkl")) return stranger(file, "other-format", "part of a PyTorch model", kUseTorch);
  for (const Stranger& known : kStrangers) {
    if (head.size() > known.offset && std::string_view(head).substr(known.offset).starts_with(known.magic)) {
      Recognised found = stranger(file, known.code, known.what, known.hint);
      found.is_archive = known.is_archive;
      return found;
    }
  }
  if (tf::is_checkpoint_index(*file.bytes) || contains(file.path, ".data-0")) {
    return weights(
        file, "part of a checkpoint: weights without a graph",
        "Give the SavedModel's whole folder, or the checkpoint's .meta file with its .index and .data files. "
        "TensorFlow 2's checkpoints have no graph: export a SavedModel from the model's code.");
  }
  // A shard holds bare numbers, so only its name tells.
  if (const std::string_view name = file_name_of(file.path);
      (name.starts_with("group") && contains(name, "-shard")) || name.ends_with("weights.bin")) {
    return weights(file, "part of a TensorFlow.js model: weights without a graph",
                   "Give its model.json, with all the shards beside it.");
  }
  if (head.find_first_not_of("\0"sv) == std::string::npos) {
    return stranger(file, "damaged-file", "blank: it starts with nothing but zeros", "Download it again.", false);
  }
  return stranger(file, "not-a-model", "not a TensorFlow model: it is no GraphDef, SavedModel or checkpoint",
                  "Give a frozen graph (.pb or .pbtxt), a SavedModel's folder, or a checkpoint's .meta file.", false);
}

}  // namespace

std::string head_of(const InputFile& file) {
  std::string head(static_cast<size_t>(std::min(file.bytes->size(), kHeadBytes)), '\0');
  file.bytes->read(0, std::as_writable_bytes(std::span(head)));
  return head;
}

bool is_text(std::string_view head) {
  return std::ranges::none_of(head, [](char c) { return c >= 0 && c < ' ' && !contains("\t\n\v\f\r", {&c, 1}); });
}

Recognised stranger(const InputFile& file, std::string_view code, std::string_view what, std::string_view hint,
                    bool is_telling) {
  return {.problem = {std::string(code), cat(file.path, " is ", what, "."), std::string(hint)},
          .is_telling = is_telling};
}

std::optional<Recognised> recognise_model(const InputFile& file) {
  if (file.bytes->size() == 0) return std::nullopt;
  const std::string head = head_of(file);
  for (const Reader* reader : readers()) {
    if (auto found = reader->recognise(file, head)) {
      found->reader = reader;
      return found;
    }
  }
  return std::nullopt;
}

Recognised recognise(const InputFile& file) {
  if (file.bytes->size() == 0)
    return stranger(file, "empty-file", "empty", "Download or export it again.", file.path.ends_with(".pb"));
  if (auto found = recognise_model(file)) return *found;
  const std::string head = head_of(file);
  Recognised other = name_other_file(file, head);
  // A zip may have been named for what it holds, and an old tar has no mark.
  other.is_archive = other.is_archive || head.starts_with("PK\x03\x04") || file.path.ends_with(".tar");
  return other;
}

void refuse_if_pointer(const InputFile& file) {
  if (file.bytes->size() > kHeadBytes) return;
  if (Problem problem = recognise(file).problem; problem.code == "lfs-pointer") throw Refusal({std::move(problem)});
}

}  // namespace pb2onnx
