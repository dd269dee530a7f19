// The ONNX model as messages, but for the bytes of its large tensors.
#pragma once

#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

#include "ir/model.h"
#include "ir/options.h"

namespace pb2onnx {

struct Weight {
  std::string name;
  Tensor tensor;
  bool is_input;  // the graph lists it among its inputs too
};

struct Draft {
  google::protobuf::Arena arena;
  onnx::ModelProto* model = google::protobuf::Arena::CreateMessage<onnx::ModelProto>(&arena);
  std::vector<Weight> weights;
  GraphSummary summary;
};

// The graph must be legal at the options' opset.
void fill_draft(const Model& model, const Options& options, Draft& draft);

// Runs ONNX's checker, and refuses a model that fails it.
void check_draft(Draft& draft, int opset);

}  // namespace pb2onnx
