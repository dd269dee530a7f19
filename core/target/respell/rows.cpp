// For a runtime that mistakes tensors of fewer than two axes. Each op on a vector or a scalar becomes the same op on a
// matrix of one row, with a Reshape back after it. The next op looks through that Reshape, so in the end such tensors
// are left only at the graph's inputs and outputs.
#include <algorithm>

#include "ir/infer/inference.h"
#include "ir/op_traits.h"
#include "target/cases.h"
#include "target/respell/respellings.h"

namespace pb2onnx::respellings {
namespace {

bool is_low(const Value* value) { return value && !value->constant() && value->rank() < 2; }
bool is_one_by_one(const Value* value) { return value->dims() == Dims{1, 1}; }

// A Reshape to a scalar fails where a reduction to one does not, and one from a scalar where a broadcast does not.
bool gives_scalar(const Node& node) { return node.op == "ReduceMax" && !node.input(1) && is_one_by_one(node.input(0)); }

bool takes_scalar(const Node& node) {
  return node.op == "Sub" && !node.input(0)->producer() && node.input(1)->constant() && is_one_by_one(node.input(1)) &&
         node.input(0)->rank() == 0;
}

bool crosses_scalars(DType dtype) { return holds(set_of(DType::f32, DType::i32, DType::i64), dtype); }

// What a vector or a scalar was made from by changes of shape alone.
Value* source_of(Value* x) {
  while (is_low(x) && x->producer() && (x->producer()->op == "Reshape" || gives_scalar(*x->producer()))) {
    x = x->producer()->input(0);
  }
  return x;
}

struct Unliftable : std::exception {};

Value* as_matrix(Value* x, Builder& b) {
  if (x->rank() >= 2) return x;
  Value* source = source_of(x);
  if (source->rank() == 2 && source->dim(0) == 1) return source;
  if (source->rank() > 0 || source->constant() || source->producer()) {
    return b.reshape(source, {1, product(x->dims()).fixed().value_or(-1)});
  }
  if (!crosses_scalars(x->dtype())) throw Unliftable();
  return b.sub(source, b.fill({1, 1}, b.scalar(x->dtype(), 0)));
}

Value* in_shape_of(Value* result, const Value& original, Builder& b) {
  if (result->dims() == original.dims()) return result;
  if (original.rank() == 0 && cases::is_graph_output(original)) {
    if (!crosses_scalars(result->dtype())) throw Unliftable();
    return b.reduce_all("ReduceMax", b.reshape(result, {1, 1}));
  }
  const auto shape = original.rank() == 1 ? Ints{original.dim(0).fixed().value_or(-1)} : original.fixed_shape();
  if (!shape) throw Unliftable();
  return b.reshape(result, *shape);
}

Values reduced(const Node& node, Builder& b) {
  Value* x = node.input(0);
  Attributes attributes = Attributes(node.attributes).set("keepdims", 1);
  if (node.op == "ArgMax" || node.op == "ArgMin") {
    return {b.emit(node.op, {as_matrix(x, b)}, x->rank() < 2 ? attributes.set("axis", 1) : attributes)};
  }
  if (node.input(1) && !node.input(1)->constant()) throw Unliftable();
  if (x->rank() >= 2 && node.output()->rank() > 0) return {b.emit(node.op, node.inputs(), attributes)};
  return {b.reduce(node.op, b.reshape(as_matrix(x, b), {1, product(x->dims()).fixed().value_or(-1)}), {1}, true)};
}

Value* gathered(const Node& node, Builder& b) {
  Value* x = node.input(0);
  Value* indices = node.input(1);
  const int64_t axis = x->rank() < 2 ? 1 : normalise_axis(node.attributes.get<int64_t>("axis", 0), x->rank());
  return b.gather(as_matrix(x, b), indices->constant() ? b.flatten(indices) : as_matrix(indices, b), axis);
}

// Of an op along the only axis of its first input.
Values along_the_row(const Node& node, Builder& b) {
  Values inputs = node.inputs();
  Attributes attributes = node.attributes;
  const bool has_only_data = is_among(node.op, "Concat GatherElements ScatterElements");
  for (size_t i = 0; i < (has_only_data ? inputs.size() : 1); ++i) inputs[i] = as_matrix(inputs[i], b);
  if (!has_only_data && cases::has_run_time_operand(node)) throw Unliftable();
  if (node.op == "Slice") {
    inputs.resize(std::max<size_t>(inputs.size(), 4));
    inputs[3] = b.cast(b.ints({1}), inputs[1]->dtype());
  } else if (node.op == "Pad") {
    inputs[1] = b.vector_of({0, b.gather(inputs[1], 0), 0, b.gather(inputs[1], 1)});
  } else if (node.op == "CumSum") {
    inputs[1] = b.integer(1);
  } else {
    attributes.set("axis", 1);
  }
  return b.emit_multi(node.op, inputs, std::move(attributes), node.outputs().size());
}

Values lifted(const Node& node, Builder& b) {
  Value* x = node.input(0);
  if (is_among(node.op, "Reshape Squeeze Unsqueeze Flatten Identity")) {
    Value* source = source_of(x);
    return {source->rank() >= 2 ? source : as_matrix(source, b)};
  }
  if (node.op == "Expand" && node.input(1)->constant()) return {b.expand(as_matrix(x, b), node.input(1))};
  if (node.op == "Gather") return {gathered(node, b)};
  if (kind_of(node.op) == OpKind::reduction || is_among(node.op, "ArgMax ArgMin")) return reduced(node, b);
  if (is_elementwise(node.op)) {
    if (node.op == "Clip" && cases::has_run_time_operand(node)) throw Unliftable();
    Values inputs = node.inputs();
    for (Value*& input : inputs) {
      if (input && (input == x || is_low(input) || input->rank() == 1)) input = as_matrix(input, b);
    }
    return b.emit_like(node, inputs);
  }
  if (x->rank() == 1 &&
      is_among(node.op, "Concat CumSum GatherElements Pad ScatterElements Slice Softmax Split TopK")) {
    return along_the_row(node, b);
  }
  throw Unliftable();
}

}  // namespace

bool needs_rows(const Node& node) {
  if (gives_scalar(node) || takes_scalar(node)) return false;
  if (node.op != "Reshape")
    return std::ranges::any_of(node.inputs(), is_low) || std::ranges::any_of(node.outputs(), is_low);
  Value* x = node.input(0);
  const bool ends_in_scalar = node.output()->rank() == 0 && cases::is_graph_output(*node.output());
  return ends_in_scalar || source_of(x) != x || (x->rank() == 0 && !x->producer());
}

Values on_rows(const Node& node, Builder& b) {
  try {
    Values results = lifted(node, b);
    for (size_t i = 0; i < results.size(); ++i) results[i] = in_shape_of(results[i], *node.output(i), b);
    return results;
  } catch (const Unliftable&) {
    return {};
  }
}

}  // namespace pb2onnx::respellings
