// A Keras configuration, from its text to the ONNX graph. The weights are zeros of the shapes that the layers ask for.
#include <algorithm>
#include <string_view>
#include <vector>

#include "fuzzing.h"
#include "json_mutator.h"
#include "lower/lowering.h"
#include "read/keras/models.h"
#include "read/keras/store.h"

namespace pb2onnx::keras {
namespace {

void add_weights(const Layer& layer, Group& group) {
  constexpr int64_t kLargest = 16;
  for (const Weight& weight : layer.weights) {
    Ints shape = weight.shape;
    for (int64_t& size : shape) size = size == kUnknown ? 2 : std::min(size, kLargest);
    const Tensor zero = Tensor::scalar(weight.dtype == DType::i8 ? DType::i8 : DType::f32, 0);
    group.weights.push_back(
        {cat(layer.name, "/", weight.holder, "/", weight.name), tfjs::Weight{Tensor::repeating_last(zero, shape)}});
  }
  for (const auto& part : layer.parts) add_weights(*part, group);
}

void convert_config(std::string_view text) {
  const Config config = parse_config(text, "model.json");
  const Options options;
  const Dialect dialect{.is_keras3 = text.find("batch_shape") != std::string_view::npos};
  Module module;
  Network network{Canvas(module), options, dialect, [](const std::string&) { return "\n[UNK]\n1\n2"; }};
  const auto model = read_layers(config, dialect.is_keras3);
  const Ends ends = write_model(network, *model);
  Sketch& sketch = network.canvas.sketch;

  Store store{"model.h5", Store::Layout::by_layer};
  for (const auto& layer : model->parts) {
    add_weights(*layer, store.groups.emplace_back(Group{layer->name, {}}));
    if (store.groups.back().weights.empty()) store.groups.pop_back();
  }
  bind_weights(*model, store, sketch.flaws());
  Report report{.log = Log(false)};
  lower::lower_model(sketch.finish(ends, 0, options, report), options, report.log);
}

}  // namespace
}  // namespace pb2onnx::keras

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  return pb2onnx::fuzzing::mutate_json(data, size, most, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  pb2onnx::fuzzing::accepts([&] { pb2onnx::keras::convert_config({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
