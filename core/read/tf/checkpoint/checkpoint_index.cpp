#include "read/tf/checkpoint/checkpoint_index.h"

#include <utility>
#include <vector>

#include "api/problem.h"
#include "read/limits.h"
#include "read/tf/checkpoint/crc32c.h"
#include "read/tf/wire/wire.h"
#include "support/strings.h"

namespace pb2onnx::tf {
namespace {

constexpr uint64_t kMagic = 0xdb4775248b80fb57;
constexpr uint64_t kFooterBytes = 48;
constexpr char kPlain = 0;
constexpr char kSnappy = 1;
// Charged for each entry, so that the limit bounds the heap.
constexpr uint64_t kEntryOverhead = 128;

class TableReader {
 public:
  explicit TableReader(const ByteSource& source) : file_(source) {}

  IndexEntries run() {
    file_.seek(file_.size() - kFooterBytes);
    file_.varint();  // the handle of the meta index, which checkpoints leave empty
    file_.varint();
    IndexEntries entries;
    for (const auto& [last_key, handle] : entries_of(block_at(file_))) {
      Cursor cursor(handle);
      for (auto& entry : entries_of(block_at(cursor))) entries.insert(entries.end(), std::move(entry));
    }
    return entries;
  }

 private:
  void charge(uint64_t bytes) {
    held_ += bytes;
    if (held_ > kMaxHeldBytes)
      refuse("too-large", cat("The checkpoint's index is larger than the limit of ", kMaxHeldBytes >> 20, " MiB."));
  }

  std::string block_at(Cursor& handle) {
    const uint64_t offset = handle.varint();
    const uint64_t size = handle.varint();
    if (offset > file_.size() || size >= file_.size() - offset) throw Malformed();
    charge(size);
    file_.seek(offset);
    std::string block = file_.text(size + 1);
    if (masked_crc(extend_crc32c(0, block)) != file_.little_endian(4)) throw Malformed();
    const char compression = block.back();
    block.pop_back();
    if (compression != kPlain && compression != kSnappy) throw Malformed();
    return compression == kSnappy ? unpacked(block) : block;
  }

  // Snappy's format: the length, then runs that are spelt out or repeat earlier bytes.
  std::string unpacked(std::string_view packed) {
    Cursor cursor(packed);
    const uint64_t size = cursor.varint();
    charge(std::min(size, kMaxHeldBytes + 1));
    std::string out;
    while (!cursor.at_end() && out.size() < size) {
      const uint64_t tag = cursor.byte();
      const uint64_t kind = tag & 3;
      const uint64_t rest = tag >> 2;
      if (kind == 0) {
        cursor.append_to(out, 1 + (rest < 60 ? rest : cursor.little_endian(static_cast<int>(rest) - 59)));
        continue;
      }
      const uint64_t distance =
          kind == 1 ? ((rest >> 3) << 8) | cursor.byte() : cursor.little_endian(kind == 2 ? 2 : 4);
      if (distance == 0 || distance > out.size()) throw Malformed();
      for (uint64_t count = kind == 1 ? (rest & 7) + 4 : rest + 1; count > 0; --count)
        out += out[out.size() - distance];
    }
    if (out.size() != size) throw Malformed();
    return out;
  }

  // Each key gives how much it shares with the one before. The restart points at the end serve only to seek.
  std::vector<std::pair<std::string, std::string>> entries_of(std::string_view block) {
    if (block.size() < 4) throw Malformed();
    const uint64_t tail = 4 * (Cursor(block.substr(block.size() - 4)).little_endian(4) + 1);
    if (tail > block.size()) throw Malformed();
    std::vector<std::pair<std::string, std::string>> entries;
    std::string key;
    for (Cursor cursor(block.substr(0, block.size() - static_cast<size_t>(tail))); !cursor.at_end();) {
      const uint64_t shared = cursor.varint();
      const uint64_t fresh = cursor.varint();
      const uint64_t value_size = cursor.varint();
      if (shared > key.size()) throw Malformed();
      charge(shared + kEntryOverhead);
      key.resize(static_cast<size_t>(shared));
      cursor.append_to(key, fresh);
      entries.emplace_back(key, cursor.text(value_size));
    }
    return entries;
  }

  Cursor file_;
  uint64_t held_ = 0;
};

}  // namespace

bool is_checkpoint_index(const ByteSource& source) {
  if (source.size() < kFooterBytes) return false;
  Cursor cursor(source);
  cursor.seek(source.size() - sizeof kMagic);
  return cursor.little_endian(sizeof kMagic) == kMagic;
}

IndexEntries read_checkpoint_index(const ByteSource& source) {
  if (!is_checkpoint_index(source)) throw Malformed(true);
  return TableReader(source).run();
}

}  // namespace pb2onnx::tf
