// Reading the result of an elementwise op.
#include <algorithm>
#include <cstring>

#include "ir/fold/recipes.h"
#include "ir/tensor/elements.h"

namespace pb2onnx {
namespace {

constexpr size_t kChunk = 8192;
// An operand may be of a wider type than the result.
constexpr size_t kMostElementsAtOnce = size_t{8} << 20;

bool is_cheap(const Tensor& operand) {
  const auto* view = recipe_if<Strided>(operand);
  return operand.recipe().is_filled() ||
         (view && view->base().recipe().in_memory() && view->base().size() < operand.size());
}

// One operand of a read. A transposed weight is slow in small pieces, so only what is cheap is read a chunk at a time.
class OperandReader {
 public:
  OperandReader(const Tensor& operand, uint64_t first, size_t count, std::byte* spare)
      : operand_(&operand), width_(byte_width(operand.dtype())), first_(first), is_chunked_(is_cheap(operand)) {
    if (is_chunked_ || !spare) {
      own_ = std::make_unique_for_overwrite<std::byte[]>((is_chunked_ ? std::min(count, kChunk) : count) * width_);
    }
    bytes_ = own_ ? own_.get() : spare;
    if (!is_chunked_) operand.recipe().read(first * width_, {bytes_, count * width_});
  }

  DType dtype() const { return operand_->dtype(); }
  std::byte* chunk(size_t start, size_t count) const {
    if (!is_chunked_) return bytes_ + (start * width_);
    operand_->recipe().read((first_ + start) * width_, {bytes_, count * width_});
    return bytes_;
  }
  bool took_spare() const { return !own_; }

 private:
  const Tensor* operand_;
  size_t width_;
  uint64_t first_;
  bool is_chunked_;
  std::unique_ptr<std::byte[]> own_;
  std::byte* bytes_ = nullptr;
};

using Readers = std::vector<OperandReader>;

void compute_singles(ElementKernel<float> kernel, const Readers& readers, std::span<std::byte> out) {
  const size_t count = out.size() / sizeof(float);
  for (size_t start = 0; start < count; start += kChunk) {
    const size_t size = std::min(kChunk, count - start);
    std::byte* first = readers[0].chunk(start, size);
    kernel(reinterpret_cast<float*>(first), reinterpret_cast<float*>(readers[1].chunk(start, size)), nullptr, size);
    if (std::byte* place = &out[start * sizeof(float)]; first != place) std::memcpy(place, first, size * sizeof(float));
  }
}

template <typename Number>
void compute(ElementKernel<Number> kernel, const Readers& readers, DType dtype, std::span<std::byte> out) {
  const size_t width = byte_width(dtype);
  const size_t count = out.size() / width;
  std::vector<Number> numbers(3 * std::min(kChunk, count));
  for (size_t start = 0; start < count; start += kChunk) {
    const size_t size = std::min(kChunk, count - start);
    for (size_t i = 0; i < readers.size(); ++i) {
      load_elements(readers[i].dtype(), readers[i].chunk(start, size), std::span(numbers).subspan(i * size, size));
    }
    kernel(numbers.data(), numbers.data() + size, numbers.data() + (2 * size), size);
    store_elements(std::span<const Number>(numbers).first(size), dtype, &out[start * width]);
  }
}

}  // namespace

Mapped::Mapped(std::string_view op, const ElementKernels& kernels, DType dtype, Tensors operands)
    : Derived(dtype, std::move(operands), std::string(op)), op_(op), kernels_(kernels) {
  for (const Tensor& operand : sources()) cost_ += is_cheap(operand) ? 0 : operand.recipe().cost();
  is_widened_ |= op == "Cast" && is_floating(dtype) && byte_width(sources()[0].dtype()) < byte_width(dtype);
}

void Mapped::read(uint64_t offset, std::span<std::byte> out) const {
  const size_t width = byte_width(dtype());
  const size_t piece = kMostElementsAtOnce * width;
  for (size_t done = 0; done < out.size(); done += piece) {
    read_piece((offset + done) / width, out.subspan(done, std::min(piece, out.size() - done)));
  }
}

void Mapped::read_piece(uint64_t first, std::span<std::byte> out) const {
  Readers readers;
  std::byte* spare = out.data();
  for (const Tensor& operand : sources()) {
    readers.emplace_back(operand, first, out.size() / byte_width(dtype()),
                         operand.dtype() == dtype() ? spare : nullptr);
    if (readers.back().took_spare()) spare = nullptr;
  }
  if (kernels_.single) {
    compute_singles(kernels_.single, readers, out);
  } else if (kernels_.real) {
    compute(kernels_.real, readers, dtype(), out);
  } else {
    compute(kernels_.integer, readers, dtype(), out);
  }
}

}  // namespace pb2onnx
