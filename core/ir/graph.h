// One IR for two graphs: TensorFlow's, and the ONNX graph that lowering builds from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/attributes.h"
#include "ir/sizes/dim.h"
#include "ir/tensor/dtype.h"
#include "ir/tensor/tensor.h"

namespace pb2onnx {

class Graph;
class Module;
class Node;
class Value;

using Values = SmallVector<Value*, 3>;
using Nodes = std::vector<Node*>;
// Nodes of TensorFlow's graph.
using Origins = SmallVector<const Node*, 2>;

struct Type {
  DType dtype = DType::unknown;
  std::optional<Dims> shape{};  // nothing where the rank is unknown
  bool is_sequence = false;     // then the rest is of its elements
  bool operator==(const Type&) const = default;
};

struct Use {
  Node* node;
  size_t index;
};
using Uses = SmallVector<Use, 2>;

// A node's output, a graph's input, or a constant. A constant belongs to no graph, and any may use it.
class Value {
 public:
  Type type;
  // The elements of a small integer or bool tensor, as far as they follow from sizes.
  std::optional<Dims> known_contents;

  uint32_t id() const { return id_; }
  Node* producer() const { return producer_; }
  size_t output_index() const { return index_; }
  // Null for a constant.
  Graph* graph() const;
  // The producer, if it is this op.
  Node* producer_if(std::string_view op) const;

  // In no useful order. A graph's output is a use by its `Graph::exit()`; a body may use an outer value.
  const Uses& uses() const { return uses_; }
  bool is_used() const { return !uses_.empty(); }
  // The node that has the only use, if that is not a graph's exit.
  Node* sole_user() const;
  void replace_uses_with(Value* other);

  DType dtype() const { return type.dtype; }
  bool has_rank() const { return type.shape.has_value(); }
  // These three refuse where the rank is unknown. A negative axis counts from the end.
  const Dims& dims() const;
  int64_t rank() const { return static_cast<int64_t>(dims().size()); }
  Dim dim(int64_t axis) const;
  std::optional<Ints> fixed_shape() const;

  const Tensor* constant() const { return constant_.get(); }
  // Of an integer or bool constant.
  std::optional<Ints> ints() const;
  // Of a numeric constant whose elements are all equal, at any shape.
  std::optional<double> uniform_value() const;
  // `known_contents`, or a small integer constant's.
  std::optional<Dims> contents() const;

 private:
  friend class Graph;
  friend class Module;
  friend class Node;
  uint32_t id_ = 0;
  uint32_t index_ = 0;
  Node* producer_ = nullptr;
  Graph* input_of_ = nullptr;
  std::unique_ptr<const Tensor> constant_;
  Uses uses_;
};

// The axis in [0, rank). Refuses the graph where it is out of range.
int64_t normalise_axis(int64_t axis, int64_t rank);

class Node {
 public:
  std::string op;
  std::string name;    // only in TensorFlow's graph
  std::string domain;  // only in the ONNX graph: empty, "ai.onnx.ml", or a custom one
  Attributes attributes;
  Origins origins;  // only in the ONNX graph
  // Only in TensorFlow's graph, while it is imported. Plain pointers: erasing a node does not update them.
  Nodes control_inputs;

  // A TensorFlow op that was left untranslated. Its `op` is "domain::Op".
  bool is_custom() const { return !domain.empty() && op.starts_with(domain); }

  uint32_t id() const { return id_; }
  // Null once erased. An erased node stays readable, without inputs, for as long as its Module lives.
  Graph* graph() const { return graph_; }
  Node* next() const { return next_; }
  Node* previous() const { return previous_; }

  // An optional input that is left out is null, also past the end.
  const Values& inputs() const { return inputs_; }
  Value* input(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
  void set_input(size_t index, Value* value);
  void set_inputs(const Values& values);

  const Values& outputs() const { return outputs_; }
  Value* output(size_t index = 0) const { return outputs_.at(index); }
  Value* add_output(Type type);
  bool is_used() const;

  // TensorFlow's regions are closed, like its functions: If has then and else, Case its branches, While a test and a
  // body. ONNX's may use outer values: If has then and else, Loop a body.
  const std::vector<Graph*>& regions() const { return regions_; }
  void add_region(Graph& region);

 private:
  friend class Graph;
  friend class Module;
  uint32_t id_ = 0;
  Module* module_ = nullptr;
  Graph* graph_ = nullptr;
  Node* next_ = nullptr;
  Node* previous_ = nullptr;
  std::vector<Graph*> regions_;
  Values inputs_;
  SmallVector<uint32_t, 3> use_slots_;  // where each input lists this node, so that unlinking takes constant time
  Values outputs_;
};

// A list of nodes, each after those that it depends on. Passes edit it only through a Rewriter.
class Graph {
 public:
  Module& module() const { return *module_; }
  // The node that has this graph as a region, and the graph around it.
  Node* owner() const { return owner_; }
  Graph* parent() const { return parent_; }
  // Whether `other` is this graph or lies inside it.
  bool encloses(const Graph* other) const;

  const Values& inputs() const { return inputs_; }
  Value* add_input(Type type);
  // Not in the list of nodes. Its inputs are the graph's outputs.
  Node& exit() const { return *exit_; }
  const Values& outputs() const { return exit_->inputs(); }
  void set_outputs(const Values& values) { exit_->set_inputs(values); }

  Node* first() const { return first_; }
  Node* last() const { return last_; }
  size_t size() const { return size_; }
  // Snapshots, safe to edit the graph over. The second has each region's nodes before their owner.
  Nodes nodes() const;
  Nodes all_nodes() const;

  // Adds a node without outputs before `before`, or at the end.
  Node& add_node(std::string_view op, const Values& inputs, Attributes attributes = {}, Node* before = nullptr);
  // Moves a node of any graph here.
  void move_node(Node& node, Node* before = nullptr);
  // Unlinks the node and its regions. Nothing may use its outputs afterwards.
  void erase(Node& node);
  // Erases every node, for a region that was thrown away.
  void clear();
  // Erases the nodes that no output needs, in regions too.
  void erase_dead_nodes();
  // Restores the order after edits that broke it, moving as little as it can. False where there is a cycle.
  bool sort();

 private:
  friend class Module;
  friend class Node;
  void link(Node& node, Node* before);
  void unlink(Node& node);

  Module* module_ = nullptr;
  Graph* parent_ = nullptr;
  Node* owner_ = nullptr;
  Node* exit_ = nullptr;
  Node* first_ = nullptr;
  Node* last_ = nullptr;
  size_t size_ = 0;
  Values inputs_;
};

// A node's inputs, and the outer values that its regions use. No nulls.
Values dependencies(const Node& node);

// Owns the graphs, nodes, values and sizes of one conversion. Ids are dense, so they can index a vector.
class Module {
 public:
  Module();
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  Graph& add_graph(Graph* parent = nullptr);
  // Equal small tensors give the same Value.
  Value* constant(Tensor tensor);
  Symbols& symbols() { return symbols_; }

  size_t node_count() const;
  size_t value_count() const;
  // Changes whenever a node enters or leaves a graph.
  uint64_t revision() const { return revision_; }

 private:
  friend class Graph;
  friend class Node;
  Node& new_node(std::string_view op);
  Value& new_value(Type type);

  struct Storage;
  Symbols symbols_;
  uint64_t revision_ = 0;
  std::unique_ptr<Storage> storage_;
};

// Throws std::logic_error where a value is used before it is made, or a list of uses is out of step.
void verify(const Graph& graph);

}  // namespace pb2onnx
