// What a translator sees: one TensorFlow node, its lowered inputs, and a builder.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ir/build/builder.h"

namespace pb2onnx::lower {

// What a TensorFlow value is when it is no plain tensor: a list, a table, a ragged variant.
class Handle {
 public:
  virtual ~Handle() = default;
};

// A TensorFlow value in the ONNX graph. Empty where it could not be translated; that is an error only if an output
// of the model needs it.
struct Lowered {
  Lowered() = default;
  // NOLINTBEGIN(google-explicit-constructor): a translator returns whichever it has
  Lowered(Value* real) : value(real) {}
  template <std::derived_from<Handle> Kind>
  Lowered(std::shared_ptr<Kind> kind) : handle(std::move(kind)) {}
  // NOLINTEND(google-explicit-constructor)
  static Lowered complex(Value* real, Value* imaginary);

  bool is_empty() const { return value == nullptr && handle == nullptr; }
  // Of a plain tensor. Refuses anything else; where it is empty, gives up on the node without a further problem.
  Value* tensor() const;

  Value* value = nullptr;
  Value* imaginary = nullptr;  // of a complex tensor, whose real part is `value`; the same shape
  std::shared_ptr<const Handle> handle;
};

// One for each output. Those that nothing uses may be null, or left off the end.
// Each number is cast to the type that TensorFlow gives it, so a size or an index can stay int64.
struct Outputs {
  // NOLINTBEGIN(google-explicit-constructor): a translator returns whichever it has
  Outputs(Value* only) : items{only} {}
  Outputs(Lowered only) : items{std::move(only)} {}
  Outputs(const Values& values) : items(values.begin(), values.end()) {}
  Outputs(std::vector<Lowered> all) : items(std::move(all)) {}
  Outputs(std::initializer_list<Lowered> all) : items(all) {}
  // NOLINTEND(google-explicit-constructor)
  std::vector<Lowered> items;
};

class Lowering;

class OpContext final : public Builder {
 public:
  // The TensorFlow node, for its op, its regions, and a look at its neighbours.
  const Node& node() const { return *node_; }

  size_t input_count() const { return inputs_.size(); }
  Value* input(size_t index) const { return lowered(index).tensor(); }
  template <size_t Count>
  std::array<Value*, Count> inputs() const {
    std::array<Value*, Count> values{};
    for (size_t i = 0; i < Count; ++i) values[i] = input(i);
    return values;
  }
  Values input_range(size_t first, size_t count) const;
  // As it is, even if complex, a handle, or empty.
  const Lowered& lowered(size_t index) const;
  // Null where the input is another kind of thing.
  template <typename Kind>
  const Kind* handle(size_t index) const {
    return dynamic_cast<const Kind*>(present(index).handle.get());
  }
  // Like `lowered`, but gives up on the node where the input is empty.
  const Lowered& present(size_t index) const;

  // Inputs that ONNX needs as attributes. `what` names it in the refusal: "the axis".
  const Tensor& constant_input(size_t index, std::string_view what) const;
  Ints constant_ints(size_t index, std::string_view what) const;
  int64_t constant_int(size_t index, std::string_view what) const;
  double constant_number(size_t index, std::string_view what) const;

  // Defaults are filled in. T is int64_t, float, std::string, DType, Tensor, DeclaredShape, or a list of Attribute's.
  template <typename T>
  const T& attr(std::string_view name) {
    return attribute(name).as<T>();
  }
  bool flag(std::string_view name) { return attr<int64_t>(name) != 0; }
  bool has_attr(std::string_view name) const { return node_->attributes.has(name); }
  // Attributes that cannot change the result, such as a seed or a hint for a GPU.
  void ignore(std::initializer_list<std::string_view> names);

  size_t output_count() const { return node_->outputs().size(); }
  // As in TensorFlow's graph.
  DType output_dtype(size_t index = 0) const { return node_->output(index)->dtype(); }
  bool wants(size_t index) const { return index < output_count() && node_->output(index)->is_used(); }

  // ONNX cannot express this case of the op. `reason` is a clause: "its rate is known only at run time".
  [[noreturn]] void unsupported(const std::string& reason, std::string hint = {}) const;
  // The result is close to TensorFlow's but not the same.
  void warn_inexact(const std::string& caveat);
  // Tells the log of a choice that people would want to know of.
  void note(Topic topic, std::string sentence, LogEntry::Kind kind = LogEntry::Kind::applied);

  // For Builder::loop: the same each time that this node is lowered.
  LoopMemory& loop_memory() const;
  // Lowers a region of this node at the builder's place, which is inside a body during `branch` and `loop`.
  std::vector<Lowered> lower_region(const Graph& region, std::vector<Lowered> arguments);

 private:
  friend class Lowering;
  OpContext(Lowering& lowering, Graph& graph, const Node& node, std::vector<Lowered> inputs);
  const Attribute& attribute(std::string_view name);

  Lowering* lowering_;
  const Node* node_;
  std::vector<Lowered> inputs_;
  SmallVector<const Attribute*, 8> read_;
};

}  // namespace pb2onnx::lower
