// Which checkpoint gives a .meta file its weights. A graph may be written once, and the weights at every step.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "read/reader.h"

namespace pb2onnx::tf {

// "model-1000" is step 1000 of the series "model". The step is empty where there is none, and has no leading zeros.
struct Stepped {
  std::string_view series;
  std::string_view step;
};

Stepped split_step(std::string_view prefix);

// The prefix that the folder's file `checkpoint` names; empty where there is no such file.
std::string listed_name(std::span<const InputFile> files, std::string_view folder);
// The same as tf.train.latest_checkpoint gives it: empty too where its index is not there.
std::string listed_checkpoint(std::span<const InputFile> files, std::string_view folder);

// The .meta file's own where the user named that file, and else the latest. Its own too where there is none at all.
std::string checkpoint_for(const Candidate& meta, const Options& options);

}  // namespace pb2onnx::tf
