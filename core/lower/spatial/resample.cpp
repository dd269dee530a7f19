// Resizing with a wider filter than ONNX's Resize matches: area, bicubic, and ScaleAndTranslate's kernels. Each output
// pixel is a weighted sum of a few input pixels, one axis at a time. At fixed sizes the weights fold to constants.
#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <numbers>
#include <optional>
#include <string>
#include <string_view>

#include "lower/spatial/image_format.h"
#include "lower/spatial/resize.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// Both are float32 [output pixel, tap].
struct Taps {
  Value* pixels;
  Value* weights;
};

Value* resample(OpContext& op, const std::function<Taps(const ResizedAxis&)>& taps_along) {
  Value* x = op.cast(op.with_rank(op.input(0), 4), DType::f32);
  Value* sizes = read_new_sizes(op, op.input(1));
  Value* y = x;
  for (const int64_t axis : {1, 2}) {
    const ResizedAxis along = resized_axis(op, x, sizes, axis);
    const Taps taps = taps_along(along);
    Value* gathered = op.gather(y, pixel_indices(op, along, taps.pixels), axis);
    Value* weights = op.unsqueeze(taps.weights, axis == 1 ? Ints{2, 3} : Ints{2});
    y = op.reduce("ReduceSum", op.mul(gathered, weights), Ints{axis + 1});
  }
  const auto to = op.contents_of(sizes);
  return to ? op.with_dims(y, {x->dim(0), to->at(0), to->at(1), x->dim(3)}) : y;
}

Value* as_column(OpContext& op, Value* x) { return op.unsqueeze(x, {1}); }

// Highest power first.
Value* polynomial(OpContext& op, Value* x, const std::array<double, 4>& terms) {
  return op.add(op.mul(op.add(op.mul(op.add(op.mul(x, terms[0]), terms[1]), x), terms[2]), x), terms[3]);
}

Value* piecewise_cubic(OpContext& op, Value* distance, const std::array<double, 4>& near,
                       const std::array<double, 4>& far) {
  Value* outer = op.where(op.less(distance, 2), polynomial(op, distance, far), 0);
  return op.where(op.less(distance, 1), polynomial(op, distance, near), outer);
}

Value* keys_cubic(OpContext& op, Value* distance, double a) {
  return piecewise_cubic(op, distance, {a + 2, -(a + 3), 0, 1}, {a, -5 * a, 8 * a, -4 * a});
}

// Drops the taps outside the image, and scales the rest to sum to 1.
Value* normalise_inside(OpContext& op, const ResizedAxis& along, const Taps& taps) {
  constexpr double kLeastTotal = 1000.0 * std::numeric_limits<float>::min();
  Value* inside = op.logical_and(op.greater(taps.pixels, -1), op.less(taps.pixels, op.cast(along.from, DType::f32)));
  Value* weights = op.where(inside, taps.weights, 0);
  Value* total = op.reduce("ReduceSum", weights, Ints{1}, true);
  return op.where(op.less(op.emit("Abs", {total}), kLeastTotal), 0, op.div(weights, total));
}

// TensorFlow looks the weights up in a table, so a position counts only to 1/1024 of a pixel.
Outputs resize_bicubic(OpContext& op) {
  constexpr int kTableSteps = 1024;
  const Grid grid = read_grid(op);
  return resample(op, [&](const ResizedAxis& along) {
    Value* at = as_column(op, source_coordinates(op, along, grid));
    Value* below = op.emit("Floor", {at});
    Value* fraction = op.div(op.emit("Round", {op.mul(op.sub(at, below), kTableSteps)}), kTableSteps);
    Value* offsets = op.cast(op.ints({-1, 0, 1, 2}), DType::f32);
    Value* distance = op.emit("Abs", {op.sub(offsets, fraction)});
    Taps taps{.pixels = op.add(below, offsets),
              .weights = keys_cubic(op, distance, grid == Grid::centres ? -0.5 : -0.75)};
    if (grid == Grid::centres) taps.weights = normalise_inside(op, along, taps);
    return taps;
  });
}

// The window of an area resize that shrinks both axes by whole factors.
std::optional<Ints> whole_shrink(OpContext& op, Value* x) {
  const auto to = read_new_sizes(op, op.input(1))->ints();
  if (!to) return std::nullopt;
  Ints factors;
  for (const int64_t axis : {1, 2}) {
    const int64_t from = x->dim(axis).fixed().value_or(0);
    if (from == 0 || to->at(axis - 1) < 1 || from % to->at(axis - 1) != 0) return std::nullopt;
    factors.push_back(from / to->at(axis - 1));
  }
  return factors;
}

// Each input pixel counts by how much of it the output pixel covers.
Outputs resize_area(OpContext& op) {
  const Grid grid = read_grid(op);
  Value* x = op.with_rank(op.input(0), 4);
  if (const auto factors = whole_shrink(op, x); factors && grid == Grid::legacy) {
    const ImageFormat format;
    Value* image = format.to_onnx(op, op.cast(x, DType::f32));
    return format.from_onnx(op, op.emit("AveragePool", {image}, {{"kernel_shape", *factors}, {"strides", *factors}}));
  }
  return resample(op, [&](const ResizedAxis& along) {
    Value* step = pixel_step(op, along, grid);
    Value* outputs = as_column(op, float_range(op, along.to));
    Value* start = op.mul(outputs, step);
    Value* end = op.mul(op.add(outputs, 1), step);
    Value* pixels = op.add(op.emit("Floor", {start}), float_range(op, op.add(op.emit("Ceil", {step}), 1)));
    Value* covered = op.sub(op.min(op.add(pixels, 1), end), op.max(pixels, start));
    return Taps{.pixels = pixels, .weights = op.div(op.max(covered, 0), step)};
  });
}

Value* lanczos(OpContext& op, Value* distance, double radius) {
  constexpr double kCentre = 1e-3;
  Value* angle = op.mul(distance, std::numbers::pi);
  Value* waves = op.mul(op.emit("Sin", {angle}), op.emit("Sin", {op.div(angle, radius)}));
  Value* lobes = op.div(op.mul(waves, radius), op.mul(angle, angle));
  return op.where(op.greater(distance, radius), 0, op.where(op.greater(distance, kCentre), lobes, 1));
}

Value* gaussian(OpContext& op, Value* distance, double radius) {
  const double sigma = radius / 3;
  Value* bell = op.emit("Exp", {op.div(op.mul(distance, distance), -2 * sigma * sigma)});
  return op.where(op.less(distance, radius), bell, 0);
}

Value* box(OpContext& op, Value* distance, double /*radius*/) {
  return op.where(op.less(distance, 0.5), 1, op.where(op.greater(distance, 0.5), 0.0, 0.5));
}

Value* triangle(OpContext& op, Value* distance, double /*radius*/) { return op.max(op.sub(1, distance), 0); }

Value* catmull_rom(OpContext& op, Value* distance, double /*radius*/) { return keys_cubic(op, distance, -0.5); }

Value* mitchell(OpContext& op, Value* distance, double /*radius*/) {
  return piecewise_cubic(op, distance, {7.0 / 6, -2, 0, 8.0 / 9}, {-7.0 / 18, 2, -10.0 / 3, 16.0 / 9});
}

struct Kernel {
  std::string_view name;
  double radius;
  Value* (*weight)(OpContext& op, Value* distance, double radius);
};

const Kernel& read_kernel(OpContext& op) {
  static constexpr std::array<Kernel, 8> kKernels{{{"lanczos1", 1, lanczos},
                                                   {"lanczos3", 3, lanczos},
                                                   {"lanczos5", 5, lanczos},
                                                   {"gaussian", 1.5, gaussian},
                                                   {"box", 1, box},
                                                   {"triangle", 1, triangle},
                                                   {"keyscubic", 2, catmull_rom},
                                                   {"mitchellcubic", 2, mitchell}}};
  const auto& name = op.attr<std::string>("kernel_type");
  for (const Kernel& kernel : kKernels) {
    if (kernel.name == name) return kernel;
  }
  op.unsupported(cat("its kernel_type is ", name));
}

// With antialiasing the kernel widens as the image shrinks. A pixel whose centre falls outside the input is 0.
Outputs scale_and_translate(OpContext& op) {
  const Kernel& kernel = read_kernel(op);
  const bool antialias = op.flag("antialias");
  return resample(op, [&](const ResizedAxis& along) {
    Value* step = op.div(1, op.gather(op.with_rank(op.input(2), 1), along.axis - 1));
    Value* shift = op.mul(step, op.gather(op.with_rank(op.input(3), 1), along.axis - 1));
    Value* centres = as_column(op, op.sub(op.mul(op.add(float_range(op, along.to), 0.5), step), shift));
    Value* width = antialias ? op.max(step, 1) : op.scalar(DType::f32, 1);
    Value* reach = op.mul(width, kernel.radius);
    Value* size = op.cast(along.from, DType::f32);

    Value* first = op.max(op.emit("Ceil", {op.sub(op.sub(centres, reach), 0.5)}), 0);
    Value* count = op.min(op.add(op.mul(op.emit("Ceil", {reach}), 2), 1), size);
    Value* pixels = op.add(first, float_range(op, count));
    Value* distance = op.emit("Abs", {op.mul(op.sub(op.add(pixels, 0.5), centres), op.div(1, width))});
    Value* weights =
        normalise_inside(op, along, {.pixels = pixels, .weights = kernel.weight(op, distance, kernel.radius)});
    Value* outside = op.logical_or(op.less(centres, 0), op.greater(centres, size));
    return Taps{.pixels = pixels, .weights = op.where(outside, 0, weights)};
  });
}

}  // namespace

void add_resample(Table& table) {
  table.add("ResizeArea", resize_area);
  table.add("ResizeBicubic", resize_bicubic);
  table.add("ScaleAndTranslate", scale_and_translate);
}

}  // namespace pb2onnx::lower
