#include "ir/onnx/op_set.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "support/hash_index.h"

namespace onnx {
#define OP_VERSION(domain, op, since, ...)                      \
  class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, since, op); \
  template <>                                                   \
  OpSchema GetOpSchema<ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, since, op)>();
#include "ir/onnx/op_set.gen.inc"
#undef OP_VERSION
}  // namespace onnx

namespace pb2onnx {
namespace {

constexpr OpVersion kVersions[] = {
#define OP_VERSION(domain, op, since, inputs, outputs, ...) \
  {#op,                                                     \
   since,                                                   \
   std::string_view(#domain) == "OnnxML",                   \
   inputs,                                                  \
   outputs,                                                 \
   {__VA_ARGS__},                                           \
   onnx::GetOpSchema<onnx::ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, since, op)>},
#include "ir/onnx/op_set.gen.inc"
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

std::span<const OpVersion> all_op_versions() { return kVersions; }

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
  struct Slot {
    std::once_flag is_built;
    std::unique_ptr<onnx::OpSchema> schema;
  };
  static std::array<Slot, std::size(kVersions)> slots;
  Slot& slot = slots.at(&version - kVersions);
  std::call_once(slot.is_built, [&] {
    slot.schema = std::make_unique<onnx::OpSchema>(version.make_schema());
    slot.schema->Finalize();
  });
  return *slot.schema;
}

}  // namespace pb2onnx
