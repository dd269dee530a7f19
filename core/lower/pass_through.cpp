#include "lower/lowering.h"

namespace pb2onnx::lower {

Outputs pass_through(OpContext& op, const Options& options) {
  constexpr Topic kCustomOps{"custom_op"};
  const Node& node = op.node();
  const auto chosen = options.custom_ops.find(node.op);
  const bool has_domain = chosen != options.custom_ops.end() && !chosen->second.empty();
  const std::string domain = has_domain ? chosen->second : "ai.onnx.converters.tensorflow";

  const Values inputs = op.input_range(0, op.input_count());
  // An op that nobody knows most likely gives the type that it is given.
  const DType likely = node.attributes.get("T", inputs.empty() ? DType::f32 : inputs[0]->dtype());
  std::vector<Type> types;
  for (const Value* output : node.outputs())
    types.push_back({output->dtype() == DType::unknown ? likely : output->dtype()});

  // The domain is part of the op, so that no rewrite takes it for ONNX's op of the same name.
  Node& custom = op.emit_typed(cat(domain, "::", node.op), inputs, node.attributes, types);
  custom.domain = domain;
  op.warn(kCustomOps, cat("Left ", node.op, " (", node.name, ") untranslated in the domain ", domain,
                          ". The runtime needs a kernel of your own for it."));
  return custom.outputs();
}

}  // namespace pb2onnx::lower
