// Writes a Lite file's subgraphs as TensorFlow's ops. A quantised tensor is held as its levels, under its own name; an
// op that computes gets real numbers through LiteDequantize, and its result goes through LiteQuantize.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "read/sketch.h"
#include "read/tflite/file.h"

namespace pb2onnx::tflite {

// A tensor's value, or the key of the variable or table that it stands for.
struct Slot {
  Value* value = nullptr;
  std::string resource{};
};
using Slots = std::vector<Slot>;

// One run of a subgraph.
struct Frame {
  int64_t index;
  const Subgraph& graph;
  Slots slots;
  bool is_main;
};

struct Resource {
  Value* value = nullptr;  // of a variable: what it holds now
  Value* saved = nullptr;  // of a variable: the Const that it starts from, if any
  bool is_assigned = false;
  bool changes_shape = false;
  std::vector<Tensor> table{};  // the keys and the values
};

struct Builtin;

class Writer {
 public:
  Writer(File& file, Sketch& sketch, bool dequantizes) : file_(file), sketch_(sketch), dequantizes_(dequantizes) {}

  // Names the subgraph's tensors, and adds its state.
  void write_main(int64_t subgraph);
  // The Lite ops whose nodes are still in the graph.
  GraphSummary summary() const;

  File& file() const { return file_; }
  Sketch& sketch() const { return sketch_; }
  std::map<std::string, Resource>& resources() { return resources_; }

  // Writes a subgraph in place.
  Slots call(int64_t subgraph, const Slots& arguments);
  // The same, the first time that it is asked: what it assigns is what the variables start from.
  void initialise(int64_t subgraph);
  bool is_initialising() const { return is_initialising_; }

  const Slot& slot(Frame& frame, int64_t tensor);
  // Gives a variable tensor its next value.
  void update(Frame& frame, int64_t tensor, Value* value);
  // With `dequantizes`, a quantised tensor is held as real numbers.
  DType held_type(const TensorDef& tensor) const;
  // Whether float16 weights become plain float32.
  bool dequantizes() const { return dequantizes_; }
  Value* to_real(Value* held, const TensorDef& tensor);
  Value* to_held(Value* real, const TensorDef& tensor);
  Value* dequantise(Value* levels, const Grid& grid);
  Value* quantise(Value* real, const TensorDef& tensor);
  Value* clamp_to_range(Value* real, const TensorDef& tensor);
  Value* clamp(Value* x, double lowest, double highest);
  void start_variable(const std::string& key, const std::string& name, const Tensor& value);

 private:
  struct Written {
    const Node* node;
    std::string op;
  };

  Slots run(Frame& frame, const Slots& arguments);
  void write(Frame& frame, const OperatorDef& definition);
  Slots translate(Frame& frame, const OperatorDef& definition, const Builtin& builtin);
  Slots stand_in(Frame& frame, const OperatorDef& definition, const std::string& op, const Refusal* refusal);
  Value* constant(const Subgraph& graph, const TensorDef& tensor);
  Value* from_blocks(const Subgraph& graph, const TensorDef& tensor, const Tensor& levels);
  void set(Frame& frame, int64_t tensor, Slot slot);

  File& file_;
  Sketch& sketch_;
  bool dequantizes_;
  bool is_initialising_ = false;
  int depth_ = 0;
  int64_t work_ = 0;  // tensors and ops, with every call inlined
  std::map<std::string, Resource> resources_;
  std::map<const TensorDef*, Tensor> constants_;
  std::vector<bool> has_run_;
  std::vector<Written> written_;
};

}  // namespace pb2onnx::tflite
