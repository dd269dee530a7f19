// ONNX's checker, a part of the main graph at a time: on a whole large graph its tables of names are slow.
#pragma once

#include <onnx/checker.h>
#include <onnx/defs/schema.h>

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace pb2onnx {

[[noreturn]] void refuse_invalid_model(std::string_view reason);

// Each check refuses a model that fails it.
class Checker final : private onnx::ISchemaRegistry {
 public:
  Checker(int opset, int ir_version);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;

  void set_opsets(const std::map<std::string, int>& versions_by_domain);
  // `outer_names` are the main graph's tensors that the node's regions use.
  void check(const onnx::NodeProto& node, std::span<const std::string_view> outer_names) const;
  void check(const onnx::TensorProto& tensor) const;
  void check(const onnx::ValueInfoProto& end) const;
  // The names of the model's ends are the user's, so two tensors may have got the same.
  void define_end(std::string_view name);

 private:
  const onnx::OpSchema* GetSchema(const std::string& op, int newest, const std::string& domain) const override;

  int opset_;
  onnx::checker::CheckerContext context_;
  std::set<std::string> defined_ends_;
};

}  // namespace pb2onnx
