// Bounds in a row are one Clip, and a line between the bounds 0 and 1 is a HardSigmoid.
#include <algorithm>
#include <cmath>
#include <limits>

#include "passes/fuse/algebra.h"
#include "passes/fuse/rules.h"
#include "passes/operands.h"

namespace pb2onnx::passes::fuse {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Bounds {
  Value* x;
  double low = -kInfinity;
  double high = kInfinity;
};

std::optional<Bounds> bounds_of(const Node* node) {
  if (!node || node->outputs().empty() || !is_floating(node->output()->dtype())) return std::nullopt;
  Bounds bounds{node->input(0)};
  if (node->op == "Relu") {
    bounds.low = 0;
  } else if (node->op == "Clip") {
    const std::optional<double> low = single_number(node->input(1));
    const std::optional<double> high = single_number(node->input(2));
    if (!low || !high) return std::nullopt;
    bounds = {bounds.x, *low, *high};
  } else if (const auto operands = node->op == "Max" || node->op == "Min" ? with_number(*node) : std::nullopt) {
    bounds.x = operands->x;
    (node->op == "Max" ? bounds.low : bounds.high) = *single_number(operands->constant);
  } else {
    return std::nullopt;
  }
  return bounds.low <= bounds.high ? std::optional(bounds) : std::nullopt;
}

Outcome fuse_bounds(Node& node, Rewriter& rewriter) {
  const std::optional<Bounds> outer = bounds_of(&node);
  if (!outer) return no_match();
  const std::optional<Bounds> inner = bounds_of(private_producer(outer->x));
  if (!inner && node.op != "Max") return no_match();
  const Bounds first = inner.value_or(Bounds{outer->x});
  const double low = std::clamp(first.low, outer->low, outer->high);
  const double high = std::clamp(first.high, outer->low, outer->high);
  const DType dtype = first.x->dtype();
  const bool is_relu = low == 0 && high == kInfinity;
  const char* op = is_relu ? "Relu" : "Clip";
  if ((!is_relu && !std::isfinite(high - low)) || !rewriter.target().runs(op, dtype)) return no_match();
  const Values inputs =
      is_relu ? Values{first.x} : Values{first.x, rewriter.scalar(dtype, low), rewriter.scalar(dtype, high)};
  rewriter.replace(node, rewriter.emit(op, inputs));
  return applied(cat("Fused {ops} ({name}) into one ", op));
}

// The line that `clipped * factor` bounds to [0, 1].
std::optional<Line> hard_sigmoid_line(const Node* clip, double factor) {
  const std::optional<Bounds> bounds = bounds_of(clip);
  if (!bounds || bounds->low != 0 || !is_about(bounds->high * factor, 1, bounds->x->dtype())) return std::nullopt;
  const Line line = line_of(bounds->x);
  const Line scaled{line.x, line.slope / bounds->high, line.offset / bounds->high};
  // With a larger offset, the other order of the steps would cancel digits.
  const bool is_sigmoid = std::isfinite(scaled.slope) && scaled.offset > 0 && scaled.offset < 1;
  return is_sigmoid ? std::optional(scaled) : std::nullopt;
}

Value* emit_hard_sigmoid(Builder& builder, const Line& line) {
  return builder.emit("HardSigmoid", {line.x}, {{"alpha", line.slope}, {"beta", line.offset}});
}

// Also where the factor comes after a product with something else, as in x * relu6(x + 3) / 6.
Outcome fuse_hard_sigmoid(Node& node, Rewriter& rewriter) {
  if (!can_fuse(rewriter, "HardSigmoid", node.output())) return no_match();
  const Product product = node.op == "Clip" ? Product{1, {node.output()}} : product_of(node);
  for (size_t i = 0; i < product.factors.size() && product.factors.size() <= 2; ++i) {
    const Node* clip = node.op == "Clip" ? &node : private_producer(product.factors[i]);
    const std::optional<Line> line = hard_sigmoid_line(clip, product.number);
    if (!line) continue;
    Value* gate = emit_hard_sigmoid(rewriter, *line);
    rewriter.replace(node, product.factors.size() == 1 ? gate : rewriter.mul(product.factors[1 - i], gate));
    return applied("Fused {ops} ({name}) into a HardSigmoid");
  }
  return no_match();
}

}  // namespace

void add_clip_rules(Rules& rules) {
  rules.push_back({kActivation, {"Min", "Max", "Relu", "Clip"}, fuse_bounds});
  rules.push_back({kActivation, {"Clip", "Mul", "Div"}, fuse_hard_sigmoid});
}

}  // namespace pb2onnx::passes::fuse
