#include "read/tf/ops/constants.h"

namespace pb2onnx::tf {

Node& add_constant(Graph& graph, std::string name, Tensor tensor, Node* before) {
  Node& node = graph.add_node("Const", {}, {}, before);
  node.name = std::move(name);
  node.add_output({tensor.dtype()});
  node.attributes.set("dtype", tensor.dtype()).set("value", std::move(tensor), true);
  return node;
}

const Tensor* constant_behind(const Value* value) {
  while (value && value->producer()) {
    const Node& node = *value->producer();
    if (node.op == "Const") {
      const Attribute* held = node.attributes.find("value");
      return held ? std::get_if<Tensor>(&held->variant()) : nullptr;
    }
    if (node.op != "Identity" && node.op != "PlaceholderWithDefault") break;
    value = node.input(0);
  }
  return nullptr;
}

}  // namespace pb2onnx::tf
