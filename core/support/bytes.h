// The core's only view of files: the host says where bytes come from and where they go.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace pb2onnx {

// Random access with 64-bit offsets, so that a model may be larger than the heap.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  virtual uint64_t size() const = 0;
  // Fills all of `out`, which the caller keeps within the size. A host that fails throws a Refusal.
  virtual void read(uint64_t offset, std::span<std::byte> out) const = 0;
};

struct ByteRange {
  std::shared_ptr<const ByteSource> source;
  uint64_t offset = 0;
  uint64_t size = 0;
};

class ByteSink {
 public:
  virtual ~ByteSink() = default;
  virtual void write(std::span<const std::byte> bytes) = 0;
  // Appends bytes of an input unchanged. A host overrides this to keep them out of the heap.
  virtual void copy(const ByteRange& range);

  void write_text(std::string_view text) { write(std::as_bytes(std::span(text))); }
};

std::shared_ptr<const ByteSource> memory_source(std::string bytes);

class MemorySink final : public ByteSink {
 public:
  void write(std::span<const std::byte> bytes) override;
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

struct InputFile {
  std::string path;  // relative, with forward slashes
  std::shared_ptr<const ByteSource> bytes;
};

}  // namespace pb2onnx
