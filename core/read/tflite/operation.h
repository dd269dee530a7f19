// What the writer of one Lite op sees. Each of its refusals continues a sentence that starts with the node.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "read/tflite/writer.h"

namespace pb2onnx::tflite {

class Operation;

// What an op does with quantised tensors.
enum class Kind : uint8_t {
  computes,  // takes and gives real numbers
  bounded,   // the same, but its result stays in range by itself
  moves,     // takes and gives them as they are held
  acts,      // the same, and runs a subgraph or touches a variable or a table
};

struct Builtin {
  const char* name = "";
  // TensorFlow's op. A second word names the attribute that gets the type of the last output.
  const char* op = nullptr;
  Kind kind = Kind::computes;
  uint16_t options_type = 0;  // in the schema's union
  const char* options = "";   // as File::fields takes them
  // Without this, `op` gets the inputs in order and the options as its attributes. An `activation` follows either.
  Values (*write)(Operation& op) = nullptr;

  bool is_supported() const { return op != nullptr || write != nullptr; }
};

// In the order of their codes.
std::span<const Builtin> builtins();
std::span<const Builtin> custom_ops();
// Null for an op that we lack.
const Builtin* find_builtin(const OperatorDef& definition);
std::string name_of(const OperatorDef& definition);

class Operation {
 public:
  Operation(Writer& writer, Frame& frame, const OperatorDef& definition, const Builtin& builtin);
  Slots write();

  Writer& writer() const { return writer_; }
  Sketch& sketch() const { return writer_.sketch(); }
  const OperatorDef& definition() const { return definition_; }
  std::string_view tensorflow_op() const;

  size_t input_count() const { return definition_.inputs.size(); }
  bool has(size_t input) const { return input < input_count() && definition_.inputs[input] != kAbsent; }
  const TensorDef& tensor(size_t input) const;
  const TensorDef& result(size_t output = 0) const;
  const Slot& slot(size_t input) const;
  Value* held(size_t input) const;
  Value* real(size_t input) const;
  // As float32, whatever it is stored as. An int32 or int64 has this grid in place of its own, if one is given.
  Value* floats(size_t input, const Grid* grid = nullptr) const;
  // In the file's own type, also with `dequantizes`.
  Value* levels(size_t input) const;
  // As the op's kind says.
  Value* input(size_t index) const;
  Values inputs() const;
  void update(size_t input, Value* real) const;
  // For the ops whose results are not all values.
  void give(Slots results) { given_ = std::move(results); }

  template <typename T = int64_t>
  T option(std::string_view name) {
    T value = options_.get<T>(name);
    options_.set(name, value);
    return value;
  }
  // `op` with the options that are left as its attributes.
  Values call_own(const Values& inputs, Attributes attributes = {});
  std::string custom_options() const { return writer_.file().bytes(definition_.custom_options); }
  [[noreturn]] static void unsupported(std::string clause, std::string hint = {});

  // TensorFlow's ops.
  Value* call(std::string_view op, const Values& inputs, Attributes attributes = {}) const;
  Value* add(Value* a, Value* b) const { return call("AddV2", {a, b}); }
  Value* sub(Value* a, Value* b) const { return call("Sub", {a, b}); }
  Value* mul(Value* a, Value* b) const { return call("Mul", {a, b}); }
  Value* number(double number) const { return sketch().scalar(DType::f32, number); }
  Value* integer(int64_t number) const { return sketch().integer(number); }
  Value* ints(const Ints& numbers) const { return sketch().ints(numbers); }
  Value* cast(Value* x, DType dtype) const;
  Value* reshape(Value* x, const Ints& shape) const { return call("Reshape", {x, ints(shape)}); }
  Value* reshape_to(Value* x, const Values& sizes) const { return call("Reshape", {x, call("Pack", sizes)}); }
  Value* transpose(Value* x, const Ints& order) const { return call("Transpose", {x, ints(order)}); }
  Value* gather(Value* x, Value* indices, int64_t axis = 0) const {
    return call("GatherV2", {x, indices, integer(axis)});
  }
  Value* concat(Values parts, int64_t axis) const;
  Value* size_of(Value* x, int64_t axis) const { return gather(call("Shape", {x}), integer(axis)); }
  // `count` elements of the last axis; -1 takes the rest.
  Value* columns(Value* x, int64_t first, int64_t count) const;
  // Along the last axis, which stays.
  Value* reduce_last(std::string_view op, Value* x) const { return call(op, {x, integer(-1)}, {{"keep_dims", true}}); }
  // x times the transposed matrix.
  Value* project(Value* x, Value* matrix) const { return call("BatchMatMulV2", {x, matrix}, {{"adj_y", true}}); }
  // By the schema's number.
  Value* activate(Value* x, int64_t activation) const;

 private:
  Writer& writer_;
  Frame& frame_;
  const OperatorDef& definition_;
  const Builtin& builtin_;
  Attributes options_;
  std::optional<Slots> given_;
};

}  // namespace pb2onnx::tflite
