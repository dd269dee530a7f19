// A whole conversion of a TensorFlow.js graph model. The input is its JSON, and on the next line its one shard.
#include "fuzzing.h"
#include "json_mutator.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  return pb2onnx::fuzzing::mutate_json(data, size, most, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pb2onnx;
  const std::string text(data, data + size);
  const size_t end = std::min(text.find('\n'), size);
  const InputFile files[] = {{"model.json", memory_source(text.substr(0, end))},
                             {"shard0", memory_source(text.substr(std::min(end + 1, size)))}};
  fuzzing::DiscardingHost host;
  fuzzing::accepts([&] { convert(files, {}, host); });
  return 0;
}
