// Which tensors of a graph are meant as its outputs.
#pragma once

#include <string_view>

#include "read/tf/wire/program.h"
#include "support/strings.h"

namespace pb2onnx::tf {

struct LikelyOutputs {
  Strings tensors;  // in the file's order
  Strings runners_up{};
  // The graph holds more than the model, so a runner-up would take the outputs' place, and not join them.
  bool has_leftovers = false;
};

// `restore_op` loads the saved variables; empty where there is none.
LikelyOutputs likely_outputs(Program& program, std::string_view restore_op);

}  // namespace pb2onnx::tf
