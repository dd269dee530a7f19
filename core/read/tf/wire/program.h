// A GraphDef as it lies in the file: its nodes by name, and its functions and op definitions, each parsed on demand.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/attributes.h"
#include "read/tf/ops/op_kinds.h"
#include "read/tf/ops/op_spec.h"
#include "read/tf/proto/graph.pb.h"
#include "read/tf/wire/body.h"
#include "support/bytes.h"

namespace pb2onnx::tf {

struct Function {
  Body body;
  size_t parameter_count = 0;
  std::unordered_map<std::string, size_t> parameters{};
  Strings results{};          // edges, in order; empty where one is missing
  Strings control_results{};  // nodes
  // With all that it calls. Negative while that is being counted.
  int64_t inlined_size = -1;
  int nesting = 0;
  std::string recursive_callee{};
};

class Program {
 public:
  // `graph_def` is skimmed from `file`. `op_defs` may describe custom ops, and must outlive this. Throws Malformed.
  Program(std::string graph_def, std::shared_ptr<const ByteSource> file,
          const std::vector<std::string_view>& op_defs = {});

  // For a graph whose weights lie elsewhere: a Const's value is then an integer, its place among these.
  void hold_constants(std::vector<Tensor> constants) { constants_ = std::move(constants); }

  const Body& main() const { return main_; }
  // Null for an unknown op.
  const OpSpec* spec(std::string_view op);
  bool has_function(std::string_view name) const { return function_bytes_.contains(name); }
  bool has_functions() const { return !function_bytes_.empty(); }
  // Refuses where there is none, or it is damaged or nests too deep.
  const Function& function(std::string_view name) { return load_function(name, 0); }

  // As written, without those starting with `_`. A function's `bindings` give the values of placeholders such as $T.
  Attributes attributes(const NodeDef& node, const Attributes* bindings = nullptr);
  // One attribute, whatever its name.
  std::optional<Attribute> attribute(const NodeDef& node, std::string_view name);
  // Of a node of the main graph, from its attributes alone. Empty where they do not tell.
  DTypes input_types(const NodeDef& node) { return declared_types(node, &OpSpec::inputs); }
  DTypes output_types(const NodeDef& node) { return declared_types(node, &OpSpec::outputs); }
  // The functions that a node calls, or runs as its regions.
  Strings callees(const NodeDef& node);
  // This program and the nodes of another GraphDef.
  std::unique_ptr<Program> with_nodes(std::string_view graph_def) const;
  int producer_version() const { return versions_.producer(); }

 private:
  // A file may name any number of ops that differ in a few digits, which OpHash would not tell apart.
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };

  struct Decoded {
    std::string_view op;
    std::vector<std::string_view> entries;
    Attributes attributes;
  };

  const Function& load_function(std::string_view name, int depth);
  DTypes declared_types(const NodeDef& node, std::vector<ArgSpec> OpSpec::* side);
  Attributes decode_attributes(const NodeDef& node, const Attributes* bindings, bool& is_bound);
  void measure(Function& function, int depth);
  const proto::AttrEntry& parse_entry(std::string_view bytes);
  std::optional<Attribute> decode(const NodeDef& node, const proto::AttrValue& value) const;

  std::string bytes_;
  std::shared_ptr<const ByteSource> file_;
  std::vector<Tensor> constants_;
  Body main_;
  proto::GraphDef::Versions versions_;
  std::unordered_map<std::string_view, std::string_view> custom_ops_;
  std::unordered_map<std::string, std::optional<OpSpec>, TextHash, std::equal_to<>> specs_;
  std::unordered_map<std::string_view, std::string_view> function_bytes_;
  std::unordered_map<std::string_view, Function> functions_;
  // A network repeats a few kinds of layer, which share their attributes.
  std::vector<Decoded> decoded_;
  HashIndex decoded_index_;
  proto::AttrEntry entry_;  // reused, so that parsing an attribute seldom allocates
};

}  // namespace pb2onnx::tf
