// Decoders that lie in a loop or in branches, as those of each picture of a batch do. No tensor of the main graph holds
// their results, so the pictures take the way that their files took.
#pragma once

#include <optional>
#include <string_view>

#include "ir/graph.h"

namespace pb2onnx::tf {

// The way of an input's strings to the one decoder that takes each of them.
struct Route {
  Nodes carriers;  // lists, and what only hands the strings on
  Values values;
  Node* decoder = nullptr;
  int batch_axes = 0;  // one for each loop
};

// Nothing where there is no such decoder, or the strings have another use.
std::optional<Route> route_of(Value& input);

// Takes the decoder out from behind an input that holds pictures, where the graph expects their files.
void bypass_decoders(Graph& graph, Value& input);

// The node itself if it decodes to one tensor, or one of the decoders that it chooses between. Null for any other node.
const Node* decoder_in(const Node& node);
// Hands each string on as it is, or as the bytes that it stands for.
bool hands_on(std::string_view op);

}  // namespace pb2onnx::tf
