#pragma once

#include <optional>
#include <vector>

namespace pb2onnx {

// What Builder::loop has learnt of one loop's carried values. An outer loop emits its body again whenever a shape
// changes; were each inner loop to start afresh, a nest would cost two to the power of its depth.
struct LoopMemory {
  // For each carried value, the axes whose size a turn changes. Nothing where a turn changes the rank.
  std::vector<std::optional<std::vector<bool>>> changing_axes;
};

}  // namespace pb2onnx
