#include "read/tf/recognise.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "read/recognise.h"
#include "read/tf/wire/text_format.h"
#include "read/tf/wire/wire.h"
#include "support/strings.h"

namespace pb2onnx::tf {
namespace {

// Fields may come in any order, so the graph may follow many signatures and collections.
constexpr size_t kFieldsToLookAt = 256;
constexpr std::string_view kUseSavedModel = "Give the SavedModel's whole folder, or its saved_model.pb.";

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

std::optional<Recognised> recognise_binary(const InputFile& file) {
  Probe probe(*file.bytes);
  const auto top = probe.top();
  if (top.empty()) return std::nullopt;

  if (probe.has_node(top)) return Recognised{"graphdef"};
  if (probe.is_meta_graph(top)) return Recognised{"checkpoint"};
  const Seen* first_graph = first_sized(top, 2);
  if (first_graph && probe.is_meta_graph(probe.fields(*first_graph))) {
    return Recognised{"saved-model"};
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

std::optional<Recognised> recognise_text(const InputFile& file) {
  const std::string opening = first_field_name(*file.bytes);
  const auto opens_with = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, opening) != names.end();
  };
  if (opens_with({"node", "library", "versions"})) return Recognised{"text-graphdef"};
  if (opens_with({"saved_model_schema_version", "meta_graphs"})) return Recognised{"saved-model"};
  if (opens_with({"meta_info_def", "graph_def"})) return Recognised{"checkpoint"};
  if (opens_with({"ir_version"}))
    return stranger(file, "already-onnx", "already an ONNX model, as text", "There is nothing to convert.");
  return std::nullopt;
}

// Each of these messages starts with one of its first seven fields. That spares reading on in a zip's pictures.
bool may_be_binary(std::string_view head) { return static_cast<uint8_t>(head.front()) < (8 << 3); }

// A text graph with a stray control character further on is still one, and its refusal names the line.
bool may_be_text(const InputFile& file, std::string_view head) {
  constexpr size_t kOpening = 16;
  return is_text(head) || (is_text(head.substr(0, kOpening)) && !(may_be_binary(head) && recognise_binary(file)));
}

}  // namespace

std::optional<Recognised> recognise(const InputFile& file, std::string_view head) {
  if (auto found = may_be_text(file, head) ? recognise_text(file) : std::nullopt) return found;
  return may_be_binary(head) ? recognise_binary(file) : std::nullopt;
}

bool is_text_model(const InputFile& file) { return may_be_text(file, head_of(file)) && recognise_text(file); }

}  // namespace pb2onnx::tf
