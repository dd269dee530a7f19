#include "ir/build/taps.h"

namespace pb2onnx {

Value* spread_apart(Builder& build, Value* x, int64_t axis, int64_t factor, Value* fill) {
  if (factor == 1) return x;
  Ints pads(2 * (x->rank() + 1));
  pads[x->rank() + 1 + axis + 1] = factor - 1;
  Value* sizes =
      build.vector_of({build.shape(x, 0, axis), build.mul(build.size_of(x, axis), factor), build.shape(x, axis + 1)});
  return build.slice(build.reshape(build.pad(build.unsqueeze(x, {axis + 1}), pads, fill), sizes), 0, 1 - factor,
                     {axis});
}

Value* gather_taps(Builder& build, Value* x, const Window& window, int64_t first_axis, Value* fill) {
  x = pad_for_window(build, x, window, first_axis, fill);
  Value* kernel = run_time_kernel(build, window);
  Value* spans = run_time_spans(build, window);
  for (size_t i = window.rank(); i-- > 0;) {
    const int64_t axis = first_axis + static_cast<int64_t>(i);
    Value* limit = build.add(build.sub(build.size_of(x, axis), build.gather(spans, i)), 1);
    Value* starts = build.range(0, limit, window.strides[i]);
    Value* offsets = build.mul(build.range(0, build.gather(kernel, i)), window.dilations[i]);
    x = build.gather(x, build.add(build.unsqueeze(starts, {1}), offsets), axis);
  }
  return x;
}

Ints tap_axes(const Window& window, int64_t first_axis) {
  Ints axes = identity_permutation(std::ssize(window.kernel));
  for (int64_t& axis : axes) axis = first_axis + (2 * axis) + 1;
  return axes;
}

}  // namespace pb2onnx
