#include "read/given_value.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "api/problem.h"
#include "read/limits.h"

namespace pb2onnx {
namespace {

// Nested lists of words, flattened.
class Nest {
 public:
  explicit Nest(std::string_view text) : rest_(text) {}

  bool parse() { return parse_item(0) && !take_space(); }

  Ints shape;
  Strings words;

 private:
  // False at the end of the text.
  bool take_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return !rest_.empty();
  }

  bool take(char wanted) {
    if (!take_space() || rest_.front() != wanted) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool parse_word() {
    std::string& word = words.emplace_back();
    if (!take('"')) {
      word = rest_.substr(0, rest_.find_first_of(",[] \t\r\n"));
      rest_.remove_prefix(word.size());
      return !word.empty();
    }
    for (; !rest_.empty() && rest_.front() != '"'; rest_.remove_prefix(1)) {
      if (rest_.starts_with("\\\"") || rest_.starts_with("\\\\")) {
        rest_.remove_prefix(1);
      } else if (rest_.front() == '\\') {
        return false;
      }
      word += rest_.front();
    }
    return take('"');
  }

  bool parse_item(size_t depth) {
    if (!take('[')) return depth == shape.size() && parse_word();
    if (depth >= kMaxNesting || (depth == shape.size() && !words.empty())) return false;
    if (depth == shape.size()) shape.push_back(-1);
    int64_t count = 0;
    for (; !take(']'); ++count) {
      if ((count > 0 && !take(',')) || !parse_item(depth + 1)) return false;
    }
    if (shape[depth] < 0) shape[depth] = count;
    return shape[depth] == count;
  }

  std::string_view rest_;
};

std::optional<double> real_of(const std::string& word) {
  if (word == "true" || word == "True") return 1;
  if (word == "false" || word == "False") return 0;
  char* stop = nullptr;
  const double value = std::strtod(word.c_str(), &stop);
  return word.empty() || *stop != '\0' ? std::nullopt : std::optional(value);
}

std::optional<int64_t> integer_of(const std::string& word, DType dtype) {
  const auto real = real_of(word);
  const bool is_flag = dtype == DType::boolean;
  if (!real || *real != std::floor(*real) || *real < (is_flag ? 0 : lowest_value(dtype)) ||
      *real > (is_flag ? 1 : highest_value(dtype)))
    return std::nullopt;
  if (std::abs(*real) < 0x1p53) return static_cast<int64_t>(*real);
  int64_t exact = 0;
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), exact);
  return error == std::errc() && stop == word.data() + word.size() ? std::optional(exact) : std::nullopt;
}

std::optional<Tensor> tensor_of(std::string_view text, DType dtype) {
  Nest nest(text);
  const bool is_parsed = nest.parse();
  if (dtype == DType::string) {
    return is_parsed && !nest.shape.empty() ? Tensor::from_strings(nest.shape, nest.words)
                                            : Tensor::from_strings({}, {std::string(text)});
  }
  if (!is_parsed || is_complex(dtype) || byte_width(dtype) == 0) return std::nullopt;
  Ints integers;
  std::vector<double> reals;
  for (const std::string& word : nest.words) {
    if (const auto real = is_floating(dtype) ? real_of(word) : std::nullopt) {
      reals.push_back(*real);
    } else if (const auto integer = integer_of(word, dtype)) {
      integers.push_back(*integer);
    } else {
      return std::nullopt;
    }
  }
  return is_floating(dtype) ? Tensor::from_doubles(dtype, nest.shape, reals)
                            : Tensor::from_ints(dtype, nest.shape, integers);
}

}  // namespace

Tensor parse_given_value(const std::string& input, std::string_view text, DType dtype, const DeclaredShape& declared) {
  const std::optional<Tensor> value = tensor_of(text, dtype);
  if (!value) {
    refuse("invalid-value", cat("The value \"", text, "\" does not suit ", input, ", which is ", dtype, "."),
           "Give a number, true or false, or lists such as [[1,2],[3,4]].");
  }
  if (!declared.sizes) return *value;
  const Ints& sizes = *declared.sizes;
  if (std::ranges::equal(sizes, value->shape(), [](int64_t size, int64_t given) { return size < 0 || size == given; }))
    return *value;
  if (value->rank() == 0 && dtype != DType::string && std::ranges::count(sizes, -1) == 0) {
    return Tensor::repeating_last(value->reshaped({1}), sizes);
  }
  refuse("invalid-value",
         cat("The value for ", input, " has the shape ", value->shape(), ", but the input has ", sizes, "."),
         "Give nested lists of that shape.");
}

}  // namespace pb2onnx
