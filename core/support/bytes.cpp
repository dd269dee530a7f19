#include "support/bytes.h"

#include <algorithm>
#include <stdexcept>

namespace pb2onnx {
namespace {

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string bytes) : bytes_(std::move(bytes)) {}
  uint64_t size() const override { return bytes_.size(); }
  void read(uint64_t offset, std::span<std::byte> out) const override {
    if (offset > size() || out.size() > size() - offset) throw std::out_of_range("a read past the end of the bytes");
    std::ranges::copy(std::as_bytes(std::span(bytes_)).subspan(offset, out.size()), out.begin());
  }

 private:
  std::string bytes_;
};

}  // namespace

void ByteSink::copy(const ByteRange& range) {
  constexpr uint64_t kPiece = uint64_t{1} << 20;
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(std::min(range.size, kPiece));
  for (uint64_t done = 0; done < range.size; done += kPiece) {
    const std::span piece(buffer.get(), static_cast<size_t>(std::min(kPiece, range.size - done)));
    range.source->read(range.offset + done, piece);
    write(piece);
  }
}

std::shared_ptr<const ByteSource> memory_source(std::string bytes) {
  return std::make_shared<MemorySource>(std::move(bytes));
}

void MemorySink::write(std::span<const std::byte> bytes) {
  bytes_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

}  // namespace pb2onnx
