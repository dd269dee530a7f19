// Tells the network in a graph from the training round it, by what the nodes compute.
#pragma once

#include <string_view>
#include <vector>

#include "read/tf/guess/flow.h"

namespace pb2onnx::tf {

struct Network {
  bool trains = false;
  Marks is_backward;    // is a gradient, or follows one
  Marks is_layer;       // brings weights and data together
  Marks follows_input;  // by its values or its sizes
  Marks is_data;        // follows an input by its values
  Marks follows_layer;  // by its values; in a graph without layers, follows an input
  // Needs no labels, loss, gradient or unsaved variable.
  Marks is_sound;
  // The sound layers after which comes no other, and the sound nodes that follow them.
  NodeList last_layers;
  Marks is_head;

  // Data that no layer has touched, as labels are.
  bool is_raw(int node) const { return node != kNoNode && is_data[node] && !follows_layer[node]; }
};

// `restore_op` loads the saved variables; empty where there is none.
Network find_network(const Flow& flow, std::string_view restore_op);

// Where the heads end, and the arithmetic of a loss or a metric begins.
NodeList find_predictions(const Flow& flow, const Network& network);

// Those of the outputs that only repeat another, in another copy of the network.
NodeList spare_copies(const Flow& flow, const Network& network, NodeList outputs);

bool is_loss_op(std::string_view op);
// Multiplies, convolves or looks up: where a constant operand is a weight.
bool is_layer_op(std::string_view op);

}  // namespace pb2onnx::tf
