// What rebuilding loops and rebuilding branches share.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "api/log.h"
#include "ir/graph.h"

namespace pb2onnx::tf {

inline constexpr Topic kRebuildTopic{"rebuild_control_flow"};
// Every later step recurses into regions, and the WebAssembly stack is small.
inline constexpr size_t kDeepestNesting = 100;

// Each of these covers the op's Ref form.
bool is_switch(const Node& node);
bool is_merge(const Node& node);
bool is_enter(const Node& node);
bool is_exit(const Node& node);
bool is_next_iteration(const Node& node);

// The producers of a node's inputs, and its control inputs.
Nodes predecessors(const Node& node);
Value* skip_identities(Value* value);
// "a/b" for the node "a/b/c".
std::string scope_of(const Node& node);

// Every use of the first `output_count` outputs gets `value`. The node keeps its name and its control edges.
void turn_into_identity(Node& node, Value* value, size_t output_count = 1);

[[noreturn]] void refuse_control_flow(const Node& node, std::string_view fault);

// Copies the nodes that some values need into a region. Copies, because a node may serve two regions.
class RegionCopier {
 public:
  struct Boundary {
    // Whether the node is copied.
    std::function<bool(const Node&)> contains;
    // Whether it is a Switch that always forwards its data here.
    std::function<bool(const Node&)> is_open;
    // What stands in the region for a value of a node that is not copied.
    std::function<Value*(Value*)> argument;
  };

  RegionCopier(Graph& region, Boundary boundary) : region_(&region), boundary_(std::move(boundary)) {}

  Value* copy(Value* value);
  Node* copy(Node& node);
  // The nodes outside that the copies had as control inputs.
  const Nodes& outer_controls() const { return outer_controls_; }

 private:
  Node* copy_of(Node& node);
  Value* counterpart(Value* value);
  void connect_all();
  void connect(const Node& node, Node& copy);

  Graph* region_;
  Boundary boundary_;
  std::unordered_map<const Node*, Node*> copies_;
  Nodes unconnected_;
  Nodes outer_controls_;
};

}  // namespace pb2onnx::tf
