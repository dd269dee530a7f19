// What tells recipes apart, and the reading of joined tensors.
#include "ir/fold/recipes.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "support/hash_index.h"

namespace pb2onnx {
namespace {

constexpr uint64_t kMostHashedBytes = 256;

std::string only_element(const Tensor& filled) {
  std::string element(byte_width(filled.dtype()), '\0');
  filled.recipe().read(0, std::as_writable_bytes(std::span(element)));
  return element;
}

int64_t rows_before(const Tensor& part, int64_t axis) { return element_count(std::span(part.shape()).first(axis)); }

}  // namespace

uint32_t hash_of_recipe(const Tensor& tensor) {
  const Recipe& recipe = tensor.recipe();
  if (const ByteRange* range = recipe.untouched()) {
    return hash_of_numbers<uint64_t>(std::array{range->offset, range->size});
  }
  if (const auto* derived = recipe_if<Derived>(tensor)) return derived->hash();
  if (recipe.is_filled()) return hash_of(only_element(tensor));
  if (const std::byte* memory = recipe.in_memory()) {
    const auto count = static_cast<size_t>(std::min(tensor.byte_size(), kMostHashedBytes));
    return hash_of({reinterpret_cast<const char*>(memory) + ((tensor.byte_size() - count) / 2), count});
  }
  return hash_of_numbers<uintptr_t>(std::array{reinterpret_cast<uintptr_t>(&recipe)});
}

bool have_same_recipe(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.size() != b.size()) return false;
  const Recipe& left = a.recipe();
  const Recipe& right = b.recipe();
  if (&left == &right) return true;
  if (left.untouched() && right.untouched()) {
    return left.untouched()->source == right.untouched()->source &&
           left.untouched()->offset == right.untouched()->offset;
  }
  if (left.in_memory() && right.in_memory()) {
    return std::memcmp(left.in_memory(), right.in_memory(), static_cast<size_t>(a.byte_size())) == 0;
  }
  if (left.is_filled() && right.is_filled()) return only_element(a) == only_element(b);
  const auto* one = recipe_if<Derived>(a);
  const auto* other = recipe_if<Derived>(b);
  return one && other && one->is_same_as(*other);
}

Derived::Derived(DType dtype, Tensors sources, std::string step)
    : dtype_(dtype), sources_(std::move(sources)), step_(std::move(step)), hash_(hash_of(step_)) {
  for (const Tensor& source : sources_) {
    hash_ = hash_of_numbers<uint32_t>(std::array{hash_, hash_of_recipe(source)});
    const auto* derived = dynamic_cast<const Derived*>(&source.recipe());
    is_scattered_ |= derived && derived->is_scattered_;
    is_widened_ |= derived && derived->is_widened_;
  }
}

bool Derived::is_same_as(const Derived& other) const {
  return hash_ == other.hash_ && step_ == other.step_ && std::ranges::equal(sources_, other.sources_, have_same_recipe);
}

Concatenated::Concatenated(const Tensors& parts, int64_t axis)
    : Derived(parts[0].dtype(), parts, cat("rows ", rows_before(parts[0], axis))),
      axis_(axis),
      rows_(rows_before(parts[0], axis)) {
  for (const Tensor& part : parts) {
    starts_.push_back(starts_.back() + (part.size() / rows_));
    cost_ = std::max(cost_, part.recipe().cost() + 2);
  }
}

void Concatenated::read(uint64_t offset, std::span<std::byte> out) const {
  const uint64_t row_bytes = starts_.back() * byte_width(dtype());
  uint64_t column = 0;
  for (const Tensor& part : sources()) {
    const uint64_t width = part.byte_size() / rows_;
    const auto bytes_before = [&](uint64_t at) {
      return (at / row_bytes * width) + std::clamp(at % row_bytes, column, column + width) - column;
    };
    const auto place_of = [&](uint64_t at) {
      return out.data() + ((at / width * row_bytes) + column + (at % width) - offset);
    };
    const uint64_t begin = bytes_before(offset);
    const uint64_t end = bytes_before(offset + out.size());
    if (begin < end && begin / width == (end - 1) / width) {
      part.recipe().read(begin, {place_of(begin), static_cast<size_t>(end - begin)});
    } else if (begin < end) {
      const auto bytes = std::make_unique_for_overwrite<std::byte[]>(static_cast<size_t>(end - begin));
      part.recipe().read(begin, {bytes.get(), static_cast<size_t>(end - begin)});
      for (uint64_t at = begin, run = 0; at < end; at += run) {
        run = std::min(end - at, width - (at % width));
        std::copy_n(bytes.get() + (at - begin), run, place_of(at));
      }
    }
    column += width;
  }
}

}  // namespace pb2onnx
