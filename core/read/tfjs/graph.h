// Makes a graph model's JSON the GraphDef that TensorFlow would have for it.
#pragma once

#include <vector>

#include "read/tfjs/model_json.h"
#include "read/tfjs/weights.h"

namespace pb2onnx::tfjs {

struct RestoredGraph {
  Json graph_def;
  std::vector<Tensor> constants;  // a Const's value is its place here, as an integer
  Strings initialisers;           // the nodes that TensorFlow.js runs on loading
};

// Takes the resources out of the model's signature. Throws Json::exception, or tf::Malformed.
RestoredGraph restore_graph(Json& model, const Weights& weights);

}  // namespace pb2onnx::tfjs
