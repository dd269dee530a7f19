// Sequential and functional models, which call their layers and name their tensors.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "read/keras/call.h"

namespace pb2onnx::keras {

// Writes the outermost model from placeholders, and gives its ends. A layer that cannot be written becomes a node that
// lowering refuses, so that one refusal names them all, and a cut can go round them.
Ends write_model(Network& network, Layer& model);

// What the two kinds of model share.

// What is known of a tensor without the layer that makes it.
struct Hint {
  const Config* shape = nullptr;
  const Config* dtype = nullptr;
};
using Hints = std::vector<Hint>;

Hint hint_from_reader(const Layer& reader);

// Names the outputs; the second call of `dense` is `dense_call2`. `hints` has one for each output that is used.
Signals call_member(Call& model, Layer& layer, Arguments arguments, const Hints& hints);
// With the mask that the model's call gives it.
Signal model_input(const Call& model, size_t index);
// To an InputLayer's type. A model also takes an input that lacks a last axis of 1, or has one too many.
Signal conform(Signal x, const Layer& input);

struct NamedReference {
  const Config* reference;
  std::string name;  // its key, where the ends are a dict
};

// `side` is "input_layers" or "output_layers".
std::vector<NamedReference> ends_of(const Layer& model, std::string_view side);
Signals functional(Call& call);

}  // namespace pb2onnx::keras
