// A prediction is the last of the nodes at which a network may end, on the way from a last layer.
#include <algorithm>

#include "read/limits.h"
#include "read/tf/guess/network.h"

namespace pb2onnx::tf {
namespace {

// Takes a part of a prediction, or turns it into something else.
bool leaves_prediction(std::string_view op) {
  return is_one_of(op, {"StridedSlice", "Slice",  "Split",     "SplitV", "Unpack",      "Gather", "GatherV2",
                        "GatherNd",     "ArgMax", "ArgMin",    "TopKV2", "Log",         "Log1p",  "Neg",
                        "Abs",          "Square", "Sqrt",      "Pow",    "Cast",        "Round",  "Greater",
                        "GreaterEqual", "Less",   "LessEqual", "Equal",  "StopGradient"});
}

// A network may end with one of these; no loss starts with one.
bool finishes_prediction(std::string_view op) {
  return is_one_of(op, {"Softmax", "LogSoftmax", "Sigmoid", "Tanh", "AvgPool", "MaxPool", "Squeeze", "DepthToSpace",
                        "ResizeBilinear", "ResizeNearestNeighbor", "BatchToSpaceND"});
}

// TensorFlow 1 takes the Softmax of more than two axes between two Reshapes.
bool restores_softmax(const Flow& flow, int node) {
  const int softmax = flow.input(node, 0);
  return flow.op(node) == "Reshape" && flow.op(softmax) == "Softmax" && flow.op(flow.input(softmax, 0)) == "Reshape";
}

// What a loss takes as it is: for a cross entropy, or a difference from the labels.
Marks scored_nodes(const Flow& flow, const Network& network) {
  Marks is_scored(flow.size());
  for (int i = 0; i < flow.size(); ++i) {
    const bool is_difference = is_one_of(flow.op(i), {"Sub", "SquaredDifference"});
    if (network.is_backward[i] || (!is_difference && !is_loss_op(flow.op(i)))) continue;
    int own = flow.input(i, 0);
    int label = flow.input(i, 1);
    if (is_difference && network.is_raw(own)) std::swap(own, label);
    if (is_difference && !network.is_raw(label)) continue;
    // What is done to both only serves the loss.
    for (int steps = 0;
         steps < kMaxNesting && flow.op(own) == flow.op(label) && is_one_of(flow.op(own), {"Reshape", "Transpose"});
         ++steps) {
      own = flow.input(own, 0);
      label = flow.input(label, 0);
      if (flow.op(label) == "StopGradient") label = flow.input(label, 0);
    }
    if (own != kNoNode) is_scored[own] = true;
  }
  return is_scored;
}

}  // namespace

NodeList find_predictions(const Flow& flow, const Network& network) {
  const Marks is_scored = scored_nodes(flow, network);
  NodeList layer_of(flow.size(), kNoNode);
  for (const int layer : network.last_layers) layer_of[layer] = layer;
  Links earlier(flow.size());
  Marks has_probabilities(flow.size());    // of a node, by itself or before it
  Marks gives_probabilities(flow.size());  // of a layer
  NodeList ends;
  NodeList before;
  for (const int i : flow.order()) {
    const std::string_view op = flow.op(i);
    if (!network.is_head[i] || (layer_of[i] != i && leaves_prediction(op))) continue;
    earlier[i] = flow.earlier(i);
    for (const int source : earlier[i]) {
      if (layer_of[i] == kNoNode) layer_of[i] = layer_of[source];
      has_probabilities[i] = has_probabilities[i] || has_probabilities[source];
    }
    if (layer_of[i] == kNoNode || flow.nesting(i) > 0 || flow.is_chore(i)) continue;
    if (op == "Softmax" || op == "Sigmoid") has_probabilities[i] = gives_probabilities[layer_of[i]] = true;
    const bool leaves_region = is_one_of(op, {"Merge", "TensorArrayGatherV3", "TensorListStack"});
    const bool may_end = layer_of[i] == i || leaves_region || finishes_prediction(op) || restores_softmax(flow, i) ||
                         (op == "Identity" && flow.is_named(i)) || is_scored[i];
    if (!may_end || flow.plain_ports(i).empty()) continue;
    ends.push_back(i);
    before.insert(before.end(), earlier[i].begin(), earlier[i].end());
  }
  const Marks is_followed = reach(before, earlier);
  // Beside probabilities, logits are only for the loss.
  erase_if(ends, [&](int i) { return is_followed[i] || (gives_probabilities[layer_of[i]] && !has_probabilities[i]); });
  std::ranges::sort(ends);
  return ends;
}

}  // namespace pb2onnx::tf
