// scale * x / sqrt(mean(x^2) + epsilon), over the last axis.
#include "passes/fuse/algebra.h"
#include "passes/operands.h"
#include "passes/transformer/rules.h"

namespace pb2onnx::passes::transformer {
namespace {

struct RmsNorm {
  Value* x;
  Value* epsilon;
  Node* square;
  Value* result = nullptr;
  Value* scale = nullptr;
};

// The other factor of a product with `factor`.
Value* times(const Node* product, const Value* factor) {
  if (!product || product->op != "Mul") return nullptr;
  return product->input(0) == factor ? product->input(1) : (product->input(1) == factor ? product->input(0) : nullptr);
}

std::optional<RmsNorm> match_deviation(const Value* deviation) {
  const Node* root = deviation->producer_if("Sqrt");
  const Node* sum = root ? root->input(0)->producer_if("Add") : nullptr;
  const std::optional<WithConstant> terms = sum ? with_number(*sum) : std::nullopt;
  const Node* mean = terms ? terms->x->producer_if("ReduceMean") : nullptr;
  Value* x = mean && keeps_dims(*mean) ? fuse::squared_value(mean->input(0)) : nullptr;
  if (!x || !x->has_rank() || reduced_axes(*mean) != Ints{x->rank() - 1} || !x->dim(-1).is_fixed()) return std::nullopt;
  return RmsNorm{x, terms->constant, mean->input(0)->producer()};
}

// The scale may come before the division, in it, or after it.
bool match_scale(Node& div, RmsNorm& norm) {
  const auto is_scale = [&](const Value* value) {
    return value && value->constant() && value->rank() > 0 && value->rank() <= norm.x->rank() &&
           value->dim(-1) == norm.x->dim(-1) && value->dim(-1) == value->constant()->size();
  };
  const Node* user = div.output()->sole_user();
  Value* after = times(user, div.output());
  Value* before = times(div.input(0)->producer(), norm.x);
  norm.result = div.output();
  if (is_scale(before)) {
    norm.scale = before;
  } else if (div.input(0) == norm.x ? is_scale(after) : after == norm.x && is_scale(div.input(0))) {
    norm.scale = after == norm.x ? div.input(0) : after;
    norm.result = user->output();
  }
  return norm.scale || div.input(0) == norm.x;
}

// The rest of a layer norm that was left spelled out for a reason.
bool is_centred(const Value* x) {
  const Node* difference = x->producer_if("Sub");
  return difference && difference->input(1)->producer_if("ReduceMean");
}

}  // namespace

Outcome fuse_rms_norm(Node& div, Rewriter& rewriter) {
  std::optional<RmsNorm> norm = match_deviation(div.input(1));
  if (!norm || norm->x->dtype() != DType::f32 || is_centred(norm->x) || !match_scale(div, *norm)) return no_match();
  Value* x = norm->x;
  const double epsilon = single_number(norm->epsilon).value_or(0);
  if (rewriter.target().runs("RMSNormalization", x->dtype())) {
    Value* scale = rewriter.expand(norm->scale ? rewriter.flatten(norm->scale) : rewriter.scalar(x->dtype(), 1),
                                   Ints{x->dim(-1).value()});
    const Node& fused = rewriter.emit_typed("RMSNormalization", {x, scale}, {{"epsilon", epsilon}}, {x->type});
    rewriter.replace(norm->result, fused.output());
    return applied("Fused {ops} ({name}) into one RMSNormalization");
  }
  if (!norm->scale || (norm->square->op == "Pow" && div.input(0) == x)) return no_match();
  Value* mean = rewriter.reduce("ReduceMean", rewriter.binary("Pow", x, 2), {-1}, true);
  Value* normalised = rewriter.div(x, rewriter.emit("Sqrt", {rewriter.add(mean, epsilon)}));
  rewriter.replace(norm->result, rewriter.mul(normalised, rewriter.flatten(norm->scale)));
  return applied("Wrote the RMS norm {name} in the form that optimisers fuse");
}

}  // namespace pb2onnx::passes::transformer
