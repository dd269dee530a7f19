#include "support/strings.h"

#include <array>
#include <cstdio>

namespace pb2onnx {

void append_text(std::string& out, double number) {
  std::array<char, 32> text{};
  const int length = std::snprintf(text.data(), text.size(), "%.6g", number);
  out.append(text.data(), static_cast<size_t>(length));
}

void append_text(std::string& out, const Ints& numbers) { out += cat("[", join(numbers, ","), "]"); }

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string out;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) out += separator;
    out += parts[i];
  }
  return out;
}

std::string join(std::span<const int64_t> numbers, std::string_view separator) {
  Strings parts;
  for (const int64_t number : numbers) parts.push_back(std::to_string(number));
  return join(parts, separator);
}

std::string in_words(std::span<const std::string> parts) {
  if (parts.size() < 2) return join(parts, "");
  return cat(join(parts.first(parts.size() - 1), ", "), " and ", parts.back());
}

}  // namespace pb2onnx
