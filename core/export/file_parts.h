// A file as texts and tensors, one after the other. Its size is known before a tensor's bytes are made.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "ir/tensor/tensor.h"
#include "support/bytes.h"

namespace pb2onnx {

// A transposed weight is read once for each piece, so pieces are large.
constexpr uint64_t kLargestPiece = uint64_t{32} << 20;

class FileParts {
 public:
  void add(std::string text);
  void add(Tensor tensor);
  uint64_t size() const { return size_; }

  bool is_written() const { return next_ == parts_.size(); }
  // Writes the next text, or a piece of the next tensor, and tells its size.
  uint64_t write_piece(ByteSink& sink);

 private:
  uint64_t write_piece_of(const Tensor& tensor, ByteSink& sink);

  std::vector<std::variant<std::string, Tensor>> parts_;
  uint64_t size_ = 0;
  size_t next_ = 0;
  // Of the next part, if that is a tensor.
  uint64_t offset_ = 0;
  std::unique_ptr<std::byte[]> buffer_;
};

}  // namespace pb2onnx
