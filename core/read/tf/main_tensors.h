// The tensors of a GraphDef's main graph, with what its attributes declare of them.
#pragma once

#include "read/ends.h"
#include "read/tf/wire/program.h"

namespace pb2onnx::tf {

class MainTensors final : public TensorIndex {
 public:
  explicit MainTensors(Program& program) : program_(program), body_(program.main()) {}

  std::optional<std::string> find(std::string_view spelling) override;
  void declare(End& input, bool is_named) override;
  std::vector<std::string_view> names() const override;

  int node_of(const End& end) const { return body_.find(parse_edge(end.tensor).node); }
  DeclaredShape declared_shape(const NodeDef& node, int port);

 private:
  DType declared_type(int node, int port);
  DType type_expected_of(int node, int port);
  DeclaredShape listed_shape(const NodeDef& node, std::string_view attribute, int port);

  Program& program_;
  const Body& body_;
};

}  // namespace pb2onnx::tf
