#include "passes/recurrent/loop_body.h"

#include <algorithm>

#include "ir/build/builder.h"
#include "ir/infer/inference.h"
#include "ir/op_traits.h"

namespace pb2onnx::passes::recurrent {
namespace {

bool works_on_columns(const Node& node) {
  const auto axis = node.attributes.get<int64_t>("axis", 0);
  return axis == 1 || axis == -1;
}

std::optional<Columns> part_of(Value* matrix, int64_t begin, int64_t width) {
  const auto all = all_columns(matrix);
  if (!all || begin < 0 || begin + width > all->width) return std::nullopt;
  return Columns{.value = matrix, .begin = begin, .width = width};
}

// The first column that a Slice takes, if it takes every row, and its columns in order.
std::optional<int64_t> first_column(const Node& slice) {
  const Value* matrix = slice.input(0);
  const auto starts = slice.input(1)->ints();
  const auto ends = slice.input(2)->ints();
  const auto axes = slice.input(3) != nullptr ? slice.input(3)->ints() : std::nullopt;
  if (!starts || !ends || !axes || !all_columns(slice.input(0))) return std::nullopt;
  if (slice.input(4) != nullptr && slice.input(4)->uniform_value() != 1) return std::nullopt;
  int64_t first = 0;
  for (size_t i = 0; i < axes->size(); ++i) {
    const int64_t start = starts->at(i);
    if (normalise_axis((*axes)[i], 2) == 1) {
      first = start < 0 ? start + matrix->dim(1).value() : start;
    } else if (start != 0 || (ends->at(i) != kToEnd && slice.output()->dim(0) != matrix->dim(0))) {
      return std::nullopt;
    }
  }
  return first;
}

// A Concat's parts, cut to the given columns of its result.
std::vector<Columns> joined_parts(Columns columns) {
  const Node* concat = columns.value->producer_if("Concat");
  if (concat == nullptr || !works_on_columns(*concat)) return {};
  std::vector<Columns> parts;
  int64_t offset = 0;
  for (Value* input : concat->inputs()) {
    const auto all = all_columns(input);
    if (!all) return {};
    const int64_t begin = std::max(columns.begin, offset);
    const int64_t end = std::min(columns.begin + columns.width, offset + all->width);
    if (begin < end) parts.push_back({.value = input, .begin = begin - offset, .width = end - begin});
    offset += all->width;
  }
  return parts;
}

}  // namespace

std::optional<Columns> all_columns(Value* value) {
  if (value->type.is_sequence || !value->has_rank() || value->rank() != 2 || !value->dim(1).is_fixed())
    return std::nullopt;
  return Columns{.value = value, .begin = 0, .width = value->dim(1).value()};
}

bool is_filled_with(const Value* value, double number) {
  while (const Node* node = value->producer()) {
    if (node->op == "ConstantOfShape") {
      const Attribute* fill = node->attributes.find("value");
      return (fill != nullptr ? fill->as<Tensor>().uniform_value() : 0) == number;
    }
    const bool moves = is_one_of(node->op, {"Expand", "Tile", "Reshape", "Squeeze", "Unsqueeze", "Transpose", "Slice",
                                            "Split", "Gather", "Identity"});
    if (!moves && (number != 0 || node->op != "ReduceSum")) return false;
    value = node->input(0);
  }
  return value->uniform_value() == number;
}

LoopBody::LoopBody(const Node& loop) : graph_(loop.regions().at(0)) {
  varying_.insert(graph_->inputs().begin(), graph_->inputs().end());
  stateful_.insert(graph_->inputs().begin() + 2, graph_->inputs().end());
  for (const Node* node : graph_->nodes()) {
    if (node->op == "Shape") continue;
    const Values inputs = dependencies(*node);
    const bool has_effects = is_random(node->op) || !node->regions().empty() || !node->domain.empty();
    if (has_effects || std::ranges::any_of(inputs, [&](const Value* input) { return varies(input); })) {
      varying_.insert(node->outputs().begin(), node->outputs().end());
    }
    if (std::ranges::any_of(inputs, [&](const Value* input) { return needs_state(input); })) {
      stateful_.insert(node->outputs().begin(), node->outputs().end());
    }
  }
}

std::optional<Columns> LoopBody::one_step_back(Columns columns) const {
  const Node* node = columns.value->producer();
  if (node == nullptr || !varies(columns.value) || !all_columns(columns.value)) return std::nullopt;
  if (node->op == "Identity") return part_of(node->input(0), columns.begin, columns.width);
  if (node->op == "Slice") {
    const auto first = first_column(*node);
    return first ? part_of(node->input(0), *first + columns.begin, columns.width) : std::nullopt;
  }
  if (node->op == "Split" && works_on_columns(*node)) {
    Dim offset = columns.begin;
    for (size_t i = 0; i < columns.value->output_index(); ++i) offset = offset + node->output(i)->dim(1);
    return offset.is_fixed() ? part_of(node->input(0), offset.value(), columns.width) : std::nullopt;
  }
  // Keras multiplies by a mask of ones where it has no dropout.
  for (size_t side = 0; node->op == "Mul" && side < 2; ++side) {
    Value* other = node->input(1 - side);
    const auto all = all_columns(other);
    if (all && all->width == columns.value->dim(1) && varies(other) && is_filled_with(node->input(side), 1) &&
        (other->dim(0) != 1 || columns.value->dim(0) == 1)) {
      return part_of(other, columns.begin, columns.width);
    }
  }
  const std::vector<Columns> parts = joined_parts(columns);
  return parts.size() == 1 ? std::optional(parts[0]) : std::nullopt;
}

Columns LoopBody::resolve(Columns columns) const {
  while (const auto earlier = one_step_back(columns)) columns = *earlier;
  return columns;
}

std::vector<Columns> LoopBody::pieces(Columns columns) const {
  std::vector<Columns> found;
  for (std::vector<Columns> pending{columns}; !pending.empty();) {
    const Columns next = resolve(pending.back());
    pending.pop_back();
    const std::vector<Columns> parts = varies(next.value) ? joined_parts(next) : std::vector<Columns>{};
    if (parts.empty()) found.push_back(next);
    pending.insert(pending.end(), parts.rbegin(), parts.rend());
  }
  return found;
}

std::optional<std::array<Columns, 2>> LoopBody::operands(Columns columns, std::string_view op) const {
  const Node* node = columns.value->producer_if(op);
  if (node == nullptr || node->inputs().size() != 2 || !varies(columns.value) || !all_columns(columns.value))
    return std::nullopt;
  std::array<Columns, 2> both;
  for (size_t side = 0; side < 2; ++side) {
    Value* operand = node->input(side);
    const auto all = all_columns(operand);
    if (varies(operand) && (!all || all->width != columns.value->dim(1))) return std::nullopt;
    both.at(side) = resolve({.value = operand, .begin = columns.begin, .width = columns.width});
  }
  return both;
}

std::optional<Skipping> LoopBody::skipping(Value* value) const {
  const Node* where = value->producer_if("Where");
  if (where == nullptr) return std::nullopt;
  if (auto by_lengths = skipping_past_lengths(*where)) return by_lengths;
  Value* mask = where->input(0);
  const auto is_column = [&] { return all_columns(mask) && mask->dim(1) == 1; };
  while (!is_column() && (mask->producer_if("Expand") || mask->producer_if("Tile"))) mask = mask->producer()->input(0);
  if (!is_column() || !varies(mask) || needs_state(mask)) return std::nullopt;
  return Skipping{.taken = {.mask = mask}, .running = where->input(1), .skipped = where->input(2)};
}

std::optional<Skipping> LoopBody::skipping_past_lengths(const Node& where) const {
  bool means_running = true;
  bool is_column = false;
  const Node* test = where.input(0)->producer();
  for (; test != nullptr; test = test->input(0)->producer()) {
    const auto all = all_columns(test->output());
    is_column = is_column || (all && all->width == 1);
    const bool spreads = all && !is_column && test->op == "Expand";
    const bool stands_up = is_column && is_one_of(test->op, {"Unsqueeze", "Reshape"});
    if (test->op != "Not" && !spreads && !stands_up) break;
    if (test->op == "Not") means_running = !means_running;
  }
  if (test == nullptr || !is_column) return std::nullopt;
  const auto ordering = ordering_of(test->op);
  if (!ordering) return std::nullopt;
  const bool has_turn_first = ordering->is_less != ordering->allows_equal;
  Value* lengths = without_index_casts(test->input(has_turn_first ? 1 : 0));
  if (without_index_casts(test->input(has_turn_first ? 0 : 1)) != turn() || varies(lengths)) return std::nullopt;
  if (ordering->allows_equal) means_running = !means_running;
  return Skipping{.taken = {.lengths = lengths},
                  .running = where.input(means_running ? 1 : 2),
                  .skipped = where.input(means_running ? 2 : 1)};
}

Effort::Effort(Budget& budget) : budget_(&budget) {
  constexpr int kDeepest = 100;
  constexpr int kMostSteps = 20'000;
  if (budget.depth >= kDeepest || budget.steps >= kMostSteps) throw Unfusable{"its body is too large"};
  ++budget.depth;
  ++budget.steps;
}

}  // namespace pb2onnx::passes::recurrent
