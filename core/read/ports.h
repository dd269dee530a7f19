// Gives a reader's graph the ends that were chosen: typed inputs, state, and each end's final name.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "ir/model.h"
#include "read/ends.h"
#include "read/prune.h"

namespace pb2onnx {

struct Variable {
  Node* node;  // stands for the value before the call, and has yet to be given it
  std::string key;
  DeclaredShape shape;
  Value* last_value = nullptr;  // after the call, if that assigns it
};

// The steps come in the order of these functions.
class Ports {
 public:
  // Puts a node for each input at the graph's start.
  Ports(Graph& graph, Ends ends, const Options& options, Log& log);

  const Ends& ends() const { return ends_; }
  // What the graph should use for an input: a Const where it is frozen, or else a Placeholder.
  Value* stand_in(size_t input) const { return fed_[input]; }

  // Once the graph has its outputs. Drops the variables that nothing needs, and makes the last values of the others
  // outputs too.
  Liveness find_what_is_needed(std::vector<Variable>& variables);
  void add_inputs(const Liveness& liveness);
  void warn_if_without_inputs();
  // The variable's node must be a Const by now.
  void add_state(const Variable& variable);

  const Model& model() const { return model_; }

 private:
  Type input_type(const std::string& name, DType dtype, const DeclaredShape& shape, const Strings& size_names = {});
  void replace_by_input(Node& node, Type type);
  void name_ends();

  Graph& graph_;
  Ends ends_;
  const Options& options_;
  Log& log_;
  Values fed_;
  Model model_;
  std::set<std::string> taken_;  // the names of the ends
};

}  // namespace pb2onnx
