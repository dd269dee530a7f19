// What the fuzzers share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "api/problem.h"
#include "convert.h"
#include "read/tf/wire/wire.h"
#include "support/bytes.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

namespace pb2onnx::fuzzing {

inline InputFile file_of(const uint8_t* data, size_t size) {
  return {"model.pb", memory_source(std::string(reinterpret_cast<const char*>(data), size))};
}

// A few bytes may describe gigabytes of zeros, which would take the fuzzer's time to write.
class DiscardingHost final : public Host, private ByteSink {
 public:
  ByteSink& open(OutputKind /*kind*/, const std::string& /*name*/, uint64_t size) override {
    if (size > (1 << 22)) refuse("write-failed", "There is no room.");
    return *this;
  }

 private:
  void write(std::span<const std::byte> /*bytes*/) override {}
};

// Whether the work accepted its input. Any other exception ends the fuzzer, as a finding.
template <typename Work>
bool accepts(Work work) {
  try {
    work();
    return true;
  } catch (const Refusal&) {
    return false;
  } catch (const tf::Malformed&) {
    return false;
  }
}

}  // namespace pb2onnx::fuzzing
