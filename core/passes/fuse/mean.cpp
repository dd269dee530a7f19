// A sum over a count is a mean. Keras's group norm takes its means so, weighted by a mask that is all ones by default.
#include "passes/fuse/algebra.h"
#include "passes/fuse/rules.h"
#include "passes/operands.h"
#include "target/quirks.h"

namespace pb2onnx::passes::fuse {
namespace {

bool is_ones_like(const Value* value, const Value* like) { return fill_value(value) == 1 && same_dims(value, like); }

bool is_count_of(const Value* divisor, const Node& sum, const Ints& axes) {
  const Value* x = sum.input(0);
  if (const Node* count = divisor->producer_if("ReduceSum")) {
    return is_ones_like(count->input(0), x) && reduced_axes(*count) == axes && keeps_dims(*count) == keeps_dims(sum);
  }
  const std::optional<Ints> sizes = fixed_values(permuted(x->dims(), axes));
  return sizes && element_count(*sizes) > 0 && divisor->uniform_value() == static_cast<double>(element_count(*sizes));
}

// The Div of where(count == 0, 0, sum / count).
const Node* guarded_division(const Node& where) {
  const Node* test = where.input(0)->producer_if("Equal");
  const Node* div = where.input(2)->producer_if("Div");
  const bool is_guard = test && div && test->input(0) == div->input(1) && single_number(test->input(1)) == 0;
  return is_guard && single_number(where.input(1)) == 0 ? div : nullptr;
}

Outcome fuse_mean(Node& node, Rewriter& rewriter) {
  const Node* div = node.op == "Div" ? &node : guarded_division(node);
  const Node* sum = div ? private_producer(div->input(0)) : nullptr;
  if (!sum || sum->op != "ReduceSum" || !can_fuse(rewriter, "ReduceMean", sum->input(0))) return no_match();
  // Over an empty axis the guard gives 0, and a bare quotient NaN.
  const bool gives_zero = div != &node;
  if (gives_zero != rewriter.target().has(Quirk::empty_mean_is_zero) && !div->input(1)->constant()) return no_match();
  const std::optional<Ints> axes = reduced_axes(*sum);
  if (!axes || !is_count_of(div->input(1), *sum, *axes) || !same_dims(node.output(), sum->output())) return no_match();
  Value* x = sum->input(0);
  const Node* weighting = x->producer_if("Mul");
  for (size_t i = 0; weighting && i < 2; ++i) {
    if (is_ones_like(weighting->input(i), weighting->input(1 - i))) x = weighting->input(1 - i);
  }
  rewriter.replace(node, rewriter.reduce("ReduceMean", x, *axes, keeps_dims(*sum)));
  return applied("Fused {ops} ({name}) into one ReduceMean");
}

}  // namespace

void add_mean_rules(Rules& rules) { rules.push_back({kArithmetic, {"Div", "Where"}, fuse_mean}); }

}  // namespace pb2onnx::passes::fuse
