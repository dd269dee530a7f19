// Few changes of bytes leave valid JSON, so most mutations put one value in the place of another.
#pragma once

#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <string_view>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);  // NOLINT(readability-identifier-naming)

namespace pb2onnx::fuzzing {

// The strings, numbers and words, and the lists of those.
inline std::vector<std::string_view> values_in(std::string_view text) {
  std::vector<std::string_view> values;
  for (size_t start = 0; start < text.size(); ++start) {
    if (start == 0 || std::string_view(":,[").find(text[start - 1]) == std::string_view::npos) continue;
    const size_t end = text[start] == '[' ? text.find_first_of("[]{", start + 1) : text.find_first_of(":,]}{", start);
    if (end == std::string_view::npos || text[end] == '{' || text[end] == '[') continue;
    values.push_back(text.substr(start, end - start + (text[start] == '[' ? 1 : 0)));
  }
  return values;
}

inline size_t mutate_json(uint8_t* data, size_t size, size_t most, unsigned seed) {
  constexpr std::string_view kOdd[] = {"0",   "1",    "-1",   "2",     "-7", "2147483647", "-2147483647", "1e30",
                                       "NaN", "null", "true", "false", "[]", "{}",         "\"\"",        "[[1,2]]"};
  std::minstd_rand random(seed);
  std::string text(reinterpret_cast<const char*>(data), size);
  const auto values = values_in(text);
  if (values.empty() || random() % 10 == 0) return LLVMFuzzerMutate(data, size, most);
  const std::string_view old = values[random() % values.size()];
  const std::string other(random() % 2 == 0 ? kOdd[random() % std::size(kOdd)] : values[random() % values.size()]);
  text.replace(static_cast<size_t>(old.data() - text.data()), old.size(), other);
  if (text.size() > most) return size;
  std::memcpy(data, text.data(), text.size());
  return text.size();
}

}  // namespace pb2onnx::fuzzing
