// Activations of the form x * gate(x): Gelu, HardSwish and Mish.
#include <cmath>
#include <numbers>

#include "passes/fuse/algebra.h"
#include "passes/fuse/rules.h"
#include "passes/operands.h"

namespace pb2onnx::passes::fuse {
namespace {

// x * (slope * core + offset)
struct Gated {
  Value* x;
  const Node& core;
  double slope;
  double offset;

  bool has(double number, double wanted) const { return is_about(number, wanted, x->dtype()); }
  bool is_bare() const { return slope == 1 && offset == 0; }
};

Outcome emit_activation(Node& node, Rewriter& rewriter, Value* x, const char* op, Attributes attributes = {}) {
  if (!rewriter.target().has(op)) return decline(cat("opset ", rewriter.target().opset, " has no ", op));
  if (!can_fuse(rewriter, op, x)) return no_match();
  rewriter.replace(node, rewriter.emit_typed(op, {x}, std::move(attributes), {node.output()->type}).output());
  return applied(cat("Fused {ops} ({name}) into one ", op));
}

Outcome fuse_exact_gelu(Node& node, Rewriter& rewriter, const Gated& gated) {
  const std::optional<Cubic> argument = cubic_in(gated.x, gated.core.input(0));
  if (!argument || *argument != Cubic{0, (*argument)[1]}) return no_match();
  // erf is odd, and erfc(-u) is 1 - erf(-u).
  const double sign = (*argument)[1] < 0 ? -1 : 1;
  if (!gated.has(sign * (*argument)[1], 1 / std::numbers::sqrt2) || !gated.has(sign * gated.slope, 0.5) ||
      !gated.has(gated.offset, 0.5)) {
    return no_match();
  }
  if (sign > 0 || rewriter.target().has("Gelu") || gated.x->dtype() == DType::f64) {
    return emit_activation(node, rewriter, gated.x, "Gelu");
  }
  Value* erf = rewriter.emit("Erf", {rewriter.div(gated.x, std::numbers::sqrt2)});
  rewriter.replace(node, rewriter.mul(rewriter.mul(gated.x, rewriter.add(erf, 1)), 0.5));
  return applied("Wrote the Gelu of {ops} ({name}) in the form that runtimes recognise");
}

Outcome fuse_tanh_gate(Node& node, Rewriter& rewriter, const Gated& gated) {
  const Node* softplus = gated.core.input(0)->producer_if("Softplus");
  if (softplus && softplus->input(0) == gated.x && gated.is_bare())
    return emit_activation(node, rewriter, gated.x, "Mish");
  const std::optional<Cubic> argument = cubic_in(gated.x, gated.core.input(0));
  const double linear = std::sqrt(2 / std::numbers::pi);
  const bool is_gelu = argument && (*argument)[0] == 0 && (*argument)[2] == 0 && gated.has((*argument)[1], linear) &&
                       gated.has((*argument)[3], 0.044715 * linear) && gated.has(gated.slope, 0.5) &&
                       gated.has(gated.offset, 0.5);
  return is_gelu ? emit_activation(node, rewriter, gated.x, "Gelu", {{"approximate", "tanh"}}) : no_match();
}

Outcome fuse_hard_swish(Node& node, Rewriter& rewriter, const Gated& gated) {
  const Attributes& line = gated.core.attributes;
  const bool is_swish = gated.core.input(0) == gated.x && gated.is_bare() &&
                        gated.has(line.get<float>("alpha", 0.2F), 1.0 / 6) &&
                        gated.has(line.get<float>("beta", 0.5F), 0.5);
  return is_swish ? emit_activation(node, rewriter, gated.x, "HardSwish") : no_match();
}

Outcome fuse_gated(Node& node, Rewriter& rewriter) {
  if (!is_floating(node.output()->dtype())) return no_match();
  const Product product = product_of(node);
  for (size_t i = 0; i < 2 && product.factors.size() == 2; ++i) {
    const Line gate = line_of(product.factors[i]);
    const Node* core = private_producer(gate.x);
    if (!core) continue;
    const Gated gated{product.factors[1 - i], *core, product.number * gate.slope, product.number * gate.offset};
    if (core->op == "Erf") return fuse_exact_gelu(node, rewriter, gated);
    if (core->op == "Tanh") return fuse_tanh_gate(node, rewriter, gated);
    if (core->op == "HardSigmoid") return fuse_hard_swish(node, rewriter, gated);
  }
  return no_match();
}

}  // namespace

void add_gated_rules(Rules& rules) { rules.push_back({kActivation, {"Mul", "Div"}, fuse_gated}); }

}  // namespace pb2onnx::passes::fuse
