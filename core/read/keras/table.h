// Which function writes which of Keras's layers, and which of the ops that models use as layers.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "read/keras/signal.h"

namespace pb2onnx::keras {

class Call;

enum Trait : uint8_t {
  kPlain = 0,
  // Its output has its input's mask. Any other layer drops the mask, or sets one itself.
  kPassesMask = 1,
  // Its inputs are not cast to the layer's own type first.
  kKeepsTypes = 2,
  // It acts only while training, so none of its settings matters.
  kTrainsOnly = 4,
  // In a file from before Keras had it, a class of this name is the user's own.
  kSinceKeras2_11 = 8,
  kSinceKeras3 = 16,
};

struct Entry {
  // With a space between them. An op's is its class in Keras 3, or a TFOpLambda's function in Keras 2.
  const char* names;
  Signals (*write)(Call& call);
  int traits = kPlain;
  // For a function that serves several entries: the number of spatial axes, and TensorFlow's op.
  int rank = 0;
  const char* op = "";
  const char* limits = "";  // for the docs
};

using Entries = std::span<const Entry>;

struct Family {
  std::string_view title;
  Entries (*entries)();
  bool has_ops = false;
};

std::span<const Family> families();
// Null where there is none.
const Entry* find_layer(std::string_view kind);
const Entry* find_op(std::string_view name);

Entries model_layers();
Entries core_layers();
Entries activation_layers();
Entries convolution_layers();
Entries pooling_layers();
Entries normalisation_layers();
Entries merging_layers();
Entries reshaping_layers();
Entries recurrent_layers();
Entries attention_layers();
Entries image_layers();
Entries encoding_layers();
Entries op_layers();
Entries arithmetic_ops();
Entries shape_ops();
Entries network_ops();

}  // namespace pb2onnx::keras
