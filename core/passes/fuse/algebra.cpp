#include "passes/fuse/algebra.h"

#include <cmath>

#include "passes/operands.h"

namespace pb2onnx::passes::fuse {
namespace {

// No formula here is spelled in more steps, and the bound keeps each match quick.
constexpr int kDepth = 6;

std::optional<Line> step_of(const Node& node) {
  if (node.op == "Neg") return Line{node.input(0), -1};
  const std::optional<WithConstant> operands = with_number(node);
  if (!operands) return std::nullopt;
  const double number = *single_number(operands->constant);
  if (node.op == "Add") return Line{operands->x, 1, number};
  if (node.op == "Mul") return Line{operands->x, number};
  if (node.op == "Sub")
    return operands->is_constant_first ? Line{operands->x, -1, number} : Line{operands->x, 1, -number};
  if (node.op == "Div" && !operands->is_constant_first) return Line{operands->x, 1 / number};
  return std::nullopt;
}

bool collect_factors(const Node& node, int depth, Product& product) {
  Values parts = node.inputs();
  if (const std::optional<Line> step = step_of(node); step && step->offset == 0) {
    product.number *= step->slope;
    parts = {step->x};
  } else if (node.op != "Mul") {
    return false;
  }
  for (Value* part : parts) {
    const Node* producer = depth > 0 && part->uses().size() == 1 ? private_producer(part) : nullptr;
    if (!producer || !collect_factors(*producer, depth - 1, product)) product.factors.push_back(part);
  }
  return true;
}

std::optional<Cubic> times(const std::optional<Cubic>& a, const std::optional<Cubic>& b) {
  if (!a || !b) return std::nullopt;
  Cubic result{};
  for (size_t i = 0; i < result.size(); ++i) {
    for (size_t j = 0; j < result.size(); ++j) {
      const double term = (*a)[i] * (*b)[j];
      if (term == 0) continue;
      if (i + j >= result.size()) return std::nullopt;
      result[i + j] += term;
    }
  }
  return result;
}

std::optional<Cubic> cubic_within(const Value* x, const Value* value, int depth) {
  if (value == x) return Cubic{0, 1};
  const Node* node = value->producer();
  if (!node || depth == 0) return std::nullopt;
  const auto inner = [&](const Value* input) { return cubic_within(x, input, depth - 1); };
  if (const std::optional<Line> step = step_of(*node)) {
    std::optional<Cubic> result = times(inner(step->x), Cubic{step->slope});
    if (result) result->front() += step->offset;
    return result;
  }
  if (node->op == "Mul") return times(inner(node->input(0)), inner(node->input(1)));
  if (node->op == "Pow" && with_number(*node) && node->input(0) == x) {
    if (single_number(node->input(1)) == 2) return Cubic{0, 0, 1};
    if (single_number(node->input(1)) == 3) return Cubic{0, 0, 0, 1};
  }
  if (node->op != "Add") return std::nullopt;
  std::optional<Cubic> sum = inner(node->input(0));
  const std::optional<Cubic> other = inner(node->input(1));
  if (!sum || !other) return std::nullopt;
  for (size_t i = 0; i < sum->size(); ++i) (*sum)[i] += (*other)[i];
  return sum;
}

}  // namespace

bool is_about(double number, double wanted, DType dtype) {
  const double tolerance = dtype == DType::bf16 ? 8e-3 : (dtype == DType::f16 ? 1e-3 : 1e-6);
  return std::abs(number - wanted) <= tolerance * std::abs(wanted);
}

Line line_of(Value* value) {
  Line line{value};
  for (int depth = 0; depth < kDepth; ++depth) {
    const Node* node = line.x->uses().size() == 1 ? private_producer(line.x) : nullptr;
    const std::optional<Line> step = node ? step_of(*node) : std::nullopt;
    if (!step) break;
    line = {step->x, line.slope * step->slope, line.slope * step->offset + line.offset};
  }
  return line;
}

Product product_of(const Node& node) {
  Product product;
  collect_factors(node, 2, product);
  return product;
}

std::optional<Cubic> cubic_in(const Value* x, const Value* value) { return cubic_within(x, value, kDepth); }

std::optional<double> fill_value(const Value* value) {
  const auto keeps_elements = [](const Node* node) {
    return node && (node->op == "Expand" || node->op == "Reshape" || node->op == "Unsqueeze");
  };
  for (int depth = 0; depth < kDepth && keeps_elements(value->producer()); ++depth) value = value->producer()->input(0);
  const Node* fill = value->producer_if("ConstantOfShape");
  if (!fill) return value->uniform_value();
  return fill->attributes.has("value") ? fill->attributes.get<Tensor>("value").uniform_value() : 0;
}

Value* squared_value(const Value* value) {
  const Node* node = value->producer();
  if (!node) return nullptr;
  if (node->op == "Mul") return node->input(0) == node->input(1) ? node->input(0) : nullptr;
  return node->op == "Pow" && with_number(*node) && single_number(node->input(1)) == 2 ? node->input(0) : nullptr;
}

}  // namespace pb2onnx::passes::fuse
