#include "tf/crc32c.h"

#include <array>
#include <cstring>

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

}  // namespace

uint32_t extend_crc32c(uint32_t crc, std::string_view bytes) { return ~sliced(~crc, bytes); }

}  // namespace pb2onnx::tf
