// What feeds data is no part of the model: where a graph decodes or parses its input, the result is the input.
#pragma once

#include <string>
#include <vector>

#include "ir/model.h"
#include "read/ends.h"

namespace pb2onnx::tf {

struct Decoding {
  End encoded;               // the old input; without a tensor where a constant stood for it
  std::vector<End> decoded;  // the new ones
  std::string op;
  std::string node;
};

// The model's graph must have its regions. A decoder in the main graph is cut off at its outputs. Where one lies in a
// loop or a branch, the old input's tensor gets the new type, and `bypass_decoders` must follow.
std::vector<Decoding> find_decodings(const Model& model);

// Takes the decoders out from behind an input that holds pictures, where the graph expects their files.
void bypass_decoders(Graph& graph, Value& input);

// What the caller must now do. `names` are those of the new inputs that the model has.
std::string describe_decoding(const Decoding& decoding, const Strings& names);

}  // namespace pb2onnx::tf
