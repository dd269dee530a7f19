// A GraphDef as it lies in the file: its nodes by name, and its functions and op definitions, each parsed on demand.
#pragma once

#include <google/protobuf/arena.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/attributes.h"
#include "ir/bytes.h"
#include "tf/op_spec.h"
#include "tf/proto/graph.pb.h"

namespace pb2onnx::tf {

// An input of a node: `^node`, `node`, `node:port`, or in a function `node:output:port`.
struct EdgeName {
  std::string_view node;
  std::string_view output;
  int port = 0;
  bool is_control = false;
};

EdgeName parse_edge(std::string_view text);

// The nodes of the main graph or of a function.
class Body {
 public:
  using NodeDefs = google::protobuf::RepeatedPtrField<proto::NodeDef>;
  static constexpr int kMissing = -1;

  explicit Body(const NodeDefs& nodes);

  int size() const { return nodes_->size(); }
  const proto::NodeDef& operator[](int index) const { return (*nodes_)[index]; }
  int find(std::string_view name) const;
  bool has_namesake(int index) const { return has_namesake_[index]; }
  // Whether it holds TensorFlow 1's control flow.
  bool has_switches() const { return has_switches_; }

 private:
  size_t slot_of(std::string_view name) const;

  const NodeDefs* nodes_;
  std::vector<int> slots_;  // open addressing: one allocation, however many nodes
  std::vector<bool> has_namesake_;
  bool has_switches_ = false;
};

struct Function {
  const proto::FunctionDef& definition;
  Body body;
  std::unordered_map<std::string_view, size_t> parameters{};
  // With all that it calls. Negative while that is being counted.
  int64_t inlined_size = -1;
  int nesting = 0;
  std::string recursive_callee{};

  const std::string& name() const { return definition.signature().name(); }
};

class Program {
 public:
  // `graph_def` is skimmed from `file`. `op_defs` may describe custom ops, and must outlive this. Throws Malformed.
  Program(std::string_view graph_def, std::shared_ptr<const ByteSource> file,
          std::vector<std::string_view> op_defs = {});

  const Body& main() const { return main_; }
  // Null for an unknown op.
  const OpSpec* spec(const std::string& op);
  bool has_function(std::string_view name) const { return function_bytes_.contains(name); }
  bool has_functions() const { return !function_bytes_.empty(); }
  // Refuses where there is none, or it is damaged or nests too deep.
  const Function& function(std::string_view name) { return load_function(name, 0); }

  // As written, without those starting with `_`. A function's `bindings` give the values of placeholders such as $T.
  Attributes attributes(const proto::NodeDef& node, const Attributes* bindings = nullptr);
  // One attribute, whatever its name.
  std::optional<Attribute> attribute(const proto::NodeDef& node, std::string_view name);
  // Of a node of the main graph, from its attributes alone. Empty where they do not tell.
  DTypes input_types(const proto::NodeDef& node) { return declared_types(node, &OpSpec::inputs); }
  DTypes output_types(const proto::NodeDef& node) { return declared_types(node, &OpSpec::outputs); }
  // The functions that a node calls, or runs as its regions.
  Strings callees(const proto::NodeDef& node);
  int producer_version() const { return graph_->versions().producer(); }

 private:
  const Function& load_function(std::string_view name, int depth);
  DTypes declared_types(const proto::NodeDef& node, std::vector<ArgSpec> OpSpec::* side);
  void measure(Function& function, int depth);
  const proto::AttrEntry& parse_entry(const std::string& bytes);

  google::protobuf::Arena arena_;
  std::shared_ptr<const ByteSource> file_;
  const proto::GraphDef* graph_;
  Body main_;
  std::unordered_map<std::string_view, std::string_view> custom_ops_;
  std::unordered_map<std::string, std::optional<OpSpec>> specs_;
  std::unordered_map<std::string_view, std::string_view> function_bytes_;
  std::unordered_map<std::string_view, Function> functions_;
  proto::AttrEntry entry_;  // reused, so that parsing an attribute seldom allocates
};

// "If", "Case" or "While" for each of their spellings; else empty.
std::string_view region_op(std::string_view op);
bool is_call_op(std::string_view op);
bool is_variable_op(std::string_view op);
// The ops of TensorFlow 1's branches and frames.
bool is_switching_op(std::string_view op);
// Switch for RefSwitch, and so on; any other op itself.
std::string_view without_ref(std::string_view op);

}  // namespace pb2onnx::tf
