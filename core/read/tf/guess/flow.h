// How values flow through a GraphDef's main graph, and what kind of node each is.
#pragma once

#include <string_view>
#include <vector>

#include "ir/op_traits.h"
#include "read/tf/wire/program.h"

namespace pb2onnx::tf {

using Marks = std::vector<bool>;  // by node
using NodeList = std::vector<int>;
using Links = std::vector<NodeList>;

// The starts, and all that the links lead to from them.
Marks reach(NodeList starts, const Links& links);

// Gives sizes, and nothing of its input's values.
bool is_size_op(std::string_view op);

class Flow {
 public:
  explicit Flow(Program& program);

  Program& program() const { return program_; }
  int size() const { return body_.size(); }
  const NodeDef& operator[](int node) const { return body_[node]; }
  std::string_view op(int node) const { return node == kNoNode ? "" : without_ref(body_[node].op); }
  // kNoNode where there is no such input.
  int input(int node, size_t index) const;

  template <typename Test>
  NodeList nodes_where(Test test) const {
    NodeList found;
    for (int i = 0; i < size(); ++i) {
      if (test(i)) found.push_back(i);
    }
    return found;
  }

  // Runs for its effect, or serves saving, watching or the gradient.
  bool is_chore(int node) const;
  // Made by tf.gradients, or an optimiser's step.
  bool is_backward(int node) const;
  // Where data enters the graph.
  bool is_source(int node) const;
  // The author chose the last part of its name.
  bool is_named(int node) const;
  // Of TensorFlow 1's branches and frames.
  int nesting(int node) const { return nesting_[node]; }
  // The outputs that are tensors: no by-products, lists or resources.
  NodeList plain_ports(int node) const;

  // Each node after its sources. A loop is seen for one turn, and its Exit follows its body.
  NodeList order() const;
  // Those that `order` goes by.
  NodeList earlier(int node) const;

  Links users;        // of the values, or only of their sizes
  Links value_users;  // of the values
  Links value_sources;

 private:
  void measure_nesting();
  bool is_list(int node) const;

  Program& program_;
  const Body& body_;
  std::vector<int> nesting_;
};

}  // namespace pb2onnx::tf
