// Which tensors of a graph are meant as its outputs.
#pragma once

#include <string_view>

#include "ir/strings.h"
#include "tf/program.h"

namespace pb2onnx::tf {

// Those that nothing uses, in the file's order, but for what training, saving and summaries leave behind.
Strings likely_outputs(Program& program);

// A Placeholder, or an op that takes from a queue or an iterator.
bool is_input_op(std::string_view op);

}  // namespace pb2onnx::tf
