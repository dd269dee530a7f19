// The rules of `fuse_recurrent`, and what they share.
#pragma once

#include <string_view>

#include "ir/rewriter.h"

namespace pb2onnx::passes::recurrent {

// The inputs of ONNX's LSTM; GRU and RNN have the first six.
enum Input : uint8_t { kX, kW, kR, kBias, kLengths, kInitialHidden, kInitialMemory, kPeepholes, kInputCount };

// At a Loop.
Outcome fuse_loop(Node& loop, Rewriter& rewriter);
// What stands for each output of a counted Loop that has no mask. Throws Unfusable.
Values fused_outputs(Node& loop, Rewriter& rewriter);
// Of the whole graph. True if it fused a layer.
bool fuse_unrolled(const Topic& topic, Rewriter& rewriter);
// At a Concat of an unrolled layer's steps.
Outcome restack(Node& concat, Rewriter& rewriter);
// At a Gather.
Outcome take_final_state(Node& gather, Rewriter& rewriter);
// At an LSTM, GRU or RNN.
Outcome run_backwards(Node& layer, Rewriter& rewriter);
Outcome merge_directions(Node& backward, Rewriter& rewriter);
// At a Concat.
Outcome join_directions(Node& concat, Rewriter& rewriter);

// Whether the node is a Gather of the last index along `axis`.
bool takes_last(const Node& node, int64_t axis);
// What ONNX assumes for one direction.
Strings default_activations(std::string_view op);
// Leaves off the unused inputs at the end. Gives Y and the final states.
Values emit_layer(Builder& build, std::string_view op, Values inputs, Attributes attributes);

}  // namespace pb2onnx::passes::recurrent
