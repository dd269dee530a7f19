#include "read/tf/checkpoint/crc32c.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace pb2onnx::tf {
namespace {

constexpr uint32_t kPolynomial = 0x82f63b78;

// Table k holds the remainder of a byte that k zero bytes follow.
struct Tables {
  uint32_t of[16][256];

  Tables() : of() {
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t remainder = byte;
      for (auto& table : of) {
        for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ ((remainder & 1) * kPolynomial);
        table[byte] = remainder;
      }
    }
  }
};

uint32_t sliced(uint32_t remainder, std::string_view bytes) {
  static const Tables tables;
  const auto& t = tables.of;
  const auto* p = reinterpret_cast<const uint8_t*>(bytes.data());
  size_t left = bytes.size();
  for (; left >= 16; left -= 16, p += 16) {
    uint32_t head = 0;
    std::memcpy(&head, p, sizeof head);
    head ^= remainder;
    remainder = t[11][p[4]] ^ t[10][p[5]] ^ t[9][p[6]] ^ t[8][p[7]] ^ t[7][p[8]] ^ t[6][p[9]] ^ t[5][p[10]] ^
                t[4][p[11]] ^ t[3][p[12]] ^ t[2][p[13]] ^ t[1][p[14]] ^ t[0][p[15]] ^
                (t[15][head & 0xff] ^ t[14][(head >> 8) & 0xff]) ^ (t[13][(head >> 16) & 0xff] ^ t[12][head >> 24]);
  }
  for (; left > 0; --left) remainder = (remainder >> 8) ^ t[0][(remainder ^ *p++) & 0xff];
  return remainder;
}

// x^209 + x^144 + x^54 + x^39 + x^14 + 1 is a multiple of the polynomial, and so is its 128th power. So a block of 128
// bits can be cleared by adding it to five later ones, which takes no table and is one SIMD instruction each.
using Block = uint64_t __attribute__((vector_size(16)));
constexpr size_t kReach = 209;
constexpr size_t kBatch = 1024;

// Adds to each of `count` blocks the cleared ones that reach it. `cleared` points past the last 209 of those.
void gather(const char* bytes, const Block* cleared, Block* sums, size_t count) {
  const Block* far = cleared - kReach;
  for (size_t i = 0; i < count; ++i, ++far) {
    Block block;
    std::memcpy(&block, bytes + (i * sizeof block), sizeof block);
    sums[i] = block ^ far[0] ^ far[14] ^ far[39] ^ far[54] ^ far[144];
  }
}

// `bytes` is a whole number of blocks, and many more than 209.
uint32_t folded(uint32_t remainder, std::string_view bytes) {
  std::vector<Block> window(kReach + kBatch);
  Block* const fresh = &window[kReach];
  std::memcpy(fresh - 1, bytes.data(), sizeof(Block));
  window[kReach - 1] ^= Block{remainder, 0};
  const char* next = bytes.data() + sizeof(Block);
  for (size_t left = (bytes.size() / sizeof(Block)) - 1 - kReach; left > 0;) {
    const size_t count = std::min(left, kBatch);
    gather(next, fresh, fresh, count);
    std::memmove(window.data(), &window[count], kReach * sizeof(Block));
    next += count * sizeof(Block);
    left -= count;
  }
  // The last blocks are not cleared, so they add nothing to each other.
  std::fill_n(fresh, kReach, Block{});
  gather(next, fresh, fresh + kReach, kReach);
  return sliced(0, {reinterpret_cast<const char*>(fresh + kReach), kReach * sizeof(Block)});
}

}  // namespace

uint32_t extend_crc32c(uint32_t crc, std::string_view bytes) {
  const size_t bulk = bytes.size() < kBatch * sizeof(Block) ? 0 : bytes.size() - (bytes.size() % sizeof(Block));
  return ~sliced(bulk == 0 ? ~crc : folded(~crc, bytes.substr(0, bulk)), bytes.substr(bulk));
}

}  // namespace pb2onnx::tf
