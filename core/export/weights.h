// How the weights are stored. These run after every pass that folds, which would undo them.
#pragma once

#include <utility>
#include <vector>

#include "api/options.h"
#include "api/report.h"
#include "ir/rewriter.h"

namespace pb2onnx {

// Stores what weights share, or a narrow type that they came in, and leaves the rest of their making to the runtime.
void store_once(Rewriter& rewriter);
// Stores the layers' float32 weights in fewer bits. Tells what became of each.
std::vector<StoredWeight> narrow_weights(Rewriter& rewriter, WeightType type);
// Corrects the verdicts that were given on the graph before these two.
void judge_stored_types(Rewriter& rewriter, std::vector<RuntimeVerdict>& verdicts);

// The floating constants of more than so many elements, each with its first user.
std::vector<std::pair<Value*, Node*>> large_floats(Rewriter& rewriter, int64_t most_left_out);
// Emits a node even where its inputs are constants.
Value* emit_unfolded(Builder& builder, std::string_view op, const Values& inputs, Attributes attributes, DType dtype,
                     const Ints& shape);

}  // namespace pb2onnx
