// A whole conversion of a TensorFlow Lite file. Most of its numbers are small indices, sizes and codes, so most
// mutations put another small number in a word: that passes the verifier, and reaches what lies behind it.
#include <cstring>
#include <random>

#include "fuzzing.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);  // NOLINT(readability-identifier-naming)

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned int seed) {
  std::minstd_rand random(seed);
  if (size < sizeof(int32_t) || random() % 3 == 0) return LLVMFuzzerMutate(data, size, room);
  const auto number = static_cast<int32_t>(random() % (random() % 2 == 0 ? 8 : 212)) - 2;
  std::memcpy(data + (random() % (size / sizeof number) * sizeof number), &number, sizeof number);
  return size;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pb2onnx;
  const InputFile file = fuzzing::file_of(data, size);
  Options options;
  options.dequantize = size % 2 == 1;
  fuzzing::DiscardingHost host;
  fuzzing::accepts([&] { convert({&file, 1}, options, host); });
  // Only a large file is searched for its weights before it is read.
  if (size % 8 == 4) {
    const InputFile padded{"model.tflite", memory_source(std::string(data, data + size).append(1 << 20, '\0'))};
    fuzzing::accepts([&] { inspect({&padded, 1}, options); });
  }
  return 0;
}
