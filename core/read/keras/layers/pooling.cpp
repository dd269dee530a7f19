#include <algorithm>

#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {
namespace {

Signal pool(Signal x, std::string_view op, const Window& window) {
  if (x.rank() == 3) return pool(x.expand(1), op, window.with_rows()).squeeze(1);
  return x.op(op, {}, window.output_shape(x, x.size(-1)),
              window.attributes().set("ksize", with_batch_and_channels(window.sizes)));
}

Signals pooling(Call& call) {
  const Config& sizes = call["pool_size"];
  const Window window =
      Window::of(sizes, call["strides"].is_none() ? sizes : call["strides"], {}, call["padding"], call.entry.rank);
  call.input().require_rank(call.entry.rank + 2);
  return {from_channels_last(call, pool(to_channels_last(call, call.input()), call.entry.op, window))};
}

Ints spatial_axes(const Call& call) {
  call.input().require_rank(call.entry.rank + 2);
  const int64_t first = call.is_channels_first() ? 2 : 1;
  return count_from(first, first + call.entry.rank);
}

Signals global_pooling(Call& call) {
  return {call.input().reduce(call.entry.op, spatial_axes(call), call["keepdims"].flag())};
}

Signals masked_average(Call& call) {
  if (!call.mask()) return global_pooling(call);
  const Signal x = call.input();
  const Signal mask = call.mask().expand(call.is_channels_first() ? 1 : 2);
  const Signal kept = call.is_keras3() ? mask.choose(x, x.number(0)) : x * mask.to(x.dtype());
  const auto sum = [&](Signal steps) { return steps.reduce("Sum", spatial_axes(call), call["keepdims"].flag()); };
  return {sum(kept) / sum(mask.to(x.dtype()))};
}

// Window i of n runs from floor(i * size / n) to ceil((i + 1) * size / n), and the axes can be pooled in turn.
Signals adaptive_pooling(Call& call) {
  constexpr int64_t kMostWindows = 1024;
  const Ints counts = call["output_size"].per_axis(call.entry.rank);
  if (std::ranges::max(counts) > kMostWindows) call["output_size"].refuse_value();
  Signal x = call.input();
  const Ints axes = spatial_axes(call);
  for (size_t i = 0; i < axes.size(); ++i) {
    const Signal size = x.length(axes[i]);
    Signals windows;
    for (int64_t window = 0; window < counts[i]; ++window) {
      const Signal first = (size * x.integer(window)).apply("FloorDiv", x.integer(counts[i]));
      const Signal end =
          (size * x.integer(window + 1) + x.integer(counts[i] - 1)).apply("FloorDiv", x.integer(counts[i]));
      windows.push_back(x.slice(axes[i], first, end - first).reduce(call.entry.op, {axes[i]}, true));
    }
    x = concat(windows, axes[i]);
  }
  return {x};
}

constexpr Entry kLayers[] = {
    {"MaxPooling1D", pooling, kPlain, 1, "MaxPool"},
    {"MaxPooling2D", pooling, kPlain, 2, "MaxPool"},
    {"MaxPooling3D", pooling, kPlain, 3, "MaxPool3D"},
    {"AveragePooling1D", pooling, kPlain, 1, "AvgPool"},
    {"AveragePooling2D", pooling, kPlain, 2, "AvgPool"},
    {"AveragePooling3D", pooling, kPlain, 3, "AvgPool3D"},
    {"GlobalMaxPooling1D", global_pooling, kPlain, 1, "Max"},
    {"GlobalMaxPooling2D", global_pooling, kPlain, 2, "Max"},
    {"GlobalMaxPooling3D", global_pooling, kPlain, 3, "Max"},
    {"GlobalAveragePooling1D", masked_average, kPlain, 1, "Mean"},
    {"GlobalAveragePooling2D", global_pooling, kPlain, 2, "Mean"},
    {"GlobalAveragePooling3D", global_pooling, kPlain, 3, "Mean"},
    {"AdaptiveMaxPooling1D", adaptive_pooling, kSinceKeras3, 1, "Max"},
    {"AdaptiveMaxPooling2D", adaptive_pooling, kSinceKeras3, 2, "Max"},
    {"AdaptiveMaxPooling3D", adaptive_pooling, kSinceKeras3, 3, "Max"},
    {"AdaptiveAveragePooling1D", adaptive_pooling, kSinceKeras3, 1, "Mean"},
    {"AdaptiveAveragePooling2D", adaptive_pooling, kSinceKeras3, 2, "Mean"},
    {"AdaptiveAveragePooling3D", adaptive_pooling, kSinceKeras3, 3, "Mean"},
};

}  // namespace

Entries pooling_layers() { return kLayers; }

}  // namespace pb2onnx::keras
