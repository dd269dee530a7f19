// How much we take. Each lies far above any real model; docs/formats.md lists them.
#pragma once

#include <cstdint>

namespace pb2onnx {

// In one graph or function, and in all once every call is inlined.
inline constexpr int64_t kMaxNodes = 1'000'000;
inline constexpr int64_t kMaxTensors = 4'000'000;
inline constexpr uint64_t kMaxEdgesAndAttributes = 16'000'000;
inline constexpr int64_t kMaxOutputsOfNode = 65'536;
inline constexpr int64_t kMaxRank = 254;
// Of calls, branches and loops; and of messages in a file.
inline constexpr int kMaxNesting = 64;
inline constexpr uint64_t kMaxConstantBytes = uint64_t{16} << 30;
inline constexpr int64_t kMaxStrings = 16'000'000;
// What must lie in the heap: a binary graph without its large tensors, a text graph with them, an index, an asset.
inline constexpr uint64_t kMaxHeldBytes = uint64_t{512} << 20;

}  // namespace pb2onnx
