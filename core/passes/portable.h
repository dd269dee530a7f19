// The ends of a model as a deployment wants them, and spellings that more runtimes get right.
#pragma once

#include "api/options.h"
#include "ir/model.h"
#include "ir/rewriter.h"

namespace pb2onnx::passes {

// These cost the default runtime nothing, so every model gets them. After the layout sweep.
void spell_portably(Rewriter& rewriter);
// Gives inputs the types that the options name. After `spell_portably`, whose Casts it may then drop.
void retype_inputs(Model& model, const Options& options, Rewriter& rewriter);

}  // namespace pb2onnx::passes
