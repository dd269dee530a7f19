// Tells the network in a graph from the training round it, by what the nodes compute.
#pragma once

#include <string_view>
#include <vector>

#include "read/tf/guess/flow.h"

namespace pb2onnx::tf {

struct Network {
  bool trains = false;
  Marks is_layer;       // brings weights and data together
  Marks follows_input;  // by its values or its sizes
  Marks follows_layer;  // by its values; in a graph without layers, follows an input
  // Needs no labels, loss, gradient or unsaved variable.
  Marks is_sound;
  // Sound, and follows a layer after which comes no other.
  Marks is_head;
  // The tensors of the heads that a loss would be computed from.
  NodeList predictions;
};

// `restore_op` loads the saved variables; empty where there is none.
Network find_network(const Flow& flow, std::string_view restore_op);

bool is_loss_op(std::string_view op);
// Multiplies, convolves or looks up: where a constant operand is a weight.
bool is_layer_op(std::string_view op);

}  // namespace pb2onnx::tf
