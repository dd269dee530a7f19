// Finds items by their hash, where the items lie in a list elsewhere. Unlike std::unordered_map it allocates nothing
// for an item and copies no key, which counts where there is an item for each node.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace pb2onnx {

uint32_t hash_of(std::string_view bytes, uint32_t seed = 0);

template <typename Number>
uint32_t hash_of_numbers(std::span<const Number> numbers) {
  return hash_of({reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
}

// For tables of ops, which are small and are asked once for each node.
struct OpHash {
  using is_transparent = void;
  size_t operator()(std::string_view op) const {
    const auto letter = [&](size_t index) { return static_cast<size_t>(static_cast<unsigned char>(op[index])); };
    return op.empty() ? 0
                      : op.size() + (31 * letter(0)) + (967 * letter(op.size() / 2)) + (29'989 * letter(op.size() - 1));
  }
};

class HashIndex {
 public:
  explicit HashIndex(size_t expected_items = 0);

  // An item with this hash for which `is_wanted` holds.
  template <typename IsWanted>
  std::optional<uint32_t> find(uint32_t hash, IsWanted is_wanted) const {
    for (size_t at = hash & mask_; slots_[at].item != kVacant; at = (at + 1) & mask_) {
      if (slots_[at].hash == hash && is_wanted(slots_[at].item)) return slots_[at].item;
    }
    return std::nullopt;
  }
  void add(uint32_t hash, size_t item);

 private:
  static constexpr uint32_t kVacant = UINT32_MAX;
  struct Slot {
    uint32_t hash = 0;
    uint32_t item = kVacant;
  };

  void place(Slot slot);

  std::vector<Slot> slots_;  // open addressing, at most half full
  size_t mask_;
  size_t size_ = 0;
};

}  // namespace pb2onnx
