#include "support/hash_index.h"

#include <bit>
#include <cstring>
#include <utility>

namespace pb2onnx {

uint32_t hash_of(std::string_view bytes, uint32_t seed) {
  const auto mixed = [](uint64_t state, uint64_t word) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const uint64_t product = (state ^ word) * kGoldenRatio;
    return product ^ (product >> 32);
  };
  uint64_t state = mixed(seed, uint64_t{bytes.size()} << 32);
  uint64_t word = 0;
  for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    state = mixed(state, word);
  }
  word = 0;
  for (const char byte : bytes) word = (word << 8) | static_cast<unsigned char>(byte);
  return static_cast<uint32_t>(mixed(mixed(state, word), 0));
}

HashIndex::HashIndex(size_t expected_items)
    : slots_(std::bit_ceil((2 * expected_items) + 2)), mask_(slots_.size() - 1) {}

void HashIndex::add(uint32_t hash, size_t item) {
  if (2 * ++size_ > slots_.size()) {
    const std::vector<Slot> full = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    mask_ = slots_.size() - 1;
    for (const Slot slot : full) {
      if (slot.item != kVacant) place(slot);
    }
  }
  place({hash, static_cast<uint32_t>(item)});
}

void HashIndex::place(Slot slot) {
  size_t at = slot.hash & mask_;
  while (slots_[at].item != kVacant) at = (at + 1) & mask_;
  slots_[at] = slot;
}

}  // namespace pb2onnx
