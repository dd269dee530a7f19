// Which tensors of a graph are meant as its outputs.
#pragma once

#include "read/tf/wire/program.h"
#include "support/strings.h"

namespace pb2onnx::tf {

struct LikelyOutputs {
  Strings tensors;
  bool is_guess;  // as it is for a graph that trains
};

// Those that nothing uses, in the file's order, but for what training, saving and summaries leave behind.
LikelyOutputs likely_outputs(Program& program);

}  // namespace pb2onnx::tf
