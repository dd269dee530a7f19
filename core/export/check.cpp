#include <onnx/checker.h>

#include "export/draft.h"
#include "ir/onnx/op_set.h"
#include "ir/onnx/protos.h"

namespace pb2onnx {

void check_draft(Draft& draft, int opset) {
  for (const auto& [op, count] : draft.summary.ops) {
    if (const OpVersion* version = find_op_version(op, opset)) schema_of(*version);
  }

  // The checker wants a rank on each end, which TensorFlow does not; and data in each initializer, so the weights
  // stand in as inputs.
  onnx::GraphProto& graph = *draft.model->mutable_graph();
  std::vector<onnx::TypeProto::Tensor*> unranked;
  for (auto* ends : {graph.mutable_input(), graph.mutable_output()}) {
    for (onnx::ValueInfoProto& end : *ends) {
      if (!end.type().has_tensor_type() || end.type().tensor_type().has_shape()) continue;
      unranked.emplace_back(end.mutable_type()->mutable_tensor_type())->mutable_shape();
    }
  }
  const int input_count = graph.input_size();
  for (const Weight& weight : draft.weights) {
    if (weight.is_input) continue;
    onnx::ValueInfoProto& input = *graph.add_input();
    input.set_name(weight.name);
    write_type({weight.tensor.dtype(), to_dims(weight.tensor.shape())}, {}, *input.mutable_type());
  }

  try {
    onnx::checker::check_model(*draft.model);
  } catch (const onnx::checker::ValidationError& error) {
    refuse("invalid-model", cat("ONNX's checker rejects the converted model: ", error.what()),
           "This is a fault in pb2onnx, unless the graph is damaged. Please report it.");
  }

  graph.mutable_input()->DeleteSubrange(input_count, graph.input_size() - input_count);
  for (onnx::TypeProto::Tensor* tensor : unranked) tensor->clear_shape();
}

}  // namespace pb2onnx
