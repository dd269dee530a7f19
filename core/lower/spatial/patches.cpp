// Ops that see every element of each window: patch extraction and grey-scale dilation.
#include <cstddef>
#include <cstdint>

#include "lower/spatial/image_format.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// [batch, spatial..., channels] -> [batch, window 1, tap 1, ..., window n, tap n, channels], with one Gather an axis.
Value* gather_windows(OpContext& op, Value* x, const Window& window, const Operand& fill) {
  x = pad_for_window(op, x, window, 1, fill);
  Value* kernel = run_time_kernel(op, window);
  Value* last_starts = op.sub(op.shape(x, 1, -1), run_time_spans(op, window));
  for (int64_t axis = std::ssize(window.kernel) - 1; axis >= 0; --axis) {
    Value* starts = op.range(0, op.add(op.gather(last_starts, axis), 1), window.strides[axis]);
    Value* taps = op.mul(op.range(0, op.gather(kernel, axis)), window.dilations[axis]);
    x = op.gather(x, op.add(op.unsqueeze(starts, {1}), taps), axis + 1);
  }
  return x;
}

Value* extract_patches(OpContext& op, const ImageFormat& format, Ints rates) {
  const Ints kernel = format.spatial_part(op, op.attr<Ints>("ksizes"), "ksizes");
  const Ints strides = format.spatial_part(op, op.attr<Ints>("strides"), "strides");
  const Window window = read_window(op, format, to_dims(kernel), strides, std::move(rates));
  Value* x = op.with_rank(op.input(0), format.rank);

  Ints taps_last{0};
  for (const int64_t first : {1, 2}) {
    for (int64_t axis = 0; axis < format.rank - 2; ++axis) taps_last.push_back(first + (2 * axis));
  }
  taps_last.push_back(std::ssize(taps_last));
  Value* patches = op.transpose(gather_windows(op, x, window, 0), taps_last);
  Value* depth = op.mul(op.size_of(x, -1), element_count(kernel));
  return op.reshape(patches, op.vector_of({op.shape(patches, 0, format.rank - 1), depth}));
}

Outputs extract_image_patches(OpContext& op) {
  const ImageFormat format;
  return extract_patches(op, format, format.spatial_part(op, op.attr<Ints>("rates"), "rates"));
}

Outputs extract_volume_patches(OpContext& op) { return extract_patches(op, {.rank = 5}, {1, 1, 1}); }

// The maximum of input plus filter over each window. Taps outside the input do not count, and a window with none
// inside gives the type's lowest finite value.
Outputs dilation2d(OpContext& op) {
  const ImageFormat format;
  Value* x = op.with_rank(op.input(0), format.rank);
  Value* filter = op.with_rank(op.input(1), 3);
  const Ints strides = format.spatial_part(op, op.attr<Ints>("strides"), "strides");
  const Ints rates = format.spatial_part(op, op.attr<Ints>("rates"), "rates");
  Window window = read_window(op, format, {filter->dim(0), filter->dim(1)}, strides, rates);
  window.kernel_sizes = op.shape(filter, 0, 2);
  const DType dtype = x->dtype();
  Value* lowest = op.scalar(dtype, lowest_value(dtype));

  const auto level = filter->uniform_value();
  if (level && (*level == 0 || is_floating(dtype))) {
    Value* image = format.to_onnx(op, x);
    if (window.is_dilated() && window.is_same) {
      image = pad_for_window(op, image, window, 2, lowest);
      window = without_padding(window);
    }
    Value* maxima = format.from_onnx(op, max_pool(op, image, window));
    return *level == 0 ? maxima : op.add(maxima, *level);
  }

  Value* sums = op.add(gather_windows(op, x, window, lowest), op.unsqueeze(filter, {1}));
  if (window.is_same && !is_floating(dtype)) {
    // The lowest integer does not absorb what is added to it, as the lowest float does.
    Value* inside = op.fill(op.vector_of({1, op.shape(x, 1, 3), 1}), op.scalar(DType::f32, 1));
    sums = op.where(op.greater(gather_windows(op, inside, window, 0), 0), sums, lowest);
  }
  return op.reduce("ReduceMax", sums, Ints{2, 4});
}

}  // namespace

void add_patches(Table& table) {
  table.add("ExtractImagePatches", extract_image_patches);
  table.add("ExtractVolumePatches", extract_volume_patches);
  table.add("Dilation2D", dilation2d);
}

}  // namespace pb2onnx::lower
