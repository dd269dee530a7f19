// Casts and quantisation, for runtimes that lack a type or only pretend to have it.
#include "ir/infer/inference.h"
#include "target/cases.h"
#include "target/respell/respellings.h"

namespace pb2onnx::respellings {
namespace {

Value* truncated(Value* x, Builder& b) {
  const cases::Range range = cases::range_of(x);
  if (range.is_whole) return x;
  if (range.lowest >= 0) return b.emit("Floor", {x});
  return b.where(b.less(x, 0), b.emit("Ceil", {x}), b.emit("Floor", {x}));
}

// The integers that a Cast to `dtype` would give, in their own type or a wider one.
Value* wrapped(Value* x, DType dtype, Builder& b) {
  if (cases::range_of(x).fits(dtype)) return x;
  if (byte_width(x->dtype()) < 4) x = b.cast(x, DType::i32);
  const auto lowest = static_cast<int64_t>(lowest_value(dtype));
  const int64_t count = static_cast<int64_t>(highest_value(dtype)) - lowest + 1;
  if (lowest == 0) return b.mod(x, count);
  return b.add(b.mod(b.sub(b.mod(x, count), lowest), count), lowest);
}

}  // namespace

Values quantisation_on_floats(const Node& node, Builder& b) {
  Value* x = node.input(0);
  const DType real = node.input(1)->dtype();
  const auto along_axis = [&](Value* list) {
    if (list->rank() == 0) return list;
    Ints shape(x->rank(), 1);
    shape[normalise_axis(node.attributes.get<int64_t>("axis", 1), x->rank())] = -1;
    return b.reshape(list, shape);
  };
  Value* scale = along_axis(node.input(1));
  Value* zero = node.input(2) ? b.cast(along_axis(node.input(2)), real) : b.scalar(real, 0);
  if (node.op == "DequantizeLinear") return {b.mul(b.sub(b.cast(x, real), zero), scale)};
  const DType stored = node.output()->dtype();
  Value* level = b.add(b.emit("Round", {b.div(x, scale)}), zero);
  return {b.cast(b.emit("Clip", {level, b.scalar(real, lowest_value(stored)), b.scalar(real, highest_value(stored))}),
                 stored)};
}

Values cast_of_whole_numbers(const Node& node, Builder& b) { return b.emit_like(node, {truncated(node.input(0), b)}); }

Values cast_of_wrapped_numbers(const Node& node, Builder& b) {
  return b.emit_like(node, {wrapped(node.input(0), node.output()->dtype(), b)});
}

Values cast_by_comparing(const Node& node, Builder& b) { return {b.logical_not(b.equal(node.input(0), 0))}; }

Values cast_through_float(const Node& node, Builder& b) {
  return b.emit_like(node, {b.cast(node.input(0), DType::f32)});
}

// Of a Cast that follows one to a narrow integer.
Values cast_without_narrow_type(const Node& node, Builder& b) {
  const Node* earlier = node.input(0)->producer_if("Cast");
  if (!earlier) return {};
  Value* x = earlier->input(0);
  Value* narrowed = is_floating(x->dtype()) ? truncated(x, b) : wrapped(x, node.input(0)->dtype(), b);
  return {b.cast(narrowed, node.output()->dtype())};
}

Values without_bool_constants(const Node& node, Builder& b) {
  if (node.output()->rank() < 2) return {};
  Values inputs = node.inputs();
  for (Value*& input : inputs) {
    if (!input || !input->constant() || input->dtype() != DType::boolean) continue;
    if (input->rank() < 2 && !is_elementwise(node.op)) return {};
    if (input->rank() < 2) input = b.reshape(input, {1, -1});
    input = b.emit_typed("Greater", {b.cast(input, DType::f32), b.scalar(DType::f32, 0)}, {}, {input->type}).output();
  }
  return b.emit_like(node, inputs);
}

}  // namespace pb2onnx::respellings
