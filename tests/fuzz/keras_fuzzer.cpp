// A Keras configuration, from its text to the ONNX graph. The weights are zeros of the shapes that the layers ask for.
#include <algorithm>
#include <cstring>
#include <random>
#include <string_view>
#include <vector>

#include "fuzzing.h"
#include "lower/lowering.h"
#include "read/keras/models.h"
#include "read/keras/store.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);  // NOLINT(readability-identifier-naming)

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

// The strings, numbers and words, and the lists of those.
std::vector<std::string_view> values_in(std::string_view text) {
  std::vector<std::string_view> values;
  for (size_t start = 0; start < text.size(); ++start) {
    if (start == 0 || std::string_view(":,[").find(text[start - 1]) == std::string_view::npos) continue;
    const size_t end = text[start] == '[' ? text.find_first_of("[]{", start + 1) : text.find_first_of(":,]}{", start);
    if (end == std::string_view::npos || text[end] == '{' || text[end] == '[') continue;
    values.push_back(text.substr(start, end - start + (text[start] == '[' ? 1 : 0)));
  }
  return values;
}

}  // namespace
}  // namespace pb2onnx::keras

// Few changes of bytes leave valid JSON, so most mutations put one value in the place of another.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most,
                                          unsigned seed) {  // NOLINT(readability-identifier-naming)
  constexpr std::string_view kOdd[] = {"0",   "1",    "-1",   "2",     "-7", "2147483647", "-2147483647", "1e30",
                                       "NaN", "null", "true", "false", "[]", "{}",         "\"\"",        "[[1,2]]"};
  std::minstd_rand random(seed);
  std::string text(reinterpret_cast<const char*>(data), size);
  const auto values = pb2onnx::keras::values_in(text);
  if (values.empty() || random() % 10 == 0) return LLVMFuzzerMutate(data, size, most);
  const std::string_view old = values[random() % values.size()];
  const std::string other(random() % 2 == 0 ? kOdd[random() % std::size(kOdd)] : values[random() % values.size()]);
  text.replace(static_cast<size_t>(old.data() - text.data()), old.size(), other);
  if (text.size() > most) return size;
  std::memcpy(data, text.data(), text.size());
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  pb2onnx::fuzzing::accepts([&] { pb2onnx::keras::convert_config({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
