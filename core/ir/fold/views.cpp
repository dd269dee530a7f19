#include "ir/fold/views.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "ir/fold/strided_copy.h"

namespace pb2onnx {
namespace {

// Reading through a smaller gap is cheaper than another call to the host.
constexpr int64_t kGapWorthSkipping = int64_t{16} << 10;
// A recipe for fewer elements would be larger than its result.
constexpr int64_t kMostCopiedAtOnce = 64;
constexpr int64_t kWindowBytes = int64_t{1} << 20;

using Buffer = std::unique_ptr<std::byte[]>;
Buffer allocate(int64_t bytes) { return std::make_unique_for_overwrite<std::byte[]>(static_cast<size_t>(bytes)); }

int64_t source_span(std::span<const CopyAxis> axes) {
  int64_t span = 1;
  for (const CopyAxis& axis : axes) span += (axis.size - 1) * axis.from_stride;
  return span;
}

class Strided final : public Recipe {
 public:
  Strided(Tensor base, CopyAxes axes, int64_t first)
      : base_(std::move(base)),
        axes_(std::move(axes)),
        first_(first),
        width_(static_cast<int64_t>(byte_width(base_.dtype()))),
        cost_(base_.recipe().cost() + 1) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    read_range(0, first_, static_cast<int64_t>(offset) / width_, std::ssize(out) / width_, out.data());
  }
  int cost() const override { return cost_; }

 private:
  // A range of elements is a ragged start, a box of whole rows, and a ragged end.
  void read_range(size_t depth, int64_t origin, int64_t first, int64_t count, std::byte* out) const {
    const CopyAxis& axis = axes_[depth];
    while (count > 0) {
      const int64_t row_origin = origin + (first / axis.to_stride * axis.from_stride);
      const int64_t within = first % axis.to_stride;
      int64_t taken = std::min(count, axis.to_stride - within);
      if (taken == axis.to_stride) {
        CopyAxes box(axes_.begin() + static_cast<ptrdiff_t>(depth), axes_.end());
        box[0].size = count / axis.to_stride;
        taken = box[0].size * axis.to_stride;
        read_box(std::move(box), row_origin, out);
      } else {
        read_range(depth + 1, row_origin, within, taken, out);
      }
      first += taken;
      count -= taken;
      out += taken * width_;
    }
  }

  // Brings what the box needs into memory in the base's order, then rearranges it there.
  void read_box(CopyAxes box, int64_t origin, std::byte* out) const {
    if (const std::byte* memory = base_.recipe().in_memory()) {
      strided_copy(box, width_, memory + (origin * width_), out);
      return;
    }
    std::vector<CopyAxis*> by_stride;
    for (CopyAxis& axis : box) {
      if (axis.from_stride != 0) by_stride.push_back(&axis);
    }
    std::ranges::stable_sort(by_stride, {}, [](const CopyAxis* axis) { return std::abs(axis->from_stride); });
    CopyAxes packing;
    int64_t packed_count = 1;
    int64_t packed_origin = 0;
    for (CopyAxis* axis : by_stride) {
      packing.insert(packing.begin(), {axis->size, std::abs(axis->from_stride), packed_count});
      if (axis->from_stride < 0) {
        origin += (axis->size - 1) * axis->from_stride;
        packed_origin += (axis->size - 1) * packed_count;
      }
      axis->from_stride = axis->from_stride < 0 ? -packed_count : packed_count;
      packed_count *= axis->size;
    }
    if (std::ranges::all_of(box, [](const CopyAxis& axis) { return axis.from_stride == axis.to_stride; })) {
      pack(packing, origin, out);
      return;
    }
    const Buffer packed = allocate(packed_count * width_);
    pack(packing, origin, packed.get());
    strided_copy(box, width_, packed.get() + (packed_origin * width_), out);
  }

  void pack(const CopyAxes& given, int64_t origin, std::byte* out) const {
    CopyAxes axes = merge_axes(given);
    const auto bytes = source_span(axes) * width_;
    if (axes.empty() || (axes.size() == 1 && axes[0].from_stride == 1)) {
      base_.recipe().read(origin * width_, {out, static_cast<size_t>(bytes)});
      return;
    }
    const CopyAxis outer = axes[0];
    const int64_t gap = (outer.from_stride - source_span(std::span(axes).subspan(1))) * width_;
    if (bytes <= kWindowBytes && gap < kGapWorthSkipping) {
      const Buffer window = allocate(bytes);
      base_.recipe().read(origin * width_, {window.get(), static_cast<size_t>(bytes)});
      strided_copy(axes, width_, window.get(), out);
      return;
    }
    const int64_t half = outer.size / 2;
    axes[0].size = half;
    pack(axes, origin, out);
    axes[0].size = outer.size - half;
    pack(axes, origin + (half * outer.from_stride), out + (half * outer.to_stride * width_));
  }

  Tensor base_;
  CopyAxes axes_;
  int64_t first_;
  int64_t width_;
  int cost_;
};

// Each row of the result is a row of each part in turn.
class Concatenated final : public Recipe {
 public:
  Concatenated(std::vector<Tensor> parts, uint64_t rows) : parts_(std::move(parts)), rows_(rows) {
    for (const Tensor& part : parts_) {
      row_bytes_ += part.byte_size() / rows;
      cost_ = std::max(cost_, part.recipe().cost() + 2);
    }
  }

  void read(uint64_t offset, std::span<std::byte> out) const override {
    uint64_t column = 0;
    for (const Tensor& part : parts_) {
      const uint64_t width = part.byte_size() / rows_;
      const auto bytes_before = [&](uint64_t at) {
        return (at / row_bytes_ * width) + std::clamp(at % row_bytes_, column, column + width) - column;
      };
      const auto place_of = [&](uint64_t at) {
        return out.data() + ((at / width * row_bytes_) + column + (at % width) - offset);
      };
      const uint64_t begin = bytes_before(offset);
      const uint64_t end = bytes_before(offset + out.size());
      if (begin < end && begin / width == (end - 1) / width) {
        part.recipe().read(begin, {place_of(begin), static_cast<size_t>(end - begin)});
      } else if (begin < end) {
        const Buffer bytes = allocate(static_cast<int64_t>(end - begin));
        part.recipe().read(begin, {bytes.get(), static_cast<size_t>(end - begin)});
        for (uint64_t at = begin, run = 0; at < end; at += run) {
          run = std::min(end - at, width - (at % width));
          std::copy_n(bytes.get() + (at - begin), run, place_of(at));
        }
      }
      column += width;
    }
  }
  int cost() const override { return cost_; }

 private:
  std::vector<Tensor> parts_;
  uint64_t rows_;
  uint64_t row_bytes_ = 0;
  int cost_ = 1;
};

}  // namespace

Ints row_major_strides(const Ints& shape) {
  Ints strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1}, std::multiplies{});
  return strides;
}

Tensor strided(const Tensor& base, const Ints& shape, const Ints& strides, int64_t first) {
  const DType dtype = base.dtype();
  const uint64_t width = byte_width(dtype);
  const int64_t count = element_count(shape);
  if (count == 0) return Tensor::from_bytes(dtype, shape, {});

  const Ints to_strides = row_major_strides(shape);
  CopyAxes axes;
  for (size_t i = 0; i < shape.size(); ++i) axes.push_back({shape[i], strides[i], to_strides[i]});
  axes = merge_axes(axes);

  if (base.recipe().is_filled() || axes.empty() || (axes.size() == 1 && axes[0].from_stride == 0)) {
    std::string element(static_cast<size_t>(width), '\0');
    base.recipe().read(first * width, std::as_writable_bytes(std::span(element)));
    return Tensor::repeating_last(Tensor::from_bytes(dtype, {}, std::move(element)), shape);
  }
  if (axes.size() == 1 && axes[0].from_stride == 1) {
    if (count == base.size()) return base.reshaped(shape);
    if (const ByteRange* range = base.recipe().untouched()) {
      return Tensor::from_range(dtype, shape, {range->source, range->offset + (first * width), count * width});
    }
  }
  if (base.recipe().in_memory() && count <= kMostCopiedAtOnce) {
    std::string bytes(static_cast<size_t>(count * width), '\0');
    strided_copy(axes, width, base.recipe().in_memory() + (first * width), reinterpret_cast<std::byte*>(bytes.data()));
    return Tensor::from_bytes(dtype, shape, std::move(bytes));
  }
  return {dtype, shape, std::make_shared<Strided>(base, std::move(axes), first)};
}

Tensor broadcast_to(const Tensor& base, const Ints& shape) {
  Ints strides = row_major_strides(base.shape());
  for (size_t i = 0; i < strides.size(); ++i) {
    if (base.shape()[i] == 1) strides[i] = 0;
  }
  strides.insert(strides.begin(), shape.size() - strides.size(), 0);
  return strided(base, shape, strides);
}

Tensor sliced(const Tensor& base, int64_t axis, int64_t first, int64_t count) {
  const Ints strides = row_major_strides(base.shape());
  Ints shape = base.shape();
  shape[axis] = count;
  return strided(base, shape, strides, first * strides[axis]);
}

Tensor concatenated(const std::vector<Tensor>& parts, int64_t axis) {
  Ints shape = parts[0].shape();
  shape[axis] = 0;
  for (const Tensor& part : parts) shape[axis] += part.shape()[axis];
  if (element_count(shape) == 0) return Tensor::from_bytes(parts[0].dtype(), shape, {});
  const int64_t rows = element_count(std::span(shape).first(axis));
  return {parts[0].dtype(), shape, std::make_shared<Concatenated>(parts, rows)};
}

}  // namespace pb2onnx
