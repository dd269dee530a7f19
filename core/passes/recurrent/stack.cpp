#include "passes/recurrent/stack.h"

#include <algorithm>

#include "ir/infer/inference.h"
#include "ir/op_traits.h"
#include "passes/operands.h"
#include "passes/recurrent/rules.h"

namespace pb2onnx::passes::recurrent {
namespace {

constexpr int kDeepest = 8;
constexpr size_t kFewestSteps = 3;

Values operands_at(const Values& rows, size_t index) {
  Values operands;
  for (const Value* row : rows) operands.push_back(row->producer()->input(index));
  return operands;
}

bool are_one(const Values& values) {
  return std::ranges::all_of(values, [&](const Value* value) { return is_same_tensor(value, values[0]); });
}

Value* steps_of(Builder& build, Value* source, int64_t axis, const Ints& steps) {
  Ints order = identity_permutation(source->rank());
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  Value* all = build.transpose(source, order);
  Ints forwards = identity_permutation(std::ssize(steps));
  if (all->dim(0) != std::ssize(steps)) return build.gather(all, steps);
  if (steps == forwards) return all;
  std::ranges::reverse(forwards);
  return steps == forwards ? build.slice(all, -1, kToStart, {0}, {-1}) : build.gather(all, steps);
}

// The place along `axis` of a part that Gather, Split or Slice took.
std::optional<int64_t> step_taken(const Value* part, int64_t axis) {
  const Node& node = *part->producer();
  const Value* source = node.input(0);
  const std::optional<int64_t> count = source->dim(axis).fixed();
  if (node.op == "Split") {
    const bool is_even = count == std::ssize(node.outputs()) &&
                         std::ranges::all_of(node.outputs(), [&](const Value* other) { return other->dim(axis) == 1; });
    return is_even ? std::optional<int64_t>(part->output_index()) : std::nullopt;
  }
  const std::optional<Ints> index = node.input(1)->ints();
  if (!index || index->size() != 1 || (index->front() < 0 && !count)) return std::nullopt;
  if (node.op == "Slice" && (node.input(4) || !node.input(3) || node.input(3)->ints() != Ints{axis}))
    return std::nullopt;
  if (node.op == "Gather" && normalise_axis(node.attributes.get<int64_t>("axis", 0), source->rank()) != axis)
    return std::nullopt;
  return index->front() < 0 ? index->front() + count.value_or(0) : index->front();
}

Value* from_parts(Builder& build, const Values& parts, int64_t axis) {
  Ints steps;
  for (const Value* part : parts) {
    const Node* node = part->producer();
    if (!node || !is_one_of(node->op, {"Gather", "Split", "Slice"}) || !node->input(0)->has_rank()) return nullptr;
    const auto step = node->input(0) == parts[0]->producer()->input(0) ? step_taken(part, axis) : std::nullopt;
    if (!step) return nullptr;
    steps.push_back(*step);
  }
  return steps_of(build, parts[0]->producer()->input(0), axis, steps);
}

// tf.split of [time * batch, width].
Value* from_blocks(Builder& build, const Values& rows) {
  const Node& split = *rows[0]->producer();
  const auto width = rows[0]->rank() == 2 ? rows[0]->dim(1).fixed() : std::nullopt;
  if (!width || rows != split.outputs() || split.attributes.get<int64_t>("axis", 0) != 0) return nullptr;
  Value* blocks = build.reshape(split.input(0), Ints{std::ssize(rows), -1, *width});
  return build.with_dims(blocks, {std::ssize(rows), rows[0]->dim(0), *width});
}

Value* behind(Builder& build, const Values& rows, int depth) {
  const Node* node = rows[0]->producer();
  const auto is_alike = [&](const Value* row) {
    const Node* other = row->producer();
    return other && other->op == node->op && other->attributes == node->attributes &&
           other->inputs().size() == node->inputs().size() && same_dims(row, rows[0]);
  };
  if (!node || depth == 0 || !std::ranges::all_of(rows, is_alike)) return nullptr;
  const int64_t rank = rows[0]->rank();
  if (node->op == "Split") return from_blocks(build, rows);
  if (node->op == "Gather" && node->input(1)->type.shape == Dims{})
    return from_parts(build, rows, normalise_axis(node->attributes.get<int64_t>("axis", 0), rank + 1));
  if (node->op == "Squeeze") {
    const auto axes = node->input(1) && are_one(operands_at(rows, 1)) ? node->input(1)->ints() : std::nullopt;
    if (!axes || axes->size() != 1) return nullptr;
    return from_parts(build, operands_at(rows, 0), normalise_axis(axes->front(), rank + 1));
  }

  // The same op on all steps at once.
  const bool is_lookup = node->op == "Gather" && node->attributes.get<int64_t>("axis", 0) == 0;
  const bool has_axis = is_one_of(node->op, {"Concat", "Softmax"});
  if (!is_lookup && !has_axis && node->op != "MatMul" && !is_elementwise(node->op)) return nullptr;
  Values inputs;
  for (size_t i = 0; i < node->inputs().size(); ++i) {
    const Values operands = operands_at(rows, i);
    if (are_one(operands) && node->op != "Concat") {
      inputs.push_back(operands[0]);
      continue;
    }
    const bool may_vary = is_lookup ? i == 1 : (i == 0 || !is_one_of(node->op, {"MatMul", "Clip"}));
    if (!may_vary || !operands[0] || !operands[0]->has_rank() || (!is_lookup && operands[0]->rank() != rank))
      return nullptr;
    inputs.push_back(behind(build, operands, depth - 1));
    if (!inputs.back()) return nullptr;
  }
  if (inputs == node->inputs()) return nullptr;
  Attributes attributes = node->attributes;
  if (has_axis) attributes.set("axis", normalise_axis(attributes.get<int64_t>("axis", -1), rank) + 1);
  return build.emit(node->op, inputs, attributes);
}

}  // namespace

Value* tensor_behind(Builder& build, const Values& rows) { return behind(build, rows, kDeepest); }

Outcome restack(Node& concat, Rewriter& rewriter) {
  if (concat.inputs().size() < kFewestSteps || !concat.output()->has_rank()) return no_match();
  const int64_t rank = concat.output()->rank();
  const int64_t axis = normalise_axis(concat.attributes.get<int64_t>("axis"), rank);
  const bool is_stack = std::ranges::all_of(concat.inputs(), [&](const Value* part) {
    const Node* unsqueeze = part->producer_if("Unsqueeze");
    return unsqueeze && (unsqueeze->input(1)->ints() == Ints{axis} || unsqueeze->input(1)->ints() == Ints{axis - rank});
  });
  const Values rows = is_stack ? operands_at(concat.inputs(), 0) : concat.inputs();
  if (!is_stack && (rank != 2 || !rows[0]->has_rank() || !rows[0]->dim(1).is_fixed())) return no_match();
  Value* all = tensor_behind(rewriter, rows);
  if (!all) return no_match();
  Ints order = identity_permutation(all->rank());
  std::rotate(order.begin(), order.begin() + 1, order.begin() + axis + 1);
  all = rewriter.transpose(all, order);
  rewriter.replace(concat, is_stack ? all : rewriter.reshape(all, Ints{-1, concat.output()->dim(1).value()}));
  return applied(cat("Computed the ", rows.size(), " steps that {name} joins as one tensor."));
}

}  // namespace pb2onnx::passes::recurrent
