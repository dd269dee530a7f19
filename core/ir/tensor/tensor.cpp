#include "ir/tensor/tensor.h"

#include <algorithm>
#include <cstring>

#include "api/problem.h"
#include "ir/tensor/elements.h"

namespace pb2onnx {
namespace {

constexpr int64_t kMostLoadedElements = int64_t{1} << 26;
constexpr int64_t kMostRepeatedStrings = int64_t{1} << 22;
constexpr uint64_t kMostRepeatedStringBytes = uint64_t{1} << 28;
constexpr int64_t kMostComparedElements = 1024;

class InMemory final : public Recipe {
 public:
  explicit InMemory(std::string bytes) : bytes_(std::move(bytes)) {}
  void read(uint64_t offset, std::span<std::byte> out) const override {
    std::copy_n(in_memory() + offset, out.size(), out.data());
  }
  const std::byte* in_memory() const override { return reinterpret_cast<const std::byte*>(bytes_.data()); }

 private:
  std::string bytes_;
};

class InSource final : public Recipe {
 public:
  explicit InSource(ByteRange range) : range_(std::move(range)) {}
  void read(uint64_t offset, std::span<std::byte> out) const override {
    range_.source->read(range_.offset + offset, out);
  }
  const ByteRange* untouched() const override { return &range_; }

 private:
  ByteRange range_;
};

class RepeatingLast final : public Recipe {
 public:
  explicit RepeatingLast(Tensor leading) : leading_(std::move(leading)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    const size_t width = byte_width(leading_.dtype());
    const uint64_t last = leading_.byte_size() - width;
    if (offset < last) {
      const auto given = static_cast<size_t>(std::min<uint64_t>(out.size(), last - offset));
      leading_.recipe().read(offset, out.first(given));
      out = out.subspan(given);
    }
    if (out.empty()) return;
    leading_.recipe().read(last, out.first(width));
    for (size_t done = width; done < out.size(); done *= 2) {
      std::memcpy(out.data() + done, out.data(), std::min(done, out.size() - done));
    }
  }
  bool is_filled() const override { return leading_.size() == 1; }

 private:
  Tensor leading_;
};

struct Texts final : Recipe {
  explicit Texts(Strings texts) : strings(std::move(texts)) {}
  void read(uint64_t /*offset*/, std::span<std::byte> /*out*/) const override {}
  Strings strings;
};

void require_count(uint64_t given, uint64_t needed, const Ints& shape) {
  if (given != needed) refuse_invalid(cat("A constant's data does not fit its shape ", shape, "."));
}

[[noreturn]] void refuse_too_large(const Ints& shape) {
  refuse("too-large", cat("A constant of shape ", shape, " is too large to work with in memory."));
}

template <typename Number>
Tensor from_numbers(DType dtype, Ints shape, std::span<const Number> numbers) {
  std::string bytes(numbers.size() * byte_width(dtype), '\0');
  store_elements(numbers, dtype, reinterpret_cast<std::byte*>(bytes.data()));
  return Tensor::from_bytes(dtype, std::move(shape), std::move(bytes));
}

template <typename Numbers>
Numbers to_numbers(const Tensor& tensor) {
  const Tensor whole = tensor.loaded();
  Numbers numbers(static_cast<size_t>(whole.size()));
  load_elements(whole.dtype(), whole.recipe().in_memory(), numbers);
  return numbers;
}

}  // namespace

int64_t element_count(std::span<const int64_t> shape) {
  constexpr int64_t kMost = int64_t{1} << 58;  // so that a size in bytes fits too
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) refuse_invalid(cat("The shape [", join(shape, ","), "] has a negative size."));
    if (size > kMost / count) refuse("too-large", cat("The shape [", join(shape, ","), "] is too large."));
    count *= std::max<int64_t>(size, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

Tensor::Tensor(DType dtype, Ints shape, std::shared_ptr<const Recipe> recipe)
    : dtype_(dtype), shape_(std::move(shape)), size_(element_count(shape_)), recipe_(std::move(recipe)) {}

Tensor Tensor::from_bytes(DType dtype, Ints shape, std::string bytes) {
  const size_t size = bytes.size();
  Tensor tensor(dtype, std::move(shape), std::make_shared<InMemory>(std::move(bytes)));
  require_count(size, tensor.byte_size(), tensor.shape());
  return tensor;
}

Tensor Tensor::from_range(DType dtype, Ints shape, ByteRange range) {
  const uint64_t size = range.size;
  Tensor tensor(dtype, std::move(shape), std::make_shared<InSource>(std::move(range)));
  require_count(size, tensor.byte_size(), tensor.shape());
  return tensor;
}

Tensor Tensor::from_strings(Ints shape, Strings strings) {
  require_count(strings.size(), element_count(shape), shape);
  return {DType::string, std::move(shape), std::make_shared<Texts>(std::move(strings))};
}

Tensor Tensor::from_ints(DType dtype, Ints shape, std::span<const int64_t> numbers) {
  return from_numbers(dtype, std::move(shape), numbers);
}

Tensor Tensor::from_doubles(DType dtype, Ints shape, std::span<const double> numbers) {
  return from_numbers(dtype, std::move(shape), numbers);
}

Tensor Tensor::scalar(DType dtype, double number) { return from_doubles(dtype, {}, std::span(&number, 1)); }

Tensor Tensor::repeating_last(const Tensor& leading, Ints shape) {
  const int64_t count = element_count(shape);
  if (leading.size() == count) return leading.reshaped(std::move(shape));
  if (leading.size() > std::max<int64_t>(count, 1)) require_count(leading.size(), count, shape);
  if (leading.dtype() == DType::string) {
    Strings strings = leading.strings();
    const std::string last = strings.empty() ? "" : strings.back();
    if (count > kMostRepeatedStrings || count * last.size() > kMostRepeatedStringBytes) refuse_too_large(shape);
    strings.resize(static_cast<size_t>(count), last);
    return from_strings(std::move(shape), std::move(strings));
  }
  const Tensor given =
      leading.size() > 0 ? leading : from_bytes(leading.dtype(), {}, std::string(byte_width(leading.dtype()), '\0'));
  return {leading.dtype(), std::move(shape), std::make_shared<RepeatingLast>(given)};
}

Tensor Tensor::reshaped(Ints shape) const {
  require_count(size_, element_count(shape), shape);
  return {dtype_, std::move(shape), recipe_};
}

Tensor Tensor::reinterpreted(DType dtype, Ints shape) const {
  // Other recipes read whole elements of their own width.
  const bool reads_any_bytes = recipe_->untouched() || byte_width(dtype) == byte_width(dtype_);
  Tensor tensor(dtype, std::move(shape), reads_any_bytes ? recipe_ : loaded().recipe_);
  require_count(byte_size(), tensor.byte_size(), tensor.shape());
  return tensor;
}

std::string Tensor::bytes() const {
  if (size_ > kMostLoadedElements) refuse_too_large(shape_);
  std::string bytes(static_cast<size_t>(byte_size()), '\0');
  if (!bytes.empty()) recipe_->read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

Tensor Tensor::loaded() const {
  return recipe_->in_memory() || dtype_ == DType::string ? *this : from_bytes(dtype_, shape_, bytes());
}

Ints Tensor::to_ints() const { return to_numbers<Ints>(*this); }
std::vector<double> Tensor::to_doubles() const { return to_numbers<std::vector<double>>(*this); }

const Strings& Tensor::strings() const {
  const auto* texts = dynamic_cast<const Texts*>(recipe_.get());
  if (!texts) refuse_invalid(cat("Strings are needed where the type is ", dtype_, "."));
  return texts->strings;
}

std::optional<double> Tensor::uniform_value() const {
  const size_t width = byte_width(dtype_);
  if (size_ == 0 || width == 0 || is_complex(dtype_)) return std::nullopt;
  const int64_t count = recipe_->is_filled() ? 1 : size_;
  SmallVector<uint64_t, 4> room;  // no element is wider
  SmallVector<double, 4> numbers;
  std::optional<double> first;
  for (int64_t done = 0, piece = 4; done < count; done += piece, piece = std::min<int64_t>(piece * 16, 1 << 18)) {
    numbers.resize(static_cast<size_t>(std::min(piece, count - done)));
    room.resize(numbers.size());
    const auto bytes = std::as_writable_bytes(std::span(room)).first(numbers.size() * width);
    recipe_->read(static_cast<uint64_t>(done) * width, bytes);
    load_elements(dtype_, bytes.data(), numbers);
    const double expected = first.value_or(numbers[0]);
    if (!std::ranges::all_of(numbers, [&](double number) { return number == expected; })) return std::nullopt;
    first = expected;
  }
  return first;
}

bool Tensor::operator==(const Tensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (recipe_ == other.recipe_) return true;
  if (dtype_ == DType::string) return strings() == other.strings();
  return size_ <= kMostComparedElements && bytes() == other.bytes();
}

}  // namespace pb2onnx
