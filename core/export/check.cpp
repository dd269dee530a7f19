#include "export/check.h"

#include "api/problem.h"
#include "ir/onnx/op_set.h"
#include "support/strings.h"

namespace pb2onnx {
namespace {

template <typename Check>
void refuse_unless_passed(const std::string& name, Check check) {
  try {
    check();
  } catch (const onnx::checker::ValidationError& error) {
    refuse_invalid_model(cat("ONNX's checker rejects ", name, ": ", error.what()));
  }
}

}  // namespace

void refuse_invalid_model(std::string_view reason) {
  refuse("invalid-model", cat("The converted model is not valid. ", reason),
         "This is a fault in pb2onnx, unless the graph is damaged. Please report it.");
}

Checker::Checker(int opset, int ir_version) : opset_(opset) {
  context_.set_ir_version(ir_version);
  context_.set_schema_registry(this);
}

const onnx::OpSchema* Checker::GetSchema(const std::string& op, int newest, const std::string& domain) const {
  const OpVersion* version = find_op_version(op, opset_);
  return version && version->since <= newest && domain == domain_of(op) ? &schema_of(*version) : nullptr;
}

void Checker::set_opsets(const std::map<std::string, int>& versions_by_domain) {
  context_.set_opset_imports({versions_by_domain.begin(), versions_by_domain.end()});
}

void Checker::check(const onnx::NodeProto& node, std::span<const std::string_view> outer_names) const {
  onnx::checker::LexicalScopeContext scope;
  for (const std::string_view name : outer_names) scope.add(std::string(name));
  refuse_unless_passed(node.name(), [&] { onnx::checker::check_node(node, context_, scope); });
}

void Checker::check(const onnx::TensorProto& tensor) const {
  refuse_unless_passed(tensor.name(), [&] { onnx::checker::check_tensor(tensor, context_); });
}

void Checker::check(const onnx::ValueInfoProto& end) const {
  // The checker wants a rank on each end, which TensorFlow does not.
  onnx::ValueInfoProto ranked = end;
  if (ranked.type().has_tensor_type()) ranked.mutable_type()->mutable_tensor_type()->mutable_shape();
  refuse_unless_passed(end.name(), [&] { onnx::checker::check_value_info(ranked, context_); });
}

void Checker::define_end(std::string_view name) {
  if (!defined_ends_.emplace(name).second) refuse_invalid_model(cat("Two tensors have the name ", name, "."));
}

}  // namespace pb2onnx
