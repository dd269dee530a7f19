// The ONNX model, checked and encoded, but for the bytes of its large tensors.
#pragma once

#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

#include "api/options.h"
#include "ir/model.h"

namespace pb2onnx {

struct Weight {
  std::string name;
  Tensor tensor;
};

struct Draft {
  onnx::ModelProto model;  // without its graph
  // The graph's fields, encoded.
  std::string nodes;
  std::string small_tensors;
  std::string ends;
  std::vector<Weight> weights;
  GraphSummary summary;
};

// The graph must be legal at the options' opset. Refuses a model that fails ONNX's checker.
void fill_draft(const Model& model, const Options& options, Draft& draft);

}  // namespace pb2onnx
