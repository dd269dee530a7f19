// Building messages.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/small_vector.h"

namespace pb2onnx {

using Ints = SmallVector<int64_t, 4>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

inline void append_text(std::string& out, std::string_view text) { out += text; }
void append_text(std::string& out, double number);
void append_text(std::string& out, const Ints& numbers);  // [1,2,3]
template <std::integral Integer>
void append_text(std::string& out, Integer number) {
  out += std::to_string(number);
}

// Joins text, numbers, and whatever else has an `append_text`.
template <typename... Parts>
std::string cat(const Parts&... parts) {
  std::string out;
  (append_text(out, parts), ...);
  return out;
}

std::string join(std::span<const std::string> parts, std::string_view separator);
std::string join(std::span<const int64_t> numbers, std::string_view separator);

// "a", "a and b", "a, b and c".
std::string in_words(std::span<const std::string> parts);

}  // namespace pb2onnx
