// The builder's core: emitting, constants, and what is known of shapes.
#include "ir/build/builder.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "ir/fold/fold.h"
#include "ir/onnx/op_set.h"
#include "ir/sizes/contents.h"

namespace pb2onnx {
namespace {

constexpr int64_t kHighestRank = 254;  // TensorFlow's own limit

// The input of `node` whose rank follows from the output's, and that rank.
std::pair<Value*, int64_t> input_with_implied_rank(const Node& node, int64_t rank) {
  if (node.op == "Unsqueeze" || node.op == "Squeeze") {
    const auto axes = node.input(1) ? node.input(1)->ints() : std::nullopt;
    if (!axes) return {};
    return {node.input(0), rank + (node.op == "Squeeze" ? std::ssize(*axes) : -std::ssize(*axes))};
  }
  for (const std::string_view op : {"Slice", "Split", "Concat", "Softmax", "LogSoftmax", "CumSum"}) {
    if (node.op == op) return {node.input(0), rank};
  }
  if (!is_elementwise(node.op)) return {};
  Value* unranked = nullptr;
  for (Value* input : node.inputs()) {
    if (!input || input == unranked) continue;
    if (input->has_rank() ? input->rank() >= rank : unranked != nullptr) return {};
    if (!input->has_rank()) unranked = input;
  }
  return {unranked, rank};
}

}  // namespace

Builder::Builder(Graph& graph, Target target, Log& log) : graph_(&graph), target_(target), log_(&log) {}

void Builder::warn(Topic topic, std::string message) {
  Strings names;
  for (const Node* origin : origins_) names.push_back(origin->name);
  log_->warn(topic, std::move(message), std::move(names));
}

Node& Builder::emit_typed(std::string_view op, const Values& inputs, Attributes attributes,
                          const std::vector<Type>& types) {
  Node& node = graph_->add_node(op, inputs, std::move(attributes), before_);
  node.origins = origins_;
  if (const std::string_view domain = domain_of(op); !domain.empty()) node.domain = domain;
  for (const Type& type : types) node.add_output(type);
  added(node);
  return node;
}

Values Builder::emit_multi(std::string_view op, const Values& inputs, Attributes attributes, size_t output_count) {
  if (!inputs.empty() && !inputs.back()) {
    return emit_multi(op, Values(inputs.begin(), inputs.end() - 1), std::move(attributes), output_count);
  }
  if (const Attribute* to = op == "Cast" ? attributes.find("to") : nullptr) {
    if (const auto* number = std::get_if<int64_t>(&to->variant())) attributes.set("to", static_cast<DType>(*number));
  }
  const Call call{op, inputs, attributes, output_count, symbols()};
  const Types types = infer_types(call);
  if (types.at(0).shape && std::ssize(*types[0].shape) > kHighestRank)
    refuse("too-large", "A tensor has over 254 axes.");

  Values outputs;
  if (auto tensors = fold(call, types)) {
    for (Tensor& tensor : *tensors) outputs.push_back(constant(std::move(tensor)));
    return outputs;
  }
  const std::vector<Dims> contents = infer_contents(call, types);
  outputs.resize(types.size());
  for (size_t i = 0; i < contents.size(); ++i) {
    const auto numbers = fixed_values(contents[i]);
    const auto shape = fixed_values(types[i].shape.value_or(Dims{}));
    if (numbers && shape) outputs[i] = constant(Tensor::from_ints(types[i].dtype, *shape, *numbers));
  }
  if (std::ranges::count(outputs, nullptr) == 0) return outputs;

  const Node& node = emit_typed(op, inputs, std::move(attributes), types);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (i < contents.size()) node.output(i)->known_contents = contents[i];
    if (!outputs[i]) outputs[i] = node.output(i);
  }
  return outputs;
}

Value* Builder::emit(std::string_view op, const Values& inputs, Attributes attributes) {
  return emit_multi(op, inputs, std::move(attributes), 1)[0];
}

Values Builder::emit_like(const Node& node, const Values& inputs) {
  return emit_multi(node.op, inputs, node.attributes, node.outputs().size());
}

Value* Builder::constant(Tensor tensor) { return graph_->module().constant(std::move(tensor)); }
Value* Builder::scalar(DType dtype, double number) { return constant(Tensor::scalar(dtype, number)); }

Value* Builder::integer(int64_t number, DType dtype) {
  return constant(Tensor::from_ints(dtype, {}, std::span(&number, 1)));
}

Value* Builder::ints(const Ints& numbers) {
  return constant(Tensor::from_ints(DType::i64, {std::ssize(numbers)}, numbers));
}

Value* Builder::resolve(const Operand& operand, DType dtype) {
  switch (operand.kind_) {
    case Operand::Kind::integer:
      return integer(operand.integers_[0], dtype);
    case Operand::Kind::real:
      return scalar(dtype, operand.real_);
    case Operand::Kind::list:
      return constant(Tensor::from_ints(dtype, {std::ssize(operand.integers_)}, operand.integers_));
    default:
      return operand.value_;
  }
}

Value* Builder::with_rank(Value* x, int64_t rank) {
  if (x->has_rank()) {
    if (x->rank() != rank)
      refuse_invalid(cat("A tensor has the shape ", x->dims(), " where rank ", rank, " is needed."));
    return x;
  }
  if (rank > kHighestRank) refuse("too-large", "A tensor has over 254 axes.");
  // What a body needs says nothing of an outer value, since the body may never run.
  if (x->graph() != graph_) x = emit("Identity", {x});
  for (Value* value = x; value && !value->has_rank() && value->graph() == graph_ && rank >= 0;) {
    value->type.shape = symbols().fresh_sizes(rank);
    if (!value->producer()) break;
    std::tie(value, rank) = input_with_implied_rank(*value->producer(), rank);
  }
  return x;
}

Value* Builder::with_dims(Value* x, const Dims& dims) {
  x = with_rank(x, std::ssize(dims));
  Dims merged = x->dims();
  for (size_t i = 0; i < dims.size(); ++i) {
    if (!merged[i].is_fixed()) merged[i] = dims[i];
  }
  if (merged == x->dims()) return x;
  if (!x->producer() || x->graph() != graph_) x = emit("Identity", {x});
  if (!x->constant()) x->type.shape = std::move(merged);
  return x;
}

std::optional<Dims> Builder::contents_of(Value* x) { return contents_or_variables(x, symbols()); }

Value* Builder::binary(std::string_view op, const Operand& a, const Operand& b, Attributes attributes) {
  const Value* typed = a.value_ ? a.value_ : b.value_;
  const DType dtype = typed ? typed->dtype() : DType::i64;
  return emit(op, {resolve(a, dtype), resolve(b, dtype)}, std::move(attributes));
}

Value* Builder::where(Value* condition, const Operand& a, const Operand& b) {
  const Value* typed = a.value_ ? a.value_ : b.value_;
  const bool has_point = a.kind_ == Operand::Kind::real || b.kind_ == Operand::Kind::real;
  const DType literal_dtype = has_point ? DType::f32 : DType::i64;
  const DType dtype = typed ? typed->dtype() : literal_dtype;
  return emit("Where", {condition, resolve(a, dtype), resolve(b, dtype)});
}

Value* Builder::cast(Value* x, DType dtype) {
  if (x->dtype() == dtype) return x;
  if (const Node* earlier = x->producer_if("Cast"); earlier && earlier->input(0)->dtype() == dtype) {
    if (x->known_contents && x->known_contents == earlier->input(0)->known_contents) return earlier->input(0);
  }
  return emit("Cast", {x}, {{"to", dtype}});
}

Ints identity_permutation(int64_t rank) {
  Ints permutation(static_cast<size_t>(rank));
  std::iota(permutation.begin(), permutation.end(), 0);
  return permutation;
}

Ints inverse(const Ints& permutation) {
  Ints result(permutation.size());
  for (size_t i = 0; i < permutation.size(); ++i) result.at(permutation[i]) = static_cast<int64_t>(i);
  return result;
}

bool is_identity(const Ints& permutation) {
  return std::ranges::equal(permutation, std::views::iota(int64_t{0}, int64_t{std::ssize(permutation)}));
}

}  // namespace pb2onnx
