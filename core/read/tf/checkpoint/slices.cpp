#include "read/tf/checkpoint/slices.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

namespace pb2onnx::tf {
namespace {

// Takes a number, and the one character after it.
std::optional<int64_t> take_number(std::string_view& text) {
  int64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(std::min(static_cast<size_t>(stop - text.data()) + 1, text.size()));
  return number;
}

// Big-endian, with as many leading ones as it has bytes, so that keys sort as their numbers do.
void append_ordered(std::string& key, int64_t number) {
  const int length = (static_cast<int>(std::bit_width(static_cast<uint64_t>(number < 0 ? ~number : number))) / 7) + 1;
  const size_t first = key.size();
  for (int i = length - 1; i >= 0; --i) key += static_cast<char>(number >> std::min(8 * i, 63));
  for (int bit = 0; bit < length; ++bit)
    key[first + (bit / 8)] = static_cast<char>(key[first + (bit / 8)] ^ (0x80 >> (bit % 8)));
}

class Assembled final : public Recipe {
 public:
  Assembled(Box box, std::vector<Part> parts)
      : box_(std::move(box)), parts_(std::move(parts)), width_(byte_width(parts_.front().tensor.dtype())) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    std::ranges::fill(out, std::byte{0});
    for (size_t done = 0; done < out.size(); done += kPieceBytes) {
      for (const Part& part : parts_)
        copy(part, static_cast<int64_t>((offset + done) / width_),
             out.subspan(done, std::min(kPieceBytes, out.size() - done)));
    }
  }

  int cost() const override { return 2; }

 private:
  static constexpr size_t kPieceBytes = size_t{1} << 20;

  struct Run {
    int64_t from;  // in the part
    int64_t to;    // in the output
    int64_t count;
  };

  // Where a row of the box starts in the part, if it lies in one of the part's rows.
  std::optional<int64_t> row_in(const Box& part, int64_t row) const {
    int64_t position = box_.start.back() - part.start.back();
    int64_t stride = part.size.back();
    for (size_t axis = box_.size.size() - 1; axis-- > 0; row /= box_.size[axis]) {
      const int64_t index = (row % box_.size[axis]) + box_.start[axis] - part.start[axis];
      if (index < 0 || index >= part.size[axis]) return std::nullopt;
      position += index * stride;
      stride *= part.size[axis];
    }
    return position;
  }

  // Rows may be short, so those that lie close together are read at once.
  void copy(const Part& part, int64_t first, std::span<std::byte> out) const {
    const int64_t end = first + static_cast<int64_t>(out.size() / width_);
    const int64_t length = box_.size.back();
    const int64_t left = std::max<int64_t>(part.box.start.back() - box_.start.back(), 0);
    const int64_t right = std::min(part.box.start.back() + part.box.size.back() - box_.start.back(), length);
    std::vector<Run> runs;
    for (int64_t row = first / length; row * length < end; ++row) {
      const int64_t from = std::max(left, first - (row * length));
      const int64_t to = std::min(right, end - (row * length));
      const auto start = from < to ? row_in(part.box, row) : std::nullopt;
      if (!start) continue;
      if (!runs.empty() && (*start + from - runs.front().from) * width_ > kPieceBytes) flush(part, runs, out);
      runs.push_back({*start + from, (row * length) + from - first, to - from});
    }
    if (!runs.empty()) flush(part, runs, out);
  }

  void flush(const Part& part, std::vector<Run>& runs, std::span<std::byte> out) const {
    const int64_t base = runs.front().from;
    std::vector<std::byte> bytes((runs.back().from + runs.back().count - base) * width_);
    part.tensor.recipe().read(base * width_, bytes);
    for (const Run& run : runs)
      std::memcpy(&out[run.to * width_], &bytes[(run.from - base) * width_], run.count * width_);
    runs.clear();
  }

  Box box_;
  std::vector<Part> parts_;
  uint64_t width_;
};

}  // namespace

int64_t Box::overlap_with(const Box& other) const {
  int64_t count = 1;
  for (size_t i = 0; i < size.size(); ++i) {
    count *= std::max<int64_t>(
        std::min(start[i] + size[i], other.start[i] + other.size[i]) - std::max(start[i], other.start[i]), 0);
  }
  return count;
}

bool Box::lies_within(const Ints& shape) const {
  if (size.size() != shape.size()) return false;
  for (size_t i = 0; i < size.size(); ++i) {
    if (start[i] < 0 || size[i] < 0 || size[i] > shape[i] - start[i]) return false;
  }
  return true;
}

std::optional<Box> parse_slice(std::string_view text, const Ints& shape) {
  Box box{Ints(shape.size()), shape};
  if (text.empty()) return box;
  for (const int64_t size : shape) {
    if (take_number(text) != size) return std::nullopt;
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (text.starts_with('-')) {
      text.remove_prefix(std::min<size_t>(2, text.size()));
      continue;
    }
    box.start[axis] = take_number(text).value_or(-1);
    box.size[axis] = take_number(text).value_or(-1);
  }
  return text.empty() && box.lies_within(shape) ? std::optional(box) : std::nullopt;
}

std::string slice_key(std::string_view name, const Box& box) {
  std::string key(1, '\0');
  for (const char c : name) {
    key += c;
    if (c == '\0' || c == '\xff') key += static_cast<char>(~c);
  }
  key += {'\0', '\1'};
  key += box.size.empty() ? std::string(1, '\0') : std::string{'\1', static_cast<char>(box.size.size())};
  for (size_t axis = 0; axis < box.size.size(); ++axis) {
    append_ordered(key, box.start[axis]);
    append_ordered(key, box.size[axis]);
  }
  return key;
}

Tensor assemble(const Box& wanted, std::vector<Part> parts) {
  if (parts.front().box == wanted) return parts.front().tensor;
  const DType dtype = parts.front().tensor.dtype();
  return {dtype, wanted.size, std::make_shared<Assembled>(wanted, std::move(parts))};
}

}  // namespace pb2onnx::tf
