// PRelu has a dozen spellings: relu(x) - a * relu(-x), max(x, a * x), where(x > 0, x, a * x), and more. Each is made of
// ops that keep a function linear on either side of 0, so the two slopes can be computed, and tell what it is.
#include <cmath>

#include "ir/op_traits.h"
#include "passes/fuse/rules.h"
#include "passes/operands.h"

namespace pb2onnx::passes::fuse {
namespace {

constexpr int kMostSteps = 5;

bool is_zero(const Value* value) { return value->constant() && value->uniform_value() == 0; }

// A comparison of a value with 0.
struct SignTest {
  Value* x;
  bool holds_above;
};

std::optional<SignTest> sign_test(const Value* condition) {
  const Node* node = condition->producer();
  const auto ordering = node ? ordering_of(node->op) : std::nullopt;
  if (!ordering) return std::nullopt;
  const std::optional<WithConstant> operands = with_constant(*node);
  if (!operands || !is_zero(operands->constant)) return std::nullopt;
  return SignTest{operands->x, ordering->is_less == operands->is_constant_first};
}

// The inputs that must be such functions for the node to be one. Empty where it cannot be.
Values operands_of(const Node& node) {
  const std::string_view op = node.op;
  if (op == "Relu" || op == "Abs" || op == "Neg") return node.inputs();
  if (op == "Where") return sign_test(node.input(0)) ? Values{node.input(1), node.input(2)} : Values{};
  if (node.inputs().size() != 2) return {};
  if (op == "Add" || op == "Sub" || op == "Max" || op == "Min") return node.inputs();
  const std::optional<WithConstant> operands = op == "Mul" || op == "Div" ? with_constant(node) : std::nullopt;
  return operands && (op == "Mul" || !operands->is_constant_first) ? Values{operands->x} : Values{};
}

// Whether the node is a function of one value, which is the first on each path that other nodes use too.
bool find_argument(const Node& node, int depth, Value*& x) {
  const Values operands = operands_of(node);
  if (operands.empty()) return false;
  const auto is_argument = [&](Value* value) {
    if (!x) x = value;
    return x == value;
  };
  if (node.op == "Where" && !is_argument(sign_test(node.input(0))->x)) return false;
  for (Value* operand : operands) {
    if (operand->constant()) {
      if (!is_zero(operand)) return false;
    } else if (const Node* inner = operand->uses().size() == 1 ? private_producer(operand) : nullptr) {
      if (depth == 0 || !find_argument(*inner, depth - 1, x)) return false;
    } else if (!is_argument(operand)) {
      return false;
    }
  }
  return true;
}

// The function's value at x = `point`, which is 1 or -1.
Value* evaluate(Builder& builder, Value* value, const Value* x, double point) {
  if (value == x) return builder.scalar(x->dtype(), point);
  if (value->constant()) return value;
  const Node& node = *value->producer();
  if (node.op == "Where")
    return evaluate(builder, node.input(sign_test(node.input(0))->holds_above == (point > 0) ? 1 : 2), x, point);
  Values inputs = node.inputs();
  for (Value*& input : inputs) input = evaluate(builder, input, x, point);
  return node.op == "Relu" ? builder.max(inputs[0], 0) : builder.emit(node.op, inputs);
}

Outcome fuse_leaky(Node& node, Rewriter& rewriter) {
  Value* x = nullptr;
  if (!is_floating(node.output()->dtype()) || (node.op != "Where" && with_constant(node))) return no_match();
  if (!find_argument(node, kMostSteps, x) || !x || !same_dims(x, node.output())) return no_match();
  if (evaluate(rewriter, node.output(), x, 1)->uniform_value() != 1) return no_match();
  Value* slope = rewriter.neg(evaluate(rewriter, node.output(), x, -1));
  if (!slope->constant()) return no_match();
  const std::optional<double> alpha = slope->uniform_value();
  // where(x > 0, x, 0) turns NaN into 0, which Relu does not.
  if (alpha && (*alpha == 0 || !std::isfinite(*alpha))) return no_match();
  const char* op = alpha ? "LeakyRelu" : "PRelu";
  if (!can_fuse(rewriter, op, x)) return no_match();
  rewriter.replace(node, alpha ? rewriter.emit(op, {x}, {{"alpha", *alpha}}) : rewriter.emit(op, {x, slope}));
  return applied(cat("Fused {ops} ({name}) into one ", op));
}

}  // namespace

void add_leaky_rules(Rules& rules) {
  rules.push_back({kActivation, {"Add", "Sub", "Max", "Min", "Where"}, fuse_leaky});
}

}  // namespace pb2onnx::passes::fuse
