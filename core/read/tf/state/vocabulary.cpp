#include "read/tf/state/vocabulary.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <unordered_map>

#include "api/problem.h"
#include "read/limits.h"
#include "read/recognise.h"
#include "read/tf/wire/wire.h"

namespace pb2onnx::tf {
namespace {

constexpr std::string_view kGiveSaved = "Give the file that was saved with the model.";
constexpr int64_t kLineNumber = -1;
constexpr int64_t kWholeLine = -2;

std::optional<std::string_view> field_of(std::string_view line, char delimiter, int64_t index) {
  if (index < 0) return index == kWholeLine ? std::optional(line) : std::nullopt;
  for (; index > 0; --index) {
    const size_t end = line.find(delimiter);
    if (end == std::string_view::npos) return std::nullopt;
    line.remove_prefix(end + 1);
  }
  return line.substr(0, line.find(delimiter));
}

class Column {
 public:
  Column(DType dtype, int64_t index) : dtype_(dtype), index_(index) {}

  bool add(std::string_view line, char delimiter, int64_t number) {
    if (index_ == kLineNumber) {
      integers_.push_back(number);
      return is_integer(dtype_);
    }
    const auto field = field_of(line, delimiter, index_);
    if (!field) return false;
    if (dtype_ == DType::string) {
      strings_.emplace_back(*field);
      return true;
    }
    std::string word(*field);
    word.erase(word.find_last_not_of(" \t") + 1);
    word.erase(0, word.find_first_not_of(" \t"));
    const char* end = word.data() + word.size();
    if (is_integer(dtype_)) {
      const auto [stop, error] = std::from_chars(word.data(), end, integers_.emplace_back());
      return error == std::errc() && stop == end;
    }
    char* stop = nullptr;
    reals_.push_back(std::strtod(word.c_str(), &stop));
    return is_floating(dtype_) && !word.empty() && stop == end;
  }

  Tensor take(int64_t count) {
    if (dtype_ == DType::string) return Tensor::from_strings({count}, std::move(strings_));
    return is_integer(dtype_) ? Tensor::from_ints(dtype_, {count}, integers_)
                              : Tensor::from_doubles(dtype_, {count}, reals_);
  }

 private:
  DType dtype_;
  int64_t index_;
  Strings strings_;
  Ints integers_;
  std::vector<double> reals_;
};

// Each element of a tensor as its bytes.
class Elements {
 public:
  explicit Elements(const Tensor& tensor)
      : tensor_(tensor), width_(byte_width(tensor.dtype())), bytes_(width_ == 0 ? "" : tensor.bytes()) {}

  std::string_view operator[](size_t index) const {
    return width_ == 0 ? tensor_.strings()[index] : std::string_view(bytes_).substr(index * width_, width_);
  }

 private:
  const Tensor& tensor_;
  size_t width_;
  std::string bytes_;
};

// TensorFlow drops every carriage return, wherever it stands.
std::string read_line(Cursor& cursor) {
  std::string line;
  while (!cursor.at_end()) {
    const auto c = static_cast<char>(cursor.byte());
    if (c == '\n') break;
    if (c != '\r') line += c;
  }
  return line;
}

}  // namespace

std::pair<Tensor, Tensor> read_vocabulary(const InputFile& file, const Attributes& attributes, DType key_type,
                                          DType value_type) {
  const auto& delimiter = attributes.get<std::string>("delimiter");
  const int64_t wanted = attributes.get<int64_t>("vocab_size");
  const auto offset = static_cast<uint64_t>(attributes.get<int64_t>("offset"));
  if (delimiter.size() != 1) refuse_invalid(cat("The delimiter for ", file.path, " is not one character."));
  Column keys(key_type, attributes.get<int64_t>("key_index"));
  Column values(value_type, attributes.get<int64_t>("value_index"));
  refuse_if_pointer(file);
  int64_t count = 0;
  for (Cursor cursor(*file.bytes); !cursor.at_end() && count != wanted; ++count) {
    if (count == kMaxStrings || cursor.size() > kMaxHeldBytes) {
      refuse("too-large",
             cat(file.path, " is larger than the limit of ", kMaxStrings, " lines or ", kMaxHeldBytes >> 20, " MiB."));
    }
    const std::string line = read_line(cursor);
    const auto number = static_cast<int64_t>(offset + count);
    if (line.empty() || !keys.add(line, delimiter[0], number) || !values.add(line, delimiter[0], number)) {
      refuse("invalid-asset",
             cat(file.path, ", line ", count + 1, ": expected a key of type ", key_type, " and a value of type ",
                 value_type, "."),
             std::string(kGiveSaved));
    }
  }
  if (count < wanted)
    refuse("invalid-asset",
           cat(file.path, " is cut short: it has ", count, " lines, and its table needs ", wanted, "."));
  if (count == 0) {
    refuse("invalid-asset", cat(file.path, " is empty, and TensorFlow refuses a vocabulary with no words."),
           std::string(kGiveSaved));
  }
  std::pair table{keys.take(count), values.take(count)};
  if (const auto twice = find_conflict(table.first, table.second)) {
    refuse("invalid-asset",
           cat(file.path, " has \"", twice->key, "\" twice, in lines ", twice->first + 1, " and ", twice->second + 1,
               ", which TensorFlow refuses."),
           std::string(kGiveSaved));
  }
  return table;
}

std::optional<Conflict> find_conflict(const Tensor& keys, const Tensor& values) {
  if (keys.size() != values.size() || keys.size() == 0) return std::nullopt;
  const Elements all_keys(keys);
  const Elements all_values(values);
  std::unordered_map<std::string_view, size_t> places;
  for (size_t i = 0; std::cmp_less(i, keys.size()); ++i) {
    const size_t first = places.try_emplace(all_keys[i], i).first->second;
    if (all_values[first] == all_values[i]) continue;
    return Conflict{keys.dtype() == DType::string ? keys.strings()[i] : cat(keys.to_doubles()[i]), first, i};
  }
  return std::nullopt;
}

}  // namespace pb2onnx::tf
