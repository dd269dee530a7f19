#include "read/tflite/constants.h"

#include <algorithm>
#include <cstring>

#include "api/problem.h"
#include "ir/fold/views.h"
#include "ir/tensor/elements.h"
#include "read/limits.h"

namespace pb2onnx::tflite {
namespace {

// Two signed numbers a byte, the first in its low half.
class Nibbles final : public Recipe {
 public:
  explicit Nibbles(Tensor packed) : packed_(std::move(packed)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    if (out.empty()) return;
    std::vector<std::byte> bytes(((offset % 2) + out.size() + 1) / 2);
    packed_.recipe().read(offset / 2, bytes);
    for (size_t i = 0; i < out.size(); ++i) {
      const size_t place = i + (offset % 2);
      const int nibble = (std::to_integer<int>(bytes[place / 2]) >> (4 * (place % 2))) & 15;
      out[i] = static_cast<std::byte>((nibble ^ 8) - 8);
    }
  }

 private:
  Tensor packed_;
};

class RealNumbers final : public Recipe {
 public:
  RealNumbers(Tensor levels, Grid grid)
      : levels_(std::move(levels)),
        grid_(std::move(grid)),
        run_(grid_.scales.size() > 1 ? row_major_strides(levels_.shape()).at(grid_.axis) : 1) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    const uint64_t first = offset / sizeof(float);
    const size_t width = byte_width(levels_.dtype());
    std::vector<double> numbers(out.size() / sizeof(float));
    std::vector<std::byte> bytes(numbers.size() * width);
    if (numbers.empty()) return;
    levels_.recipe().read(first * width, bytes);
    load_elements(levels_.dtype(), bytes.data(), numbers);
    for (size_t i = 0; i < numbers.size() && !grid_.empty(); ++i) {
      const auto channel = static_cast<size_t>((first + i) / run_ % grid_.scales.size());
      numbers[i] = (numbers[i] - static_cast<double>(grid_.zeros[channel])) * grid_.scales[channel];
    }
    store_elements(numbers, DType::f32, out.data());
  }

 private:
  Tensor levels_;
  Grid grid_;
  uint64_t run_;  // of elements with one scale
};

int64_t checked_count(const File& file, const TensorDef& tensor) {
  double count = 1;
  for (const int64_t size : tensor.shape) {
    if (size < 0) file.refuse_damaged(cat("the constant ", tensor.name, " has a negative size"));
    count *= static_cast<double>(std::max<int64_t>(size, 1));
  }
  if (count * static_cast<double>(std::max<size_t>(byte_width(tensor.dtype), 1)) > kMaxConstantBytes) {
    refuse("too-large", cat("The tensor ", tensor.name, " has the shape ", tensor.shape, ", larger than the limit of ",
                            kMaxConstantBytes >> 30, " GiB."));
  }
  return element_count(tensor.shape);
}

[[noreturn]] void refuse_misfit(const File& file, const TensorDef& tensor) {
  file.refuse_damaged(cat("the ", file.buffer(tensor.buffer).size(), " bytes of ", tensor.name, " do not fit ",
                          tensor.dtype, tensor.shape));
}

// A buffer may be padded at its end.
Tensor numbers_in(const File& file, const TensorDef& tensor, const Ints& shape) {
  const Tensor& buffer = file.buffer(tensor.buffer);
  const int64_t count = element_count(shape);
  const int64_t needed = tensor.is_int4 ? (count + 1) / 2 : count * static_cast<int64_t>(byte_width(tensor.dtype));
  if (needed > buffer.size()) refuse_misfit(file, tensor);
  if (tensor.is_int4) return {DType::i8, shape, std::make_shared<Nibbles>(buffer)};
  if (needed == buffer.size()) return buffer.reinterpreted(tensor.dtype, shape);
  if (const ByteRange* range = buffer.recipe().untouched())
    return Tensor::from_range(tensor.dtype, shape, {range->source, range->offset, static_cast<uint64_t>(needed)});
  return Tensor::from_bytes(tensor.dtype, shape, buffer.bytes().substr(0, needed));
}

// Their number, where each starts and the last ends, then the bytes.
Tensor strings_in(File& file, const TensorDef& tensor, int64_t count) {
  const Tensor& buffer = file.buffer(tensor.buffer);
  if (count == 0) return Tensor::from_strings(tensor.shape, {});
  if ((count + 2) * 4 > buffer.size()) refuse_misfit(file, tensor);
  file.hold(buffer.size() + (count * sizeof(std::string)));
  const std::string bytes = buffer.bytes();
  const Ints head = Tensor::from_bytes(DType::i32, {count + 2}, bytes.substr(0, (count + 2) * 4)).to_ints();
  if (head[0] != count || head[1] < 0 || !std::is_sorted(head.begin() + 1, head.end()) || head.back() > buffer.size())
    refuse_misfit(file, tensor);
  Strings strings;
  for (int64_t i = 1; i <= count; ++i) strings.push_back(bytes.substr(head[i], head[i + 1] - head[i]));
  return Tensor::from_strings(tensor.shape, std::move(strings));
}

Ints index_list(File& file, const Member& list) {
  constexpr std::string_view kLayouts[] = {"values:I", "values:H", "values:B"};
  if (list.type < 1 || list.type > std::ssize(kLayouts)) return {};
  return file.fields(list.table, kLayouts[list.type - 1]).get<Ints>("values");
}

// A sparse tensor has the axes of its blocks after its own, which then count blocks. This gives the elements that a
// step along each skips; nothing where they do not fit.
Ints block_strides(const TensorDef& tensor, const Sparsity& sparsity) {
  const size_t rank = tensor.shape.size();
  Ints sorted = sparsity.order;
  std::ranges::sort(sorted);
  if (sorted.size() != rank + sparsity.block_map.size() || sorted.size() != sparsity.axes.size()) return {};
  for (size_t i = 0; i < sorted.size(); ++i) {
    if (sorted[i] != static_cast<int64_t>(i)) return {};
  }
  Ints sizes = tensor.shape;
  Ints strides = row_major_strides(sizes);
  for (const int64_t axis : sparsity.block_map) {
    const auto level = std::ranges::find(sparsity.order, std::ssize(strides)) - sparsity.order.begin();
    const int64_t block = sparsity.axes[level].size;
    if (axis < 0 || axis >= static_cast<int64_t>(rank) || block <= 0 || block > sizes[axis]) return {};
    strides.push_back(int64_t{strides[axis]});
    strides[axis] *= block;
    sizes[axis] /= block;
  }
  return strides;
}

// Where each stored value belongs. An axis holds every place, or for each place of the axes before it a list.
std::vector<uint32_t> sparse_places(File& file, const TensorDef& tensor, const Sparsity& sparsity, int64_t count) {
  const auto require = [&](bool holds) {
    if (!holds) file.refuse_damaged(cat("an index of the sparse tensor ", tensor.name, " is out of range"));
  };
  const Ints strides = block_strides(tensor, sparsity);
  require(!strides.empty() && count > 0);
  std::vector<uint32_t> places{0};
  for (size_t level = 0; level < strides.size(); ++level) {
    const SparseAxis& axis = sparsity.axes[level];
    const Ints segments = index_list(file, axis.segments);
    const Ints indices = index_list(file, axis.indices);
    require(!axis.is_compressed || segments.size() > places.size());
    std::vector<uint32_t> next;
    for (size_t i = 0; i < places.size(); ++i) {
      const int64_t first = axis.is_compressed ? segments[i] : 0;
      const int64_t end = axis.is_compressed ? segments[i + 1] : axis.size;
      require(first >= 0 && first <= end && (!axis.is_compressed || end <= std::ssize(indices)));
      file.hold((end - first) * sizeof(uint32_t));
      for (int64_t j = first; j < end; ++j) {
        const int64_t place = places[i] + ((axis.is_compressed ? indices[j] : j) * strides[sparsity.order[level]]);
        require(place >= places[i] && place < count);
        next.push_back(static_cast<uint32_t>(place));
      }
    }
    places = std::move(next);
  }
  return places;
}

Tensor densified(File& file, const TensorDef& tensor, const Sparsity& sparsity, int64_t count) {
  const size_t width = byte_width(tensor.dtype);
  file.hold(count * width);
  const std::vector<uint32_t> places = sparse_places(file, tensor, sparsity, count);
  const std::string stored = numbers_in(file, tensor, {std::ssize(places)}).bytes();
  std::string dense(static_cast<size_t>(count) * width, '\0');
  for (size_t i = 0; i < places.size(); ++i) std::memcpy(&dense[places[i] * width], &stored[i * width], width);
  return Tensor::from_bytes(tensor.dtype, tensor.shape, std::move(dense));
}

void require_numbers(const TensorDef& tensor) {
  if (byte_width(tensor.dtype) == 0)
    refuse("unsupported-type", cat("reads ", tensor.name, ", a constant of a type that cannot be converted"));
}

}  // namespace

Tensor stored_value(File& file, const TensorDef& tensor) {
  const int64_t count = checked_count(file, tensor);
  if (tensor.dtype == DType::string) return strings_in(file, tensor, count);
  require_numbers(tensor);
  return tensor.sparsity ? densified(file, tensor, *tensor.sparsity, count) : numbers_in(file, tensor, tensor.shape);
}

Tensor blank_value(File& file, const TensorDef& tensor) {
  checked_count(file, tensor);
  if (!is_floating(tensor.dtype) && !is_integer(tensor.dtype))
    file.refuse_damaged(cat("the variable ", tensor.name, " holds no numbers"));
  const Ints zero{tensor.grid.empty() ? 0 : tensor.grid.zeros[0]};
  return Tensor::repeating_last(Tensor::from_ints(tensor.dtype, {1}, zero), tensor.shape);
}

Tensor real_numbers(const Tensor& levels, Grid grid) {
  const Tensor numbers(DType::f32, levels.shape(), std::make_shared<RealNumbers>(levels, std::move(grid)));
  return numbers.byte_size() < kLargeBuffer ? numbers.loaded() : numbers;
}

}  // namespace pb2onnx::tflite
