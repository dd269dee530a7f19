#include <algorithm>

#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {
namespace {

struct Prepared {
  Signal x;  // channels last, and padded where the layer is causal
  Window window;
};

Prepared prepare(const Call& call) {
  refuse_if_theano(call);
  const bool is_causal = call["padding"].is("causal") && call.entry.rank == 1;
  const Config valid;
  Prepared prepared{to_channels_last(call, call.input().to(call.dtype())),
                    Window::of(call["kernel_size"], call["strides"], call["dilation_rate"],
                               is_causal ? valid : call["padding"], call.entry.rank)};
  prepared.x.require_rank(call.entry.rank + 2);
  if (is_causal) prepared.x = pad(prepared.x, {prepared.window.span(0) - 1, 0});
  return prepared;
}

Signal kernel_of(const Call& call, std::string_view name, Ints sizes, int64_t inputs, int64_t outputs) {
  sizes.push_back(inputs);
  sizes.push_back(outputs);
  return kernel_weight(call, name, sizes);
}

Signals finish(const Call& call, Signal y) { return {activate(call, from_channels_last(call, add_bias(call, y)))}; }

Signals conv(Call& call) {
  call.ignore("rank");
  auto [x, window] = prepare(call);
  const int64_t groups = call["groups"].is_none() ? 1 : call["groups"].positive();
  const int64_t channels = x.size(-1) == kUnknown ? kUnknown : x.size(-1) / groups;
  return finish(
      call, convolve(x, kernel_of(call, "kernel", window.sizes, channels, call["filters"].positive()), window, groups));
}

Signal convolve_depthwise(Signal x, Signal kernel, const Window& window) {
  if (x.rank() == 3) return convolve_depthwise(x.expand(1), kernel.expand(0), window.with_rows()).squeeze(1);
  return x.op("DepthwiseConv2dNative", {kernel}, window.output_shape(x, size_product(x.size(-1), kernel.size(-1))),
              window.attributes());
}

// Keras 2 writes `groups` for these layers too, and never reads it.
Signal depthwise_part(const Call& call, std::string_view name) {
  call.ignore("groups rank");
  auto [x, window] = prepare(call);
  const int64_t multiplier = call["depth_multiplier"].is_none() ? 1 : call["depth_multiplier"].positive();
  return convolve_depthwise(x, kernel_of(call, name, window.sizes, x.size(-1), multiplier), window);
}

Signals depthwise_conv(Call& call) {
  call.ignore("filters");
  return finish(call, depthwise_part(call, call.is_keras3() ? "kernel" : "depthwise_kernel"));
}

Signals separable_conv(Call& call) {
  const Signal x = depthwise_part(call, "depthwise_kernel");
  const Ints ones(static_cast<size_t>(call.entry.rank), 1);
  const Signal kernel = kernel_of(call, "pointwise_kernel", ones, x.size(-1), call["filters"].positive());
  return finish(call, convolve(x, kernel, {ones, ones, ones, false}));
}

// `extra` is how much each axis gains beyond its stride's multiple.
Signal convolve_transposed(Signal x, Signal kernel, const Window& window, Ints extra) {
  if (x.rank() == 3)
    return convolve_transposed(x.expand(1), kernel.expand(0), window.with_rows(), {0, extra[0]}).squeeze(1);
  Signals sizes{x.length(0)};
  Ints shape{x.size(0)};
  for (size_t i = 0; i < extra.size(); ++i) {
    const int64_t axis = static_cast<int64_t>(i) + 1;
    const int64_t multiple = size_product(x.size(axis), window.strides[i]);
    sizes.push_back(x.length(axis) * x.integer(window.strides[i]) + x.integer(extra[i]));
    shape.push_back(multiple == kUnknown ? kUnknown : multiple + extra[i]);
  }
  sizes.push_back(x.integer(kernel.size(-2)));
  shape.push_back(kernel.size(-2));
  return stack(sizes).op(x.rank() == 4 ? "Conv2DBackpropInput" : "Conv3DBackpropInputV2", {kernel, x}, shape,
                         window.attributes());
}

Signals conv_transpose(Call& call) {
  if (call["groups"].integer(1) != 1) call["groups"].refuse_value();
  if (call["padding"].is("causal")) call["padding"].refuse_value();
  auto [x, window] = prepare(call);
  const Config& given = call["output_padding"];
  Ints extra;
  for (size_t i = 0; i < window.sizes.size(); ++i) {
    const int64_t span = window.span(i);
    const int64_t stride = window.strides[i];
    if (given.is_none()) {
      extra.push_back(window.is_same ? 0 : std::max<int64_t>(span - stride, 0));
    } else {
      extra.push_back((window.is_same ? span % 2 : span) - stride + (given.is_list() ? given.at(i) : given).integer());
    }
  }
  const Signal kernel = kernel_of(call, "kernel", window.sizes, call["filters"].positive(), x.size(-1));
  return finish(call, convolve_transposed(x, kernel, window, extra));
}

// Each place has a matrix of its own for its patch.
Signals locally_connected(Call& call) {
  if (call["implementation"].integer(1) != 1) call["implementation"].refuse_value();
  if (call.is_channels_first()) call["data_format"].refuse_value();
  auto [x, window] = prepare(call);
  const int64_t filters = call["filters"].positive();
  const Ints shape = window.output_shape(x, filters);
  const Signal images = x.rank() == 3 ? x.expand(1) : x;
  if (x.rank() == 3) window = window.with_rows();
  const int64_t patch = size_product(size_product(window.sizes[0], window.sizes[1]), x.size(-1));
  Attributes attributes = window.attributes();
  attributes.set("ksizes", with_batch_and_channels(window.sizes)).set("rates", Ints(4, 1));
  const Signal patches = images.op("ExtractImagePatches", {}, window.output_shape(images, patch), attributes);
  const Signal rows = patches.reshape({x.length(0), patches.length(1) * patches.length(2), patches.length(3)});
  Signal y = einsum("bpi,pio->bpo", rows, call.weight("kernel", {rows.size(1), patch, filters}));
  if (x.rank() == 4) y = y.reshape({x.length(0), patches.length(1), patches.length(2), x.integer(filters)});
  if (call["use_bias"].flag(true)) y = y + call.weight("bias", Ints(shape.begin() + 1, shape.end()));
  return {activate(call, y)};
}

constexpr const char* kLocal = "`implementation=1`, channels last.";
constexpr Entry kLayers[] = {
    {"Conv1D", conv, kPlain, 1},
    {"Conv2D", conv, kPlain, 2},
    {"Conv3D", conv, kPlain, 3},
    {"DepthwiseConv1D", depthwise_conv, kPlain, 1},
    {"DepthwiseConv2D", depthwise_conv, kPlain, 2},
    {"SeparableConv1D", separable_conv, kPlain, 1},
    {"SeparableConv2D", separable_conv, kPlain, 2},
    {"Conv1DTranspose", conv_transpose, kPlain, 1},
    {"Conv2DTranspose", conv_transpose, kPlain, 2},
    {"Conv3DTranspose", conv_transpose, kPlain, 3},
    {"LocallyConnected1D", locally_connected, kPlain, 1, "", kLocal},
    {"LocallyConnected2D", locally_connected, kPlain, 2, "", kLocal},
};

}  // namespace

Entries convolution_layers() { return kLayers; }

void refuse_if_theano(const Call& call) {
  if (!call.network.dialect.is_theano) return;
  refuse("unsupported-layer", "it was saved with Theano, whose kernels are mirrored, and today's Keras overlooks that",
         "Load the model in Keras 2.2 on TensorFlow, which converts them, and save it again.");
}

Signal to_channels_last(const Call& call, Signal x) { return call.is_channels_first() ? x.move_axis(1, -1) : x; }
Signal from_channels_last(const Call& call, Signal x) { return call.is_channels_first() ? x.move_axis(-1, 1) : x; }

Window Window::of(const Config& sizes, const Config& strides, const Config& dilations, const Config& padding,
                  int64_t rank) {
  if (sizes.is_none()) sizes.refuse_value();
  if (!has_word("valid same VALID SAME", padding.text("valid"))) padding.refuse_value();
  return {sizes.per_axis(rank), strides.per_axis(rank), dilations.per_axis(rank),
          padding.is("same") || padding.is("SAME")};
}

Ints Window::output_shape(Signal x, int64_t channels) const {
  x.require_rank(std::ssize(sizes) + 2);
  Ints shape = x.shape();
  for (size_t i = 0; i < sizes.size(); ++i) {
    int64_t& size = shape[i + 1];
    if (size != kUnknown) size = (size - (is_same ? 1 : span(i)) + strides[i]) / strides[i];
  }
  shape.back() = channels;
  return shape;
}

Window Window::with_rows() const { return {{1, sizes[0]}, {1, strides[0]}, {1, dilations[0]}, is_same}; }

Attributes Window::attributes() const {
  Attributes all{{"strides", with_batch_and_channels(strides)}, {"padding", is_same ? "SAME" : "VALID"}};
  if (std::ranges::max(dilations) > 1) all.set("dilations", with_batch_and_channels(dilations));
  return all;
}

Ints with_batch_and_channels(Ints list) {
  list.insert(list.begin(), 1);
  list.push_back(1);
  return list;
}

Signal convolve(Signal x, Signal kernel, const Window& window, int64_t groups) {
  return x.op("Conv", {kernel}, window.output_shape(x, kernel.size(-1)), window.attributes().set("groups", groups));
}

}  // namespace pb2onnx::keras
