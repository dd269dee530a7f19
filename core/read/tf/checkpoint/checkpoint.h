// The tensors of a checkpoint. Each is verified when it is asked for, and then stays in its file.
#pragma once

#include <string>
#include <string_view>

#include "ir/tensor/tensor.h"
#include "read/tf/checkpoint/checkpoint_index.h"
#include "read/tf/source.h"

namespace pb2onnx::tf {

// The paths of the .data files that an index counts; none where it is damaged.
Strings shards_of(const InputFile& index);

class Checkpoint {
 public:
  // Refuses where the model has none beside it.
  explicit Checkpoint(const ModelSource& source);

  // `slice` is as RestoreV2 takes it: empty for all, or the whole shape and then each axis's part, as in "4 6 0,2:-".
  Tensor read(const std::string& key, std::string_view slice) const;

 private:
  proto::BundleEntry entry(const std::string& key, const std::string& name) const;
  Tensor stored(const proto::BundleEntry& entry, const std::string& name) const;
  Tensor assembled(const std::string& key, std::string_view slice) const;

  const ModelSource& source_;
  std::string prefix_;
  IndexEntries entries_;
  int shards_ = 1;
};

}  // namespace pb2onnx::tf
