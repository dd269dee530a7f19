// What variables and tables hold once TensorFlow has loaded the model.
// A checkpoint's keys are not the names of nodes, so we follow the ops that load it: the saver's and the init op.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "api/log.h"
#include "ir/graph.h"
#include "read/flaws.h"
#include "read/tf/checkpoint/checkpoint.h"
#include "read/tf/source.h"
#include "read/tf/state/variables.h"

namespace pb2onnx::tf {

class SavedValues {
 public:
  SavedValues(Module& module, const ModelSource& source, Log& log) : module_(module), source_(source), log_(log) {}

  // Makes the variable's node a Const, or else an Identity of the nodes that compute its value.
  void bind(const Variable& variable);
  // Gives the table its keys and values as inputs.
  void fill(Node& table);

 private:
  // The nodes that one loading op runs.
  struct Loader {
    Flaws flaws;
    std::map<std::string, const Node*> writers;  // by the key of their variable or table
  };

  Loader& initialiser();
  Loader& restorer();
  Loader load(const Strings& roots);
  const Node* find_writer(const std::string& key);
  Checkpoint& checkpoint();

  std::optional<Tensor> tensor_of(const Value* value);
  Value* graft(Value* value, Node& user);
  const InputFile& asset(const Node& table, const Value* path);

  Module& module_;
  const ModelSource& source_;
  Log& log_;
  std::optional<Loader> initialiser_;
  std::optional<Loader> restorer_;
  std::optional<Checkpoint> checkpoint_;
};

// Gives each table that the call itself fills its keys and values, which may unsort the graph, and says whether there
// was one. Flags the tables that the call changes in any other way.
bool connect_tables(Graph& graph, Flaws& flaws);

}  // namespace pb2onnx::tf
