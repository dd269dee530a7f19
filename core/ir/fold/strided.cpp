// Reading a view: few and large reads of its base, rearranged in memory.
#include <algorithm>
#include <cstdlib>

#include "ir/fold/recipes.h"

namespace pb2onnx {
namespace {

// Reading through a smaller gap is cheaper than another call to the host.
constexpr int64_t kGapWorthSkipping = int64_t{16} << 10;
constexpr int64_t kWindowBytes = int64_t{1} << 20;
constexpr int64_t kMostLoadedBytes = int64_t{32} << 20;

using Buffer = std::unique_ptr<std::byte[]>;
Buffer allocate(int64_t bytes) { return std::make_unique_for_overwrite<std::byte[]>(static_cast<size_t>(bytes)); }

int64_t source_span(std::span<const CopyAxis> axes) {
  int64_t span = 1;
  for (const CopyAxis& axis : axes) span += (axis.size - 1) * std::abs(axis.from_stride);
  return span;
}

std::string step_of(const CopyAxes& axes, int64_t first) {
  Ints numbers{first};
  for (const CopyAxis& axis : axes) numbers.insert(numbers.end(), {axis.size, axis.from_stride});
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(int64_t)};
}

}  // namespace

Strided::Strided(const Tensor& base, CopyAxes axes, int64_t first)
    : Derived(base.dtype(), {base}, step_of(axes, first)),
      axes_(std::move(axes)),
      first_(first),
      width_(static_cast<int64_t>(byte_width(base.dtype()))),
      lowest_(first) {
  cost_ = base.recipe().cost() + 1;
  if (axes_.size() == 1 && axes_[0].from_stride == 1) {
    if (const ByteRange* range = base.recipe().untouched()) {
      range_ = {range->source, range->offset + (first * width_), static_cast<uint64_t>(axes_[0].size * width_)};
    }
    return;
  }
  // Two views stay apart only where a reshape between them cuts across both.
  if (is_scattered_ && source_span(axes_) * width_ > kMostLoadedBytes) {
    cost_ = kMostCost + 1;
  } else if (is_scattered_) {
    span_to_load_ = source_span(axes_);
    for (const CopyAxis& axis : axes_) lowest_ += (axis.size - 1) * std::min<int64_t>(axis.from_stride, 0);
  }
  is_scattered_ = !base.recipe().in_memory();
}

void Strided::read(uint64_t offset, std::span<std::byte> out) const {
  if (range_) {
    range_->source->read(range_->offset + offset, out);
  } else if (span_to_load_ > 0) {
    std::string bytes(static_cast<size_t>(span_to_load_ * width_), '\0');
    base().recipe().read(lowest_ * width_, std::as_writable_bytes(std::span(bytes)));
    Strided(Tensor::from_bytes(dtype(), {span_to_load_}, std::move(bytes)), axes_, first_ - lowest_).read(offset, out);
  } else {
    read_range(0, first_, static_cast<int64_t>(offset) / width_, std::ssize(out) / width_, out.data());
  }
}

// A range of elements is a ragged start, a box of whole rows, and a ragged end.
void Strided::read_range(size_t depth, int64_t origin, int64_t first, int64_t count, std::byte* out) const {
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
void Strided::read_box(CopyAxes box, int64_t origin, std::byte* out) const {
  if (const std::byte* memory = base().recipe().in_memory()) {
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

void Strided::pack(const CopyAxes& given, int64_t origin, std::byte* out) const {
  CopyAxes axes = merge_axes(given);
  const auto bytes = source_span(axes) * width_;
  if (axes.empty() || (axes.size() == 1 && axes[0].from_stride == 1)) {
    base().recipe().read(origin * width_, {out, static_cast<size_t>(bytes)});
    return;
  }
  const CopyAxis outer = axes[0];
  const int64_t gap = (outer.from_stride - source_span(std::span(axes).subspan(1))) * width_;
  if (bytes <= kWindowBytes && gap < kGapWorthSkipping) {
    const Buffer window = allocate(bytes);
    base().recipe().read(origin * width_, {window.get(), static_cast<size_t>(bytes)});
    strided_copy(axes, width_, window.get(), out);
    return;
  }
  const int64_t half = outer.size / 2;
  axes[0].size = half;
  pack(axes, origin, out);
  axes[0].size = outer.size - half;
  pack(axes, origin + (half * outer.from_stride), out + (half * outer.to_stride * width_));
}

}  // namespace pb2onnx
