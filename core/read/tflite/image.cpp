// Reads a flatbuffer without its large buffers. Nothing here is trusted: it only says which bytes need not be read, and
// the library's verifier then judges those that were.
#include <algorithm>
#include <array>
#include <cstring>

#include "read/tflite/file.h"
#include "read/tflite/schema_generated.h"

namespace pb2onnx::tflite {
namespace {

// Up to this size, one read of everything is quicker.
constexpr uint64_t kSmallFile = 1 << 20;

class Peek {
 public:
  explicit Peek(const File& file) : file_(file), source_(*file.input().bytes) {}

  template <typename Number>
  Number number(uint64_t place) {
    if (place > source_.size() - sizeof(Number)) file_.refuse_damaged(kOutOfBounds);
    Page& page = pages_.at(place / kPageBytes % pages_.size());
    if (const uint64_t start = place - (place % kPageBytes); page.bytes.empty() || page.start != start) {
      page.start = start;
      page.bytes.resize(static_cast<size_t>(std::min(kPageBytes + sizeof(uint64_t), source_.size() - start)));
      source_.read(start, page.bytes);
    }
    Number found{};
    std::memcpy(&found, &page.bytes[place % kPageBytes], sizeof found);
    return found;
  }

  uint64_t target(uint64_t offset_place) { return offset_place + number<uint32_t>(offset_place); }

  // 0 where the table lacks it.
  uint64_t field(uint64_t table, uint16_t slot) {
    const uint64_t vtable = table - number<int32_t>(table);
    const uint16_t offset = slot < number<uint16_t>(vtable) ? number<uint16_t>(vtable + slot) : 0;
    return offset == 0 ? 0 : table + offset;
  }

 private:
  static constexpr uint64_t kPageBytes = 4096;
  struct Page {
    uint64_t start = 0;
    std::vector<std::byte> bytes;
  };

  const File& file_;
  const ByteSource& source_;
  std::array<Page, 16> pages_;
};

struct Hole {
  uint64_t start;
  uint64_t end;
};

// Lowers `size` to where the buffers after the flatbuffer begin.
std::vector<Hole> find_large_buffers(File& file, uint64_t& size) {
  Peek peek(file);
  std::vector<Hole> holes;
  const uint64_t field = peek.field(peek.target(0), schema::Model::VT_BUFFERS);
  const uint64_t list = field == 0 ? 0 : peek.target(field);
  for (uint64_t i = field == 0 ? 0 : peek.number<uint32_t>(list); i > 0; --i) {
    file.hold(sizeof(Hole) + sizeof(Tensor));
    const uint64_t buffer = peek.target(list + (i * sizeof(uint32_t)));
    if (const uint64_t data = peek.field(buffer, schema::Buffer::VT_DATA); data != 0) {
      const uint64_t start = peek.target(data) + sizeof(uint32_t);
      const uint64_t length = peek.number<uint32_t>(peek.target(data));
      if (length >= kLargeBuffer) holes.push_back({start, start + length});
    }
    if (const uint64_t offset = peek.field(buffer, schema::Buffer::VT_OFFSET); offset != 0) {
      if (const auto start = peek.number<uint64_t>(offset); start > 1) size = std::min(size, start);
    }
  }
  std::ranges::sort(holes, {}, &Hole::start);
  return holes;
}

}  // namespace

void File::load_image() {
  uint64_t size = std::min<uint64_t>(input_.bytes->size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  std::vector<Hole> holes = size > kSmallFile ? find_large_buffers(*this, size) : std::vector<Hole>{};
  holes.push_back({size, size});
  image_size_ = static_cast<size_t>(size);
  image_ = std::make_unique_for_overwrite<uint8_t[]>(image_size_);
  uint64_t done = 0;
  for (const Hole& hole : holes) {
    if (const uint64_t end = std::min(hole.start, size); end > done) {
      hold(end - done);
      input_.bytes->read(done, std::as_writable_bytes(std::span(image_.get() + done, static_cast<size_t>(end - done))));
    }
    done = std::max(done, hole.end);
  }
}

}  // namespace pb2onnx::tflite
