// The tensors of a GraphDef's main graph, with what its attributes declare of them. One inside a call is named after
// the call, as `call/node:0`.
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

  // Every tensor that can be named.
  Strings list() const;

  // In the main graph: the end's own node, or the call that holds it.
  int node_of(const End& end) const { return place_of(body_, parse_edge(end.tensor).node).outermost; }
  DeclaredShape declared_shape(const NodeDef& node, int port);

 private:
  struct Place {
    const Body* body = nullptr;
    int node = kNoNode;
    int outermost = kNoNode;
  };

  Place place_of(const Body& body, std::string_view name, int depth = 0) const;
  std::vector<const Function*> functions_of(const NodeDef& node) const;
  void add_tensors(const Body& body, const std::string& prefix, Strings& names) const;
  DType declared_type(const Body& body, int node, int port);
  DType type_expected_of(const Body& body, int node, int port);
  DeclaredShape listed_shape(const NodeDef& node, std::string_view attribute, int port);

  Program& program_;
  const Body& body_;
  mutable Strings listed_;
};

}  // namespace pb2onnx::tf
