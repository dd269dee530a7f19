// Writes the model. Protobuf would want every weight in memory, so their records are framed here by hand.
#include <algorithm>
#include <array>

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

}  // namespace

void write_tensor_bytes(const Tensor& tensor, ByteSink& sink, const std::function<void(uint64_t)>& wrote) {
  // A transposed weight is read once for each piece, so pieces are large.
  constexpr uint64_t kPiece = uint64_t{32} << 20;
  const uint64_t size = tensor.byte_size();
  const ByteRange* range = tensor.recipe().untouched();
  std::unique_ptr<std::byte[]> buffer;
  if (!range) buffer = std::make_unique_for_overwrite<std::byte[]>(static_cast<size_t>(std::min(size, kPiece)));
  for (uint64_t done = 0; done < size; done += kPiece) {
    const auto count = static_cast<size_t>(std::min(kPiece, size - done));
    if (range) {
      sink.copy({range->source, range->offset + done, count});
    } else {
      tensor.recipe().read(done, {buffer.get(), count});
      sink.write({buffer.get(), count});
    }
    wrote(count);
  }
}

OnnxFiles::OnnxFiles(const Model& model, const Options& options) : draft_(std::make_unique<Draft>()) {
  fill_draft(model, options, *draft_);
  if (!options.large_model) plan("");
  if (options.large_model || model_size_ > kLargestMessage) plan(options.external_data_name);
  draft_->summary.bytes = model_size_ + external_size_;
}

OnnxFiles::~OnnxFiles() = default;

const GraphSummary& OnnxFiles::summary() const { return draft_->summary; }

void OnnxFiles::plan(const std::string& external_name) {
  records_.clear();
  uint64_t weights_size = 0;
  for (const Weight& weight : draft_->weights) {
    weights_size += records_.emplace_back(record_of(weight, external_name, aligned(external_size_))).size();
    if (external_name.empty()) {
      weights_size += weight.tensor.byte_size();
    } else {
      external_size_ = aligned(external_size_) + weight.tensor.byte_size();
    }
  }
  const uint64_t graph_size = weights_size + draft_->nodes.size() + draft_->small_tensors.size() + draft_->ends.size();
  head_ = draft_->model.SerializeAsString() + field_start(onnx::ModelProto::kGraphFieldNumber, graph_size);
  model_size_ = head_.size() + graph_size;
}

void OnnxFiles::write_model(ByteSink& sink, const Progress& progress) const {
  uint64_t done = 0;
  for (const auto part : std::to_array<std::string_view>({head_, draft_->nodes, draft_->small_tensors, draft_->ends})) {
    sink.write_text(part);
    done += part.size();
  }
  for (size_t i = 0; i < records_.size(); ++i) {
    sink.write_text(records_[i]);
    done += records_[i].size();
    if (external_size_ > 0) continue;
    write_tensor_bytes(draft_->weights[i].tensor, sink, [&](uint64_t count) { progress(done += count, model_size_); });
  }
}

void OnnxFiles::write_external_data(ByteSink& sink, const Progress& progress) const {
  uint64_t done = 0;
  for (const Weight& weight : draft_->weights) {
    if (done != aligned(done)) sink.write_text(std::string(static_cast<size_t>(aligned(done) - done), '\0'));
    done = aligned(done);
    write_tensor_bytes(weight.tensor, sink, [&](uint64_t count) { progress(done += count, external_size_); });
  }
}

}  // namespace pb2onnx
