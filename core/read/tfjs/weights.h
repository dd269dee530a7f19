// The weights of a TensorFlow.js model, graph or layers: a manifest cuts them from the shards, where they stay.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "ir/tensor/tensor.h"

namespace pb2onnx::tfjs {

struct Weight {
  struct Levels {
    double scale;
    double min;
  };

  // As in the shards. It is float16, uint8 or uint16 where a float32 weight was quantised; a Cast restores that.
  Tensor stored;
  // Of uint8 and uint16: the value is stored * scale + min.
  std::optional<Levels> levels{};
};

struct Weights {
  std::map<std::string, Weight, std::less<>> by_name;
  uint64_t bytes = 0;  // of the shards
};

// Among the user's files. Refuses a path that leaves the model's folder.
Strings shard_paths(const InputFile& model_json);

// Refuses where a shard is missing, or the shards' size is not the manifest's.
Weights read_weights(const InputFile& model_json, std::span<const InputFile> files);

}  // namespace pb2onnx::tfjs
