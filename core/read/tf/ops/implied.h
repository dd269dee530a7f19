// What some ops do beyond their own inputs and attributes, written into the graph so that their translators see it.
#pragma once

#include "ir/graph.h"
#include "read/tf/wire/program.h"

namespace pb2onnx::tf {

// Before pruning, while the control edges are there.
void spell_out_implied(Program& program, Graph& graph);

}  // namespace pb2onnx::tf
