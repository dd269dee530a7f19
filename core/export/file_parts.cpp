#include "export/file_parts.h"

#include <algorithm>
#include <utility>

namespace pb2onnx {

void FileParts::add(std::string text) {
  size_ += text.size();
  if (!text.empty()) parts_.emplace_back(std::move(text));
}

void FileParts::add(Tensor tensor) {
  size_ += tensor.byte_size();
  if (tensor.byte_size() > 0) parts_.emplace_back(std::move(tensor));
}

uint64_t FileParts::write_piece(ByteSink& sink) {
  if (const auto* tensor = std::get_if<Tensor>(&parts_[next_])) return write_piece_of(*tensor, sink);
  const std::string& text = std::get<std::string>(parts_[next_++]);
  sink.write_text(text);
  return text.size();
}

uint64_t FileParts::write_piece_of(const Tensor& tensor, ByteSink& sink) {
  const auto count = static_cast<size_t>(std::min(kLargestPiece, tensor.byte_size() - offset_));
  if (const ByteRange* range = tensor.recipe().untouched()) {
    sink.copy({range->source, range->offset + offset_, count});
  } else {
    // No later piece is larger than the first.
    if (!buffer_) buffer_ = std::make_unique_for_overwrite<std::byte[]>(count);
    tensor.recipe().read(offset_, {buffer_.get(), count});
    sink.write({buffer_.get(), count});
  }
  offset_ += count;
  if (offset_ == tensor.byte_size()) {
    ++next_;
    offset_ = 0;
    buffer_.reset();
  }
  return count;
}

}  // namespace pb2onnx
