#include "ir/fold/strided_copy.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace pb2onnx {
namespace {

// Steps through the axes in order, keeping the offset in each layout.
class Odometer {
 public:
  explicit Odometer(std::span<const CopyAxis> axes) : axes_(axes), digits_(axes.size()) {}

  ptrdiff_t from = 0;
  ptrdiff_t to = 0;

  bool advance() {
    for (size_t i = axes_.size(); i-- > 0;) {
      const CopyAxis& axis = axes_[i];
      const int64_t steps = ++digits_[i] < axis.size ? 1 : 1 - axis.size;
      from += static_cast<ptrdiff_t>(steps * axis.from_stride);
      to += static_cast<ptrdiff_t>(steps * axis.to_stride);
      if (digits_[i] < axis.size) return true;
      digits_[i] = 0;
    }
    return false;
  }

 private:
  std::span<const CopyAxis> axes_;
  SmallVector<int64_t, 4> digits_;
};

// The loops stay functions of their own, since an engine optimises WebAssembly a whole function at a time.
template <ptrdiff_t Width>
[[gnu::noinline]] void copy_rows(const CopyAxes& axes, const std::byte* from, std::byte* to) {
  const auto size = static_cast<ptrdiff_t>(axes.back().size);
  const auto from_step = static_cast<ptrdiff_t>(axes.back().from_stride) * Width;
  const auto to_step = static_cast<ptrdiff_t>(axes.back().to_stride) * Width;
  Odometer row(std::span(axes).first(axes.size() - 1));
  do {
    const std::byte* source = from + (row.from * Width);
    std::byte* target = to + (row.to * Width);
    if (from_step == Width && to_step == Width) {
      std::memcpy(target, source, size * Width);
    } else if (from_step == 0 && to_step == Width) {
      std::array<std::byte, Width> element{};
      std::memcpy(element.data(), source, Width);
      for (ptrdiff_t i = 0; i < size; ++i) std::memcpy(target + (i * Width), element.data(), Width);
    } else {
      for (ptrdiff_t i = 0; i < size; ++i) std::memcpy(target + (i * to_step), source + (i * from_step), Width);
    }
  } while (row.advance());
}

using Four = uint32_t __attribute__((vector_size(16)));

// Four elements from each of four places become four rows of the destination.
void transpose_4x4(const std::byte* from, const ptrdiff_t* offsets, std::byte* to, ptrdiff_t to_step) {
  std::array<Four, 4> in{};
  for (size_t i = 0; i < 4; ++i) std::memcpy(&in[i], from + offsets[i], sizeof(Four));
  const Four low_01 = __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5);
  const Four high_01 = __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7);
  const Four low_23 = __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5);
  const Four high_23 = __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7);
  const auto store = [&](ptrdiff_t row, Four values) { std::memcpy(to + (row * to_step), &values, sizeof values); };
  store(0, __builtin_shufflevector(low_01, low_23, 0, 1, 4, 5));
  store(1, __builtin_shufflevector(low_01, low_23, 2, 3, 6, 7));
  store(2, __builtin_shufflevector(high_01, high_23, 0, 1, 4, 5));
  store(3, __builtin_shufflevector(high_01, high_23, 2, 3, 6, 7));
}

// `across` runs along the source. Taking the other axes a cache line of the destination at a time uses whole lines
// on both sides.
template <ptrdiff_t Width>
[[gnu::noinline]] void copy_tiles(const CopyAxes& others, const CopyAxis& across, const std::byte* from,
                                  std::byte* to) {
  constexpr size_t kTile = 16;
  const auto size = static_cast<ptrdiff_t>(across.size);
  const auto to_step = static_cast<ptrdiff_t>(across.to_stride) * Width;
  std::array<ptrdiff_t, kTile> sources{};
  std::array<ptrdiff_t, kTile> targets{};
  Odometer place(others);
  for (bool has_more = true; has_more;) {
    size_t count = 0;
    for (; has_more && count < kTile; ++count, has_more = place.advance()) {
      sources[count] = place.from * Width;
      targets[count] = place.to * Width;
    }
    ptrdiff_t i = 0;
    if (Width == 4 && count == kTile && targets.back() - targets[0] == static_cast<ptrdiff_t>(kTile - 1) * Width) {
      for (; i + 4 <= size; i += 4) {
        for (size_t j = 0; j < kTile; j += 4) {
          transpose_4x4(from + (i * Width), &sources[j], to + targets[j] + (i * to_step), to_step);
        }
      }
    }
    for (; i < size; ++i) {
      for (size_t j = 0; j < count; ++j) {
        std::memcpy(to + targets[j] + (i * to_step), from + sources[j] + (i * Width), Width);
      }
    }
  }
}

template <ptrdiff_t Width>
void copy_elements(CopyAxes axes, const std::byte* from, std::byte* to) {
  if (axes.empty()) axes.push_back({1, 1, 1});
  const auto across = std::ranges::find(axes, 1, &CopyAxis::from_stride);
  if (across == axes.end() || axes.back().from_stride <= 1) {
    copy_rows<Width>(axes, from, to);
    return;
  }
  const CopyAxis axis = *across;
  axes.erase(across);
  copy_tiles<Width>(axes, axis, from, to);
}

}  // namespace

CopyAxes merge_axes(const CopyAxes& axes) {
  CopyAxes merged;
  for (const CopyAxis& axis : axes) {
    if (axis.size == 1) continue;
    if (!merged.empty() && merged.back().from_stride == axis.size * axis.from_stride &&
        merged.back().to_stride == axis.size * axis.to_stride) {
      merged.back() = {merged.back().size * axis.size, axis.from_stride, axis.to_stride};
    } else {
      merged.push_back(axis);
    }
  }
  return merged;
}

void strided_copy(const CopyAxes& axes, size_t width, const std::byte* from, std::byte* to) {
  switch (width) {  // clang-format off
    case 1: copy_elements<1>(merge_axes(axes), from, to); break;
    case 2: copy_elements<2>(merge_axes(axes), from, to); break;
    case 4: copy_elements<4>(merge_axes(axes), from, to); break;
    case 8: copy_elements<8>(merge_axes(axes), from, to); break;
    default: copy_elements<16>(merge_axes(axes), from, to); break;
  }  // clang-format on
}

}  // namespace pb2onnx
