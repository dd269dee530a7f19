#include "read/tf/workshop.h"

#include "read/limits.h"
#include "read/tf/ops/constants.h"

namespace pb2onnx::tf {
namespace {

constexpr uint64_t kBytesOfEmptyString = 16;

}  // namespace

bool Workshop::describe(Node& node, const NodeDef& definition, const Attributes* bindings) {
  node.attributes = program.attributes(definition, bindings);
  const OpSpec* spec = program.spec(definition.op);
  if (!spec) return false;
  if (node.op == "Const" || node.op == "HostConst") {
    if (!node.attributes.has("value")) refuse_invalid("has no value");
    node.op = "Const";
    if (!node.attributes.has("dtype")) node.attributes.set("dtype", node.attributes.get<Tensor>("value").dtype());
  }
  types.clear();
  for (const Value* input : node.inputs()) types.push_back(input ? input->dtype() : DType::unknown);
  spec->complete(node.attributes, types);
  size_t expected = 0;
  for (const ArgSpec& input : spec->inputs) expected += input.count(node.attributes);
  if (expected != types.size()) refuse_invalid(cat("has ", types.size(), " inputs, but its op takes ", expected));
  types.clear();
  for (const ArgSpec& output : spec->outputs) output.append_types(node.attributes, types);
  for (const DType type : types) node.add_output({type});
  return true;
}

void Workshop::charge(const Node& node, const NodeDef& definition) {
  held_bytes += node.name.size() + (node.inputs().size() * sizeof(Use));
  for (const std::string_view attribute : definition.attributes) held_bytes += attribute.size();
  const Tensor* value = node.op == "Const" && !node.outputs().empty() ? constant_behind(node.output()) : nullptr;
  if (!value || value->dtype() != DType::string) return;
  for (const std::string& text : value->strings()) held_bytes += text.size() + kBytesOfEmptyString;
}

void Workshop::check_size(const Module& module) const {
  if (held_bytes > kMaxHeldBytes) {
    refuse("too-large", cat("With its calls inlined, and without its weights, the graph is larger than the limit of ",
                            kMaxHeldBytes >> 20, " MiB."));
  }
  if (module.node_count() > 2 * kMaxNodes || module.value_count() > kMaxTensors) {
    refuse("too-large",
           cat("The graph is larger than the limit of ", kMaxNodes, " nodes or ", kMaxTensors, " tensors."));
  }
}

}  // namespace pb2onnx::tf
