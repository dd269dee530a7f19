// A causal mask, however it is built: from a band of ones, by comparing positions, or as a constant.
#include "ir/op_traits.h"
#include "ir/see_through.h"
#include "passes/fuse/algebra.h"
#include "passes/operands.h"
#include "passes/transformer/rules.h"

namespace pb2onnx::passes::transformer {
namespace {

constexpr int kDeepest = 12;
constexpr int64_t kMostElements = 1 << 22;

bool is_square(const Value* value) {
  return value->has_rank() && value->rank() >= 2 && value->dim(-1) == value->dim(-2);
}

std::optional<Triangle> of_constant(const Tensor& tensor) {
  const auto size = static_cast<size_t>(tensor.shape().back());
  if (size < 2 || tensor.size() > kMostElements || tensor.size() == 0) return std::nullopt;
  const std::vector<double> numbers = tensor.to_doubles();
  const Triangle triangle{numbers[0], numbers[1]};
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] != (i % size <= i / size % size ? triangle.seen : triangle.hidden)) return std::nullopt;
  }
  return triangle;
}

std::optional<Triangle> of_band(const Node& trilu) {
  const std::optional<double> fill = fuse::fill_value(trilu.input(0));
  const std::optional<double> offset = trilu.input(1) ? single_number(trilu.input(1)) : 0;
  const bool is_upper = trilu.attributes.get<int64_t>("upper", 1) != 0;
  if (!fill || offset != (is_upper ? 1 : 0)) return std::nullopt;
  return is_upper ? Triangle{0, *fill} : Triangle{*fill, 0};
}

struct Counting {
  double first;
  bool is_down_rows;
};

// Consecutive numbers along one of the last two axes.
std::optional<Counting> counting_of(Value* value) {
  const Value* whole = value;
  while (value->producer() && is_one_of(value->producer()->op, {"Unsqueeze", "Reshape", "Cast"})) {
    if (value->producer()->op == "Cast" && without_index_casts(value) == value) return std::nullopt;
    value = value->producer()->input(0);
  }
  const Node* node = value->producer();
  if (!node || !whole->has_rank() || whole->rank() == 0) return std::nullopt;
  if (node->op == "CumSum" && value == whole && node->attributes.empty() && fuse::fill_value(node->input(0)) == 1) {
    const auto axis = single_number(node->input(1));
    const int64_t from_end = axis ? whole->rank() - normalise_axis(static_cast<int64_t>(*axis), whole->rank()) : 0;
    return from_end == 1 || from_end == 2 ? std::optional(Counting{1, from_end == 2}) : std::nullopt;
  }
  const auto first =
      node->op == "Range" && single_number(node->input(2)) == 1 ? single_number(node->input(0)) : std::nullopt;
  if (first && whole->dim(-1) == value->dim(0)) return Counting{*first, false};
  if (first && whole->rank() >= 2 && whole->dim(-2) == value->dim(0)) return Counting{*first, true};
  return std::nullopt;
}

std::optional<Triangle> of_positions(const Node& test, Ordering ordering) {
  const auto left = counting_of(test.input(0));
  const auto right = counting_of(test.input(1));
  if (!left || !right || left->first != right->first || left->is_down_rows == right->is_down_rows) return std::nullopt;
  const bool holds_above = ordering.is_less == left->is_down_rows;
  if (holds_above == ordering.allows_equal) return std::nullopt;
  return holds_above ? Triangle{0, 1} : Triangle{1, 0};
}

// Whether the result holds the corner of its input's matrices, or all of them.
bool keeps_matrices(const Node& node) {
  const Value* x = node.input(0);
  if (node.op == "Slice")
    return node.input(1)->uniform_value() == 0 && (!node.input(4) || node.input(4)->uniform_value() == 1);
  return is_one_of(node.op, {"Unsqueeze", "Reshape", "Expand", "Tile"}) && is_square(x) &&
         x->dim(-1) == node.output()->dim(-1);
}

std::optional<double> apply(const Node& node, size_t side, double number) {
  if (node.op == "Not") return 1 - number;
  if (node.op == "Cast") return number == 0 || number == 1 ? std::optional(number) : std::nullopt;
  if (node.op == "Where") return side == 0 ? single_number(node.input(number != 0 ? 1 : 2)) : std::nullopt;
  const std::optional<double> other = node.inputs().size() == 2 ? single_number(node.input(1 - side)) : std::nullopt;
  if (!other) return std::nullopt;
  if (node.op == "Sub") return side == 0 ? number - *other : *other - number;
  if (node.op == "Equal") return number == *other ? 1 : 0;
  if (node.op == "Add") return number + *other;
  return node.op == "Mul" ? std::optional(number * *other) : std::nullopt;
}

std::optional<Triangle> within(const Value* mask, int depth) {
  if (depth == 0 || !is_square(mask)) return std::nullopt;
  if (mask->constant()) return of_constant(*mask->constant());
  const Node* node = mask->producer();
  if (!node || node->inputs().empty()) return std::nullopt;
  if (node->op == "Trilu") return of_band(*node);
  if (const auto ordering = ordering_of(node->op)) return of_positions(*node, *ordering);
  if (keeps_matrices(*node)) return within(node->input(0), depth - 1);
  const size_t side = node->inputs().size() == 2 && single_number(node->input(0)) ? 1 : 0;
  const auto inner = node->input(side) ? within(node->input(side), depth - 1) : std::nullopt;
  const auto seen = inner ? apply(*node, side, inner->seen) : std::nullopt;
  const auto hidden = seen ? apply(*node, side, inner->hidden) : std::nullopt;
  return hidden ? std::optional(Triangle{*seen, *hidden}) : std::nullopt;
}

}  // namespace

std::optional<Triangle> triangle_of(const Value* mask) { return within(mask, kDeepest); }

}  // namespace pb2onnx::passes::transformer
