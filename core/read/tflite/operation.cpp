#include "read/tflite/operation.h"

#include "read/tf/ops/constants.h"
#include "read/tflite/constants.h"

namespace pb2onnx::tflite {

Operation::Operation(Writer& writer, Frame& frame, const OperatorDef& definition, const Builtin& builtin)
    : writer_(writer), frame_(frame), definition_(definition), builtin_(builtin) {
  const bool is_own = definition.options.type == builtin.options_type;
  // Another op's table must be empty.
  if (!is_own) writer.file().fields(definition.options.table, "");
  options_ = writer.file().fields(is_own ? definition.options.table : nullptr, builtin.options);
}

Slots Operation::write() {
  const int64_t activation = options_.get<int64_t>("activation", 0);
  options_.erase("activation");
  const Values values = builtin_.write ? builtin_.write(*this) : call_own(inputs());
  for (const Attributes::Entry& entry : options_) {
    if (entry.must_be_read) unsupported(cat("has ", entry.name, " = ", entry.value, ", which is not supported"));
  }
  if (given_) return *given_;
  Slots results;
  for (Value* value : values) results.push_back({activate(value, activation)});
  return results;
}

std::string_view Operation::tensorflow_op() const {
  const std::string_view words = builtin_.op;
  return words.substr(0, words.find(' '));
}

Values Operation::call_own(const Values& inputs, Attributes attributes) {
  for (const Attributes::Entry& entry : std::exchange(options_, {})) attributes.set(entry.name, entry.value);
  const std::string_view words = builtin_.op;
  if (const size_t space = words.find(' '); space != std::string_view::npos) {
    const TensorDef& last = result(definition_.outputs.size() - 1);
    attributes.set(words.substr(space + 1),
                   last.grid.empty() || builtin_.kind == Kind::moves ? last.dtype : DType::f32);
  }
  return sketch().op_multi(tensorflow_op(), inputs, std::move(attributes));
}

void Operation::unsupported(std::string clause, std::string hint) {
  refuse("unsupported-case", std::move(clause), std::move(hint));
}

const TensorDef& Operation::tensor(size_t input) const {
  if (!has(input)) refuse_invalid(cat("lacks its input ", input));
  return frame_.graph.tensors[definition_.inputs[input]];
}

const TensorDef& Operation::result(size_t output) const {
  if (output >= definition_.outputs.size()) refuse_invalid("lacks an output");
  return frame_.graph.tensors[definition_.outputs[output]];
}

const Slot& Operation::slot(size_t input) const {
  tensor(input);
  return writer_.slot(frame_, definition_.inputs[input]);
}

Value* Operation::held(size_t input) const {
  Value* value = slot(input).value;
  if (!value) unsupported("reads a variable's or a table's handle as a tensor");
  return value;
}

Value* Operation::real(size_t input) const { return writer_.to_real(held(input), tensor(input)); }

Value* Operation::floats(size_t input, const Grid* grid) const {
  Value* x = real(input);
  if (x->dtype() == DType::f32) return x;
  const bool has_levels = is_integer(x->dtype());
  if (!has_levels && !is_floating(x->dtype())) refuse_invalid(cat("reads ", tensor(input).name, " as numbers"));
  if (!grid || !has_levels) grid = &tensor(input).grid;
  if (has_levels && grid->empty())
    refuse_invalid(cat("reads the levels of ", tensor(input).name, ", which has no scale"));
  const Tensor* constant = writer_.file().has_value(tensor(input)) ? tf::constant_behind(x) : nullptr;
  const bool fits = constant && (grid->scales.size() <= 1 || constant->shape() == Ints{std::ssize(grid->scales)});
  if (fits && (has_levels || writer_.dequantizes())) return sketch().constant(real_numbers(*constant, *grid));
  return has_levels ? writer_.dequantise(x, *grid) : cast(x, DType::f32);
}

Value* Operation::levels(size_t input) const {
  Value* x = held(input);
  return is_floating(x->dtype()) && is_integer(tensor(input).dtype) ? writer_.quantise(x, tensor(input)) : x;
}

// A Gather, for one, may turn levels into floats.
Value* Operation::input(size_t index) const {
  const bool computes = builtin_.kind == Kind::computes || builtin_.kind == Kind::bounded;
  return computes || is_floating(result().dtype) ? real(index) : held(index);
}

Values Operation::inputs() const {
  Values all;
  for (size_t i = 0; i < input_count(); ++i) all.push_back(input(i));
  return all;
}

void Operation::update(size_t input, Value* real) const {
  Value* next = writer_.to_held(real, tensor(input));
  writer_.update(frame_, definition_.inputs[input], next);
}

Value* Operation::call(std::string_view op, const Values& inputs, Attributes attributes) const {
  return sketch().op(op, inputs, std::move(attributes));
}

Value* Operation::cast(Value* x, DType dtype) const {
  return x->dtype() == dtype ? x : call("Cast", {x}, {{"DstT", dtype}});
}

Value* Operation::concat(Values parts, int64_t axis) const {
  parts.push_back(integer(axis));
  return call("ConcatV2", parts);
}

Value* Operation::columns(Value* x, int64_t first, int64_t count) const {
  return call("StridedSlice", {x, ints({0, first}), ints({0, first + count}), ints({1, 1})},
              {{"ellipsis_mask", 1}, {"end_mask", count < 0 ? 2 : 0}});
}

Value* Operation::activate(Value* x, int64_t activation) const {
  constexpr std::string_view kOps[] = {"", "Relu", "", "Relu6", "Tanh"};
  constexpr int64_t kReluN1To1 = 2;
  if (activation == 0) return x;
  if (activation >= std::ssize(kOps))
    unsupported(cat("has the activation number ", activation, ", which is not supported"));
  if (!is_floating(x->dtype()) && !is_integer(x->dtype())) refuse_invalid("has an activation, but gives no numbers");
  return activation == kReluN1To1 ? writer_.clamp(x, -1, 1) : call(kOps[activation], {x});
}

}  // namespace pb2onnx::tflite
