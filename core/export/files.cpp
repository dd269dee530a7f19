// Lays out the model's files. Protobuf would want every weight in memory, so their records are framed here by hand.
#include <utility>

#include "export/draft.h"
#include "export/export.h"
#include "export/framing.h"
#include "ir/onnx/protos.h"

namespace pb2onnx {
namespace {

constexpr uint64_t kLargestMessage = (uint64_t{1} << 31) - 1;
// So that a runtime can map each weight from the file.
constexpr uint64_t kExternalAlignment = 4096;

uint64_t aligned(uint64_t offset) {
  return (offset + kExternalAlignment - 1) / kExternalAlignment * kExternalAlignment;
}

std::string record_of(const Weight& weight, const std::string& external_name, uint64_t offset) {
  const uint64_t size = weight.tensor.byte_size();
  onnx::TensorProto proto;
  proto.set_name(weight.name);
  write_tensor_header(weight.tensor, proto);
  if (external_name.empty()) {
    const std::string header = proto.SerializeAsString() + field_start(onnx::TensorProto::kRawDataFieldNumber, size);
    return field_start(onnx::GraphProto::kInitializerFieldNumber, header.size() + size) + header;
  }
  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] :
       {std::pair("location", external_name), {"offset", cat(offset)}, {"length", cat(size)}}) {
    onnx::StringStringEntryProto& entry = *proto.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  std::string record;
  append_field(record, onnx::GraphProto::kInitializerFieldNumber, proto);
  return record;
}

// What a model holds besides its draft's texts.
struct Framing {
  std::string head;  // the model, up to its graph
  Strings records;   // what goes before each weight's bytes
  uint64_t model_size = 0;
};

Framing frame(const Draft& draft, const std::string& external_name) {
  Framing framing;
  uint64_t graph_size = draft.nodes.size() + draft.small_tensors.size() + draft.ends.size();
  uint64_t offset = 0;
  for (const Weight& weight : draft.weights) {
    graph_size += framing.records.emplace_back(record_of(weight, external_name, offset)).size();
    if (external_name.empty()) graph_size += weight.tensor.byte_size();
    offset = aligned(offset + weight.tensor.byte_size());
  }
  framing.head = draft.model.SerializeAsString() + field_start(onnx::ModelProto::kGraphFieldNumber, graph_size);
  framing.model_size = framing.head.size() + graph_size;
  return framing;
}

}  // namespace

OnnxFiles::OnnxFiles(const Model& checked, const Options& options) {
  Draft draft;
  fill_draft(checked, options, draft);
  Framing framing = frame(draft, "");
  const bool is_external = options.large_model || framing.model_size > kLargestMessage;
  if (is_external) framing = frame(draft, options.external_data_name);
  for (std::string* text : {&framing.head, &draft.nodes, &draft.small_tensors, &draft.ends})
    model.add(std::move(*text));
  for (size_t i = 0; i < draft.weights.size(); ++i) {
    model.add(std::move(framing.records[i]));
    const uint64_t end = external_data.size();
    external_data.add(std::string(static_cast<size_t>(aligned(end) - end), '\0'));
    (is_external ? external_data : model).add(std::move(draft.weights[i].tensor));
  }
  summary = std::move(draft.summary);
  summary.bytes = model.size() + external_data.size();
}

}  // namespace pb2onnx
