#include "target/op_set.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <memory>
#include <span>
#include <unordered_map>

#include "support/hash_index.h"
#include "target/target.h"

namespace onnx {
#define OP_VERSION(domain, op, since, ...)                      \
  class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, since, op); \
  template <>                                                   \
  OpSchema GetOpSchema<ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, since, op)>();
#include "target/op_set.gen.inc"
#undef OP_VERSION
}  // namespace onnx

namespace pb2onnx {
namespace {

// By name, then by version.
constexpr OpVersion kVersions[] = {
#define OP_VERSION(domain, op, since, inputs, outputs, has_kernel, ...) \
  {#op,                                                                 \
   since,                                                               \
   std::string_view(#domain) == "OnnxML",                               \
   inputs,                                                              \
   outputs,                                                             \
   {__VA_ARGS__},                                                       \
   has_kernel,                                                          \
   onnx::GetOpSchema<onnx::ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, since, op)>},
#include "target/op_set.gen.inc"
#undef OP_VERSION
};

}  // namespace

int ml_opset(int opset) {
  if (opset < 16) return 2;
  return opset < 20 ? 3 : 4;
}

std::string_view domain_of(std::string_view op) {
  return op == "LabelEncoder" || op == "CategoryMapper" ? kMlDomain : "";
}

const OpVersion* find_op_version(std::string_view op, int opset) {
  static const auto versions_by_op = [] {
    std::unordered_map<std::string_view, std::span<const OpVersion>, OpHash> all;
    for (const OpVersion& version : kVersions) {
      std::span<const OpVersion>& versions = all[version.op];
      versions = {versions.empty() ? &version : versions.data(), versions.size() + 1};
    }
    return all;
  }();
  const auto versions = versions_by_op.find(op);
  if (versions == versions_by_op.end()) return nullptr;
  const OpVersion* found = nullptr;
  for (const OpVersion& version : versions->second) {
    if (version.since <= (version.is_ml ? ml_opset(opset) : opset)) found = &version;
  }
  return found;
}

const onnx::OpSchema& schema_of(const OpVersion& version) {
  static std::array<std::unique_ptr<onnx::OpSchema>, std::size(kVersions)> built;
  std::unique_ptr<onnx::OpSchema>& schema = built.at(&version - kVersions);
  if (!schema) {
    schema = std::make_unique<onnx::OpSchema>(version.make_schema());
    schema->Finalize();
  }
  return *schema;
}

bool Target::has(std::string_view op) const { return find_op_version(op, opset) != nullptr; }

bool Target::runs(std::string_view op, DType dtype) const {
  const OpVersion* version = find_op_version(op, opset);
  return version && (version->inputs.empty() || version->takes(version->input_group(0), dtype));
}

}  // namespace pb2onnx
