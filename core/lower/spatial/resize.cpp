// Bilinear and nearest resizing: ONNX's Resize where that provably does the same, and Gathers elsewhere.
#include "lower/spatial/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include "lower/spatial/image_format.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

constexpr int kFirstShrinkingResize = 10;  // before it there is only Upsample
constexpr int kFirstResizeWithGrids = 11;
constexpr int kFirstResizeWithAxes = 18;
// Past this, float32 no longer tells neighbouring pixels well apart.
constexpr int64_t kLargestProvedSize = int64_t{1} << 20;

struct Extent {
  Dim from;
  Dim to;
};
using Extents = std::array<Extent, 2>;

Extents extents_of(Builder& builder, Value* x, Value* sizes) {
  const Dims to = builder.contents_of(sizes).value_or(builder.symbols().fresh_sizes(2));
  return {{{.from = x->dim(1), .to = to.at(0)}, {.from = x->dim(2), .to = to.at(1)}}};
}

bool is_unchanged(const Extent& extent) { return extent.from == extent.to; }

bool is_small_and_fixed(const Extent& extent) {
  const auto fits = [](Dim size) { return size.is_fixed() && size.value() > 0 && size.value() <= kLargestProvedSize; };
  return fits(extent.from) && fits(extent.to);
}

std::optional<int64_t> whole_factor(const Extent& extent) {
  if (extent.from == 0) return std::nullopt;
  if (const auto factor = floor_div(extent.to, extent.from).fixed(); factor && extent.from * *factor == extent.to) {
    return factor;
  }
  constexpr int64_t kLargestTriedFactor = 64;
  for (int64_t factor = 1; factor <= kLargestTriedFactor; ++factor) {
    if (extent.from * factor == extent.to) return factor;
  }
  return std::nullopt;
}

// A runtime floors size * scale, so a scale that was rounded down would lose a pixel.
std::optional<float> exact_scale(const Extent& extent) {
  if (const auto factor = whole_factor(extent)) return static_cast<float>(*factor);
  if (!is_small_and_fixed(extent)) return std::nullopt;
  const auto from = static_cast<double>(extent.from.value());
  const auto to = static_cast<double>(extent.to.value());
  const auto scale = static_cast<float>(to / from);
  return scale * from < to ? std::nextafter(scale, std::numeric_limits<float>::infinity()) : scale;
}

Value* constant_scales(Builder& builder, const Extents& extents) {
  const auto height = exact_scale(extents[0]);
  const auto width = exact_scale(extents[1]);
  if (!height || !width) return nullptr;
  return builder.constant(Tensor::from_doubles(DType::f32, {4}, std::vector<double>{1, 1, *height, *width}));
}

Value* run_time_scales(Builder& builder, Value* image, Value* sizes) {
  Value* from = builder.cast(builder.shape(image, 2), DType::f32);
  Value* to = builder.cast(sizes, DType::f32);
  Value* scales = builder.div(to, from);
  Value* raised = builder.mul(scales, 1.0 + std::numeric_limits<float>::epsilon());
  scales = builder.where(builder.less(builder.mul(scales, from), to), raised, scales);
  return builder.concat({builder.fill(Ints{2}, builder.scalar(DType::f32, 1)), scales}, 0);
}

const char* onnx_name(Grid grid) {
  if (grid == Grid::legacy) return "asymmetric";
  return grid == Grid::corners ? "align_corners" : "half_pixel";
}

// Says the new size in whichever way needs no shape arithmetic, and the opset has.
Value* emit_resize(OpContext& op, Value* x, Value* sizes, Grid grid, Attributes attributes) {
  const ImageFormat format;
  const Extents extents = extents_of(op, x, sizes);
  const int opset = op.target().opset;
  attributes.set("coordinate_transformation_mode", onnx_name(grid));
  Value* image = format.to_onnx(op, x);
  Value* all_sizes = op.vector_of({op.shape(image, 0, 2), sizes});
  Value* scales = constant_scales(op, extents);

  Values inputs{image, nullptr, nullptr, all_sizes};
  if (opset < kFirstResizeWithGrids) {
    inputs = {image, nullptr, scales != nullptr ? scales : run_time_scales(op, image, sizes)};
  } else if (all_sizes->constant() == nullptr && scales != nullptr) {
    inputs = {image, nullptr, scales};
  } else if (all_sizes->constant() == nullptr && opset >= kFirstResizeWithAxes) {
    inputs.back() = sizes;
    attributes.set("axes", Ints{2, 3});
  }
  Value* resized = op.emit("Resize", inputs, std::move(attributes));
  return format.from_onnx(op, op.with_dims(resized, {image->dim(0), image->dim(1), extents[0].to, extents[1].to}));
}

bool never_shrinks(const Extent& extent) { return whole_factor(extent) || (extent.to - extent.from).is_at_least(0); }

Value* interpolate_linearly(OpContext& op, Value* x, const ResizedAxis& along, Grid grid) {
  Value* at = source_coordinates(op, along, grid);
  Value* below = op.emit("Floor", {at});
  Value* first = op.gather(x, pixel_indices(op, along, below), along.axis);
  Value* second = op.gather(x, pixel_indices(op, along, op.emit("Ceil", {at})), along.axis);
  Value* share = op.unsqueeze(op.sub(at, below), along.axis == 1 ? Ints{1, 2} : Ints{1});
  return op.add(first, op.mul(op.sub(second, first), share));
}

// Upsample cannot shrink. Growing to a multiple of the size, and keeping every so-manieth pixel, samples the same
// places. For sizes that are known only at run time, where the multiple is 1 if the image does grow.
Value* upsample_and_thin_out(OpContext& op, Value* x, Value* sizes) {
  Value* steps = op.add(op.div(op.sub(op.shape(x, 1, 3), 1), sizes), 1);
  Value* large = emit_resize(op, x, op.mul(sizes, steps), Grid::legacy, {{"mode", "linear"}});
  Value* split = op.flatten(op.stack({sizes, steps}, 1));
  Value* blocks = op.reshape(large, op.vector_of({op.size_of(x, 0), split, op.size_of(x, 3)}));
  return op.gather(op.gather(blocks, 0, 4), 0, 2);
}

int64_t tensorflow_nearest(int64_t pixel, int64_t from, int64_t to, Grid grid) {
  const int64_t shrink = grid == Grid::corners && to > 1 ? 1 : 0;
  const float step = static_cast<float>(from - shrink) / static_cast<float>(to - shrink);
  const float at = (static_cast<float>(pixel) + (grid == Grid::centres ? 0.5F : 0.0F)) * step;
  return std::min(static_cast<int64_t>(grid == Grid::corners ? std::round(at) : at), from - 1);
}

// By ONNX's definition, in exact arithmetic.
int64_t defined_nearest(int64_t pixel, int64_t from, int64_t to, Grid grid) {
  if (grid == Grid::legacy) return pixel * from / to;
  if (grid == Grid::centres) return ((2 * pixel) + 1) * from / (2 * to);
  return to == 1 ? 0 : ((2 * pixel * (from - 1)) + to - 1) / (2 * (to - 1));
}

int64_t runtime_nearest(int64_t pixel, int64_t from, int64_t to, Grid grid, float scale) {
  const auto place = static_cast<float>(pixel);
  float at = std::floor(place / scale);
  if (grid == Grid::centres) at = std::round(((place + 0.5F) / scale) - 0.5F);
  if (grid == Grid::corners) {
    at = to == 1 ? 0 : std::round(place * static_cast<float>(from - 1) / static_cast<float>(to - 1));
  }
  return std::clamp<int64_t>(static_cast<int64_t>(at), 0, from - 1);
}

// Whether Resize on `onnx_grid` takes the pixels that TensorFlow takes on `grid`.
bool picks_same_pixels(const Extent& extent, Grid grid, Grid onnx_grid) {
  if (is_unchanged(extent)) return true;
  if (!is_small_and_fixed(extent)) {
    const auto factor = whole_factor(extent);
    if (!factor || grid == Grid::corners || onnx_grid != Grid::legacy) return false;
    // Pixel k * j reaches j unless 1 / k was rounded down by more than the product's own rounding makes up for.
    const double product = static_cast<double>(1.0F / static_cast<float>(*factor)) * static_cast<double>(*factor);
    return grid == Grid::centres || product >= 1 - (std::numeric_limits<float>::epsilon() / 4.0);
  }
  const int64_t from = extent.from.value();
  const int64_t to = extent.to.value();
  const float ratio = static_cast<float>(to) / static_cast<float>(from);
  const float scale = exact_scale(extent).value_or(ratio);
  for (int64_t pixel = 0; pixel < to; ++pixel) {
    const int64_t wanted = tensorflow_nearest(pixel, from, to, grid);
    if (defined_nearest(pixel, from, to, onnx_grid) != wanted) return false;
    if (runtime_nearest(pixel, from, to, onnx_grid, ratio) != wanted) return false;
    if (runtime_nearest(pixel, from, to, onnx_grid, scale) != wanted) return false;
  }
  return true;
}

std::optional<Grid> agreeing_grid(const Target& target, DType dtype, const Extents& extents, Grid grid) {
  const auto agrees = [&](Grid onnx_grid) {
    return picks_same_pixels(extents[0], grid, onnx_grid) && picks_same_pixels(extents[1], grid, onnx_grid);
  };
  if (target.opset < kFirstResizeWithGrids) {
    const bool fits = dtype == DType::f32 && std::ranges::all_of(extents, never_shrinks) && agrees(Grid::legacy);
    return fits ? std::optional(Grid::legacy) : std::nullopt;
  }
  if (!target.runs("Resize", dtype)) return std::nullopt;
  if (agrees(Grid::legacy)) return Grid::legacy;
  return agrees(grid) ? std::optional(grid) : std::nullopt;
}

Value* nearest_pixels(OpContext& op, const ResizedAxis& along, Grid grid) {
  Value* pixels = float_range(op, along.to);
  Value* at = op.mul(grid == Grid::centres ? op.add(pixels, 0.5) : pixels, pixel_step(op, along, grid));
  Value* whole = op.emit("Floor", {at});
  // Rounds halves up, as floor(at + 0.5) would, but without that sum's own rounding.
  if (grid == Grid::corners) whole = op.sub(op.emit("Floor", {op.add(at, at)}), whole);
  return op.to_int64(op.min(whole, op.sub(op.cast(along.from, DType::f32), 1)));
}

Outputs resize_nearest(OpContext& op) {
  const Grid grid = read_grid(op);
  Value* x = op.with_rank(op.input(0), 4);
  Value* sizes = read_new_sizes(op, op.input(1));
  const Extents extents = extents_of(op, x, sizes);
  if (std::ranges::all_of(extents, is_unchanged)) return x;
  if (const auto onnx_grid = agreeing_grid(op.target(), x->dtype(), extents, grid)) {
    const char* rounding = *onnx_grid == Grid::legacy ? "floor" : "round_prefer_ceil";
    return emit_resize(op, x, sizes, *onnx_grid, {{"mode", "nearest"}, {"nearest_mode", rounding}});
  }
  const Dims dims{x->dim(0), extents[0].to, extents[1].to, x->dim(3)};
  Value* y = x;
  for (const int64_t axis : {1, 2}) {
    if (is_unchanged(extents.at(axis - 1))) continue;
    y = op.gather(y, nearest_pixels(op, resized_axis(op, x, sizes, axis), grid), axis);
  }
  return op.with_dims(y, dims);
}

Outputs resize_bilinear_op(OpContext& op) { return resize_bilinear(op, op.input(0), op.input(1), read_grid(op)); }

}  // namespace

Grid read_grid(OpContext& op) {
  const bool corners = op.flag("align_corners");
  const bool centres = op.has_attr("half_pixel_centers") && op.flag("half_pixel_centers");
  if (corners && centres) refuse_invalid("align_corners and half_pixel_centers are both set");
  if (corners) return Grid::corners;
  return centres ? Grid::centres : Grid::legacy;
}

Value* read_new_sizes(OpContext& op, Value* size) {
  size = op.with_rank(size, 1);
  if (size->dim(0).fixed().value_or(2) != 2) refuse_invalid(cat("the size has ", size->dim(0), " numbers, not 2"));
  if (const auto fixed = size->ints(); fixed && std::ranges::min(*fixed) < 1) {
    refuse_invalid(cat("the size ", *fixed, " is not positive"));
  }
  return op.reshape(op.to_int64(size), Ints{2});
}

ResizedAxis resized_axis(Builder& builder, Value* x, Value* sizes, int64_t axis) {
  return {.axis = axis, .from = builder.size_of(x, axis), .to = builder.gather(sizes, axis - 1)};
}

Value* pixel_step(Builder& builder, const ResizedAxis& along, Grid grid) {
  Value* from = builder.cast(along.from, DType::f32);
  Value* to = builder.cast(along.to, DType::f32);
  if (grid != Grid::corners) return builder.div(from, to);
  Value* shrink = builder.min(builder.sub(to, 1), 1);  // a single pixel has no corners to align
  return builder.div(builder.sub(from, shrink), builder.sub(to, shrink));
}

Value* float_range(Builder& builder, Value* count) {
  return builder.cast(builder.range(0, builder.to_int64(count)), DType::f32);
}

Value* source_coordinates(Builder& builder, const ResizedAxis& along, Grid grid) {
  Value* pixels = float_range(builder, along.to);
  Value* step = pixel_step(builder, along, grid);
  if (grid != Grid::centres) return builder.mul(pixels, step);
  return builder.sub(builder.mul(builder.add(pixels, 0.5), step), 0.5);
}

Value* pixel_indices(Builder& builder, const ResizedAxis& along, Value* coordinates) {
  Value* last = builder.sub(builder.cast(along.from, DType::f32), 1);
  return builder.to_int64(builder.min(builder.max(coordinates, 0), last));
}

Value* resize_bilinear(OpContext& op, Value* image, Value* size, Grid grid) {
  Value* x = op.cast(op.with_rank(image, 4), DType::f32);
  Value* sizes = read_new_sizes(op, size);
  const Extents extents = extents_of(op, x, sizes);
  if (std::ranges::all_of(extents, is_unchanged)) return x;
  const int opset = op.target().opset;
  const bool can_scale = opset >= kFirstShrinkingResize || std::ranges::all_of(extents, never_shrinks);
  if (opset >= kFirstResizeWithGrids || (grid == Grid::legacy && can_scale)) {
    return emit_resize(op, x, sizes, grid, {{"mode", "linear"}});
  }
  const Dims dims{x->dim(0), extents[0].to, extents[1].to, x->dim(3)};
  if (grid == Grid::legacy && !std::ranges::all_of(extents, is_small_and_fixed)) {
    return op.with_dims(upsample_and_thin_out(op, x, sizes), dims);
  }
  Value* y = x;
  for (const int64_t axis : {2, 1}) {
    if (!is_unchanged(extents.at(axis - 1))) y = interpolate_linearly(op, y, resized_axis(op, x, sizes, axis), grid);
  }
  return op.with_dims(y, dims);
}

void add_resize(Table& table) {
  table.add("ResizeBilinear", resize_bilinear_op);
  table.add("ResizeNearestNeighbor", resize_nearest);
}

}  // namespace pb2onnx::lower
