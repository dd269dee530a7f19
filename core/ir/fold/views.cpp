#include "ir/fold/views.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "ir/fold/recipes.h"

namespace pb2onnx {
namespace {

// A recipe for fewer elements would be larger than its result.
constexpr int64_t kMostCopiedAtOnce = 64;
constexpr size_t kMostPartsToRearrange = 64;

// A view of a tensor, told by that tensor's axes in place of its flat positions.
struct Walk {
  struct Leg {
    int64_t size;
    size_t axis;  // of the tensor
    int64_t step;
    size_t part_of;  // an axis of the view
  };
  Ints start;
  SmallVector<Leg, 4> legs{};

  Ints shape() const {
    Ints sizes;
    for (const Leg& leg : legs) sizes.push_back(leg.size);
    return sizes;
  }
  // The same view of a tensor whose axes have these strides.
  Tensor over(const Tensor& base, const Ints& strides, int64_t first) const {
    Ints own;
    for (const Leg& leg : legs) own.push_back(leg.step * strides[leg.axis]);
    return strided(base, shape(), own, std::inner_product(start.begin(), start.end(), strides.begin(), first));
  }
  // How far the legs go back and forth along an axis.
  std::pair<int64_t, int64_t> reach(size_t axis) const {
    std::pair<int64_t, int64_t> ends;
    for (const Leg& leg : legs)
      (leg.step < 0 ? ends.first : ends.second) += leg.axis == axis ? (leg.size - 1) * leg.step : 0;
    return ends;
  }
};

// An axis of the view that runs through several of `shape` is split. Nothing where one crosses them unevenly.
std::optional<Walk> walk_of(const CopyAxes& view, int64_t first, const Ints& shape) {
  const Ints strides = row_major_strides(shape);
  Walk walk;
  for (size_t axis = 0; axis < shape.size(); ++axis) walk.start.push_back(first / strides[axis] % shape[axis]);
  for (size_t i = 0; i < view.size(); ++i) {
    const ptrdiff_t place = std::ssize(walk.legs);
    if (view[i].from_stride == 0) walk.legs.push_back({view[i].size, 0, 0, i});
    for (int64_t left = view[i].size, stride = view[i].from_stride; left > 1 && stride != 0;) {
      const auto axis = static_cast<size_t>(
          std::ranges::find_if(strides, [&](int64_t own) { return own <= std::abs(stride); }) - strides.begin());
      const int64_t step = stride / strides[axis];
      const bool fits = (left - 1) * std::abs(step) < shape[axis];
      const int64_t size = fits ? left : shape[axis] / std::abs(step);
      if (stride % strides[axis] != 0 || size < 2 || left % size != 0) return std::nullopt;
      walk.legs.insert(walk.legs.begin() + place, {size, axis, step, i});
      left /= size;
      stride *= size;
    }
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [back, forth] = walk.reach(axis);
    if (walk.start[axis] + back < 0 || walk.start[axis] + forth >= shape[axis]) return std::nullopt;
  }
  return walk;
}

std::optional<Walk> walk_of(const CopyAxes& view, int64_t first, const Strided& inner) {
  Ints shape;
  for (const CopyAxis& axis : inner.axes()) shape.push_back(axis.size);
  return walk_of(view, first, shape);
}

std::optional<Tensor> view_of_view(const CopyAxes& view, int64_t first, const Strided& inner) {
  const std::optional<Walk> walk = walk_of(view, first, inner);
  if (!walk) return std::nullopt;
  Ints strides;
  for (const CopyAxis& axis : inner.axes()) strides.push_back(axis.from_stride);
  return walk->over(inner.base(), strides, inner.first());
}

// The longest leg along the rows is cut where it passes from one part to the next.
std::optional<Tensor> view_of_parts(const CopyAxes& view, int64_t first, const Concatenated& joined) {
  const std::vector<int64_t>& starts = joined.starts();
  std::optional<Walk> walk = walk_of(view, first, Ints{joined.rows(), starts.back()});
  if (!walk) return std::nullopt;
  const auto cut = std::ranges::max_element(
      walk->legs, {}, [](const Walk::Leg& leg) { return leg.axis == 1 ? std::abs(leg.step) : 0; });
  const bool runs_along = cut->axis == 1;
  const int64_t size = runs_along ? std::exchange(cut->size, 1) : 1;
  const auto [back, forth] = walk->reach(1);
  Tensors pieces;
  for (int64_t done = 0, count = 1; done < size; done += count, walk->start[1] += count * cut->step) {
    const int64_t column = walk->start[1];
    const auto end = std::ranges::upper_bound(starts, column + back);
    const int64_t begin = *(end - 1);
    if (column + forth >= *end || pieces.size() == kMostPartsToRearrange) return std::nullopt;
    const int64_t room = cut->step > 0 ? *end - 1 - column - forth : column + back - begin;
    if (runs_along) cut->size = count = std::min(size - done, (room / std::abs(cut->step)) + 1);
    pieces.push_back(walk->over(joined.sources()[end - 1 - starts.begin()], {*end - begin, 1}, -begin));
  }
  return concatenated(pieces, cut - walk->legs.begin());
}

// The view, taken of what the base is made from. Nothing where it cannot be.
std::optional<Tensor> view_of_sources(const Tensor& base, const CopyAxes& view, int64_t first) {
  if (const auto* inner = recipe_if<Strided>(base)) return view_of_view(view, first, *inner);
  // What is repeated should be computed once.
  if (std::ranges::count(view, 0, &CopyAxis::from_stride) > 0) return std::nullopt;
  if (const auto* joined = recipe_if<Concatenated>(base)) return view_of_parts(view, first, *joined);
  const auto* mapped = recipe_if<Mapped>(base);
  if (!mapped) return std::nullopt;
  Ints shape;
  Ints strides;
  for (const CopyAxis& axis : view) {
    shape.push_back(axis.size);
    strides.push_back(axis.from_stride);
  }
  Tensors operands;
  for (const Tensor& operand : mapped->sources()) operands.push_back(strided(operand, shape, strides, first));
  return Tensor(base.dtype(), shape, std::make_shared<Mapped>(mapped->op(), mapped->kernels(), base.dtype(), operands));
}

CopyAxes axes_of(const Ints& shape, const Ints& strides) {
  const Ints to_strides = row_major_strides(shape);
  CopyAxes axes;
  for (size_t i = 0; i < shape.size(); ++i) axes.push_back({shape[i], strides[i], to_strides[i]});
  return axes;
}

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

  CopyAxes axes = merge_axes(axes_of(shape, strides));
  if (base.recipe().is_filled() || axes.empty() || (axes.size() == 1 && axes[0].from_stride == 0)) {
    std::string element(static_cast<size_t>(width), '\0');
    base.recipe().read(first * width, std::as_writable_bytes(std::span(element)));
    return Tensor::repeating_last(Tensor::from_bytes(dtype, {}, std::move(element)), shape);
  }
  if (axes.size() == 1 && axes[0].from_stride == 1 && count == base.size()) return base.reshaped(shape);
  if (const std::optional<Tensor> simpler = view_of_sources(base, axes, first)) return simpler->reshaped(shape);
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

Tensor without_repeats(const Tensor& tensor) {
  if (tensor.recipe().is_filled()) return strided(tensor, {}, {});
  const Ints strides = row_major_strides(tensor.shape());
  const auto* view = recipe_if<Strided>(tensor);
  const auto walk = view ? walk_of(axes_of(tensor.shape(), strides), 0, *view) : std::nullopt;
  if (!walk) return tensor;
  Ints shape(strides.size(), 1);
  for (const Walk::Leg& leg : walk->legs) {
    if (view->axes()[leg.axis].from_stride != 0) shape[leg.part_of] = tensor.shape()[leg.part_of];
  }
  return strided(tensor, shape, strides);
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
  if (parts.size() == 1) return parts[0];
  return {parts[0].dtype(), shape, std::make_shared<Concatenated>(parts, axis)};
}

}  // namespace pb2onnx
