#include "passes/recurrent/all_turns.h"

#include <algorithm>
#include <utility>

#include "ir/infer/inference.h"

namespace pb2onnx::passes::recurrent {
namespace {

[[noreturn]] void reject(const Node& node) {
  throw Unfusable{cat("the ", node.op, " in its body is no part of a cell")};
}

// The axis in the tensor of all turns. The batch's may not be worked on.
int64_t later_axis(const Node& node, int64_t axis) {
  axis = normalise_axis(axis, node.input(0)->rank());
  if (axis == 0) reject(node);
  return axis + 1;
}

}  // namespace

bool equals_size(Builder& build, Value* number, Dim size) { return build.contents_of(number) == Dims{size}; }

Value* take_columns(Builder& build, Value* value, int64_t begin, int64_t width) {
  return value->dim(-1) == width ? value : build.slice(value, begin, begin + width, {value->rank() - 1});
}

AllTurns::AllTurns(Builder& build, const Node& loop, const LoopBody& body, Value* count, Source source)
    : build_(&build), loop_(&loop), body_(&body), count_(count), source_(std::move(source)) {}

Value* AllTurns::once(Value* value) {
  if (value == nullptr || value->graph() != &body_->graph()) return value;
  if (const auto found = once_.find(value); found != once_.end()) return found->second;
  const Effort effort(budget_);
  if (body_->varies(value)) throw Unfusable{"its weights change from turn to turn"};
  const Node& node = *value->producer();
  if (node.op == "Shape" && body_->varies(node.input(0))) return once_[value] = shape_once(node);
  Values inputs;
  for (Value* input : node.inputs()) inputs.push_back(once(input));
  const Values outputs = build_->emit_like(node, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) once_[node.output(i)] = outputs[i];
  return once_.at(value);
}

Value* AllTurns::shape_once(const Node& shape) {
  Value* value = shape.input(0);
  const bool is_state = value->producer() == nullptr && body_->needs_state(value);
  Value* sizes = is_state ? build_->shape(loop_->input(value->output_index())) : build_->shape(sequence(value), 1);
  return build_->slice(sizes, shape.attributes.get<int64_t>("start", 0), shape.attributes.get<int64_t>("end", kToEnd),
                       {0});
}

Value* AllTurns::sequence(Columns columns) {
  if (Value* known = source_(columns)) return known;
  return take_columns(*build_, sequence(columns.value), columns.begin, columns.width);
}

Value* AllTurns::sequence(Value* value) {
  if (const auto found = sequences_.find(value); found != sequences_.end()) return found->second;
  const Effort effort(budget_);
  if (!value->has_rank() || value->type.is_sequence) throw Unfusable{"a value in its body has an unknown rank"};
  if (!body_->varies(value)) return sequences_[value] = repeated(once(value));
  if (value == body_->turn()) return sequences_[value] = build_->range(0, count_);
  if (const auto all = all_columns(value)) {
    const Columns resolved = body_->resolve(*all);
    Value* known = resolved.value != value ? sequence(resolved) : source_(resolved);
    if (known != nullptr) return sequences_[value] = known;
  }
  if (value->producer() == nullptr) throw Unfusable{"it uses its state in a way that ONNX's cells do not"};
  Value* result = compute(*value->producer(), value->output_index());
  return sequences_[value] = result;
}

Value* AllTurns::repeated(Value* value) {
  return build_->expand(value, build_->vector_of({count_, build_->shape(value)}));
}

Value* AllTurns::compute(const Node& node, size_t output) {
  const bool are_ranked =
      std::ranges::all_of(node.inputs(), [](const Value* v) { return v == nullptr || v->has_rank(); });
  if (!are_ranked || output != 0) reject(node);
  if (node.op == "RandomUniformLike" || node.op == "RandomNormalLike") {
    return build_->emit_like(node, {sequence(node.input(0))}).at(0);
  }
  if (node.op == "RandomUniform" || node.op == "RandomNormal") {
    Value* zeros = build_->fill(build_->vector_of({count_, node.attributes.get<Ints>("shape")}),
                                build_->scalar(node.output()->dtype(), 0));
    return build_->emit(cat(node.op, "Like"), {zeros}, Attributes(node.attributes).erase("shape"));
  }
  if (is_elementwise(node.op)) return elementwise(node);
  if (node.op == "Gather") return gather(node);
  if (node.op == "Slice") return slice(node);
  if (node.op == "MatMul" && node.input(0)->rank() >= 2 && node.input(1)->rank() == 2 &&
      !body_->varies(node.input(1))) {
    return build_->emit("MatMul", {sequence(node.input(0)), once(node.input(1))});
  }
  if (node.op == "Concat") {
    Values parts;
    for (Value* part : node.inputs()) parts.push_back(sequence(part));
    return build_->concat(parts, later_axis(node, node.attributes.get<int64_t>("axis")));
  }
  if (node.op == "Unsqueeze" && node.input(1)->ints() && node.input(1)->ints()->size() == 1) {
    const int64_t axis = normalise_axis(node.input(1)->ints().value_or(Ints{}).at(0), node.output()->rank());
    if (axis > 0) return build_->unsqueeze(sequence(node.input(0)), {axis + 1});
  }
  reject(node);
}

Value* AllTurns::elementwise(const Node& node) {
  Values inputs;
  for (Value* input : node.inputs()) {
    if (input == nullptr || !body_->varies(input)) {
      inputs.push_back(once(input));
      continue;
    }
    // Clip's bounds must stay scalars.
    if (node.op == "Clip" && !inputs.empty()) reject(node);
    Ints missing = identity_permutation(node.output()->rank() - input->rank());
    for (int64_t& axis : missing) ++axis;
    inputs.push_back(missing.empty() ? sequence(input) : build_->unsqueeze(sequence(input), missing));
  }
  return build_->emit_like(node, inputs).at(0);
}

Value* AllTurns::gather(const Node& node) {
  if (body_->varies(node.input(0))) reject(node);
  Value* table = once(node.input(0));
  const int64_t axis = normalise_axis(node.attributes.get<int64_t>("axis", 0), table->rank());
  if (without_index_casts(node.input(1)) != body_->turn()) {
    if (axis != 0) reject(node);
    return build_->gather(table, sequence(node.input(1)));
  }
  Ints order = identity_permutation(table->rank());
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  Value* rows = build_->transpose(table, order);
  return equals_size(*build_, count_, rows->dim(0)) ? rows : build_->slice(rows, 0, build_->max(count_, 0), {0});
}

Value* AllTurns::slice(const Node& node) {
  Ints axes = node.input(3) != nullptr ? node.input(3)->ints().value_or(Ints{}) : Ints{};
  if (axes.empty() || body_->varies(node.input(1)) || body_->varies(node.input(2))) reject(node);
  for (int64_t& axis : axes) axis = later_axis(node, axis);
  Values inputs{sequence(node.input(0)), once(node.input(1)), once(node.input(2)), build_->ints(axes)};
  if (node.input(4) != nullptr) inputs.push_back(once(node.input(4)));
  return build_->emit("Slice", inputs);
}

}  // namespace pb2onnx::passes::recurrent
