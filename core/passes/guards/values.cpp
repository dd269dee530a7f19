// Guards for unusual values.
#include <limits>

#include "ir/build/formulas.h"
#include "passes/guards/guards.h"

namespace pb2onnx::passes::guards {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

bool may_be_given_nan(const Node& node, Facts& facts) {
  return is_floating(node.input(0)->dtype()) && facts.may_hold_nan(node.input(0));
}

// A sum of magnitudes is NaN only where one of them is.
Outcome keep_nan_in_extreme(Node& node, Rewriter& rewriter, Facts& facts) {
  if (!(comes_from(node, "Max") || comes_from(node, "Min")) || !may_be_given_nan(node, facts)) return no_match();
  rewriter.emit_after(node);
  Value* total = rewriter.emit("ReduceL1", node.inputs(), node.attributes);
  rewriter.replace(node, rewriter.where(rewriter.emit("IsNaN", {total}), kNan, node.output()));
  return applied("Made {ops} ({name}) give NaN where its input holds one");
}

// TensorFlow starts from the type's last finite number, in the first place, and takes only what beats it.
Outcome pass_over_nan(Node& node, Rewriter& rewriter, Facts& facts) {
  if (!comes_from(node, node.op) || !may_be_given_nan(node, facts)) return no_match();
  Value* x = node.input(0);
  const bool is_max = node.op == "ArgMax";
  Value* start = rewriter.scalar(x->dtype(), is_max ? lowest_value(x->dtype()) : highest_value(x->dtype()));
  rewriter.set_input(node, 0, rewriter.where(rewriter.binary(is_max ? "Greater" : "Less", x, start), x, start));
  return applied("Made {ops} ({name}) pass over NaN");
}

Outcome guard_erf(Node& node, Rewriter& rewriter, Facts& facts) {
  Value* x = node.input(0);
  Node* complement = comes_from(node, "Erfc") ? node.output()->sole_user() : nullptr;
  const bool is_erfc = complement && complement->op == "Sub" && complement->input(0)->uniform_value() == 1;
  if (is_erfc && facts.is_magnified(complement->output())) {
    Value* wide = rewriter.cast(x, byte_width(x->dtype()) < 4 ? DType::f32 : x->dtype());
    rewriter.replace(*complement, rewriter.cast(error_function_complement(rewriter, wide), x->dtype()));
    return applied("Spelled out {ops} ({name}), so that it keeps the digits of a tiny result");
  }
  if (!may_be_given_nan(node, facts)) return no_match();
  rewriter.emit_after(node);
  rewriter.replace(node, rewriter.where(rewriter.emit("IsNaN", {x}), x, node.output()));
  return applied("Made {ops} ({name}) give NaN for NaN");
}

Outcome keep_sigmoid_tail(Node& node, Rewriter& rewriter, Facts& facts) {
  if (!facts.is_magnified(node.output())) return no_match();
  Value* x = node.input(0);
  Value* wide = rewriter.cast(x, byte_width(x->dtype()) < 4 ? DType::f32 : x->dtype());
  rewriter.replace(node, rewriter.cast(logistic(rewriter, wide), x->dtype()));
  return applied("Spelled out {ops} ({name}), so that it keeps the digits of a tiny result");
}

Outcome keep_tanh_in_range(Node& node, Rewriter& rewriter, Facts& facts) {
  Value* y = node.output();
  if (y->dtype() != DType::f32 || !facts.is_magnified(y)) return no_match();
  rewriter.emit_after(node);
  rewriter.replace(node, rewriter.emit("Clip", {y, rewriter.scalar(y->dtype(), -1), rewriter.scalar(y->dtype(), 1)}));
  return applied("Kept {ops} ({name}) between -1 and 1");
}

// A runtime may take the variance as mean(x^2) - mean(x)^2, which cancels where the mean is far from 0.
Outcome centre_layer_norm(Node& node, Rewriter& rewriter, Facts& facts) {
  Value* x = node.input(0);
  if (!facts.is_raw(x) && !facts.is_tested_for_nan(node.output())) return no_match();
  Ints axes = identity_permutation(x->rank());
  axes.erase(axes.begin(), axes.begin() + normalise_axis(node.attributes.get<int64_t>("axis", -1), x->rank()));
  rewriter.set_input(node, 0, rewriter.sub(x, rewriter.reduce("ReduceMean", x, axes, true)));
  return applied("Took the mean from the input of the layer norm {name} first, since it may be far from 0");
}

constexpr Guard kGuards[] = {
    {"ArgMax", pass_over_nan},
    {"ArgMin", pass_over_nan},
    {"Erf", guard_erf},
    {"LayerNormalization", centre_layer_norm},
    {"ReduceMax", keep_nan_in_extreme},
    {"ReduceMin", keep_nan_in_extreme},
    {"Sigmoid", keep_sigmoid_tail},
    {"Tanh", keep_tanh_in_range},
};

}  // namespace

std::span<const Guard> for_values() { return kGuards; }

}  // namespace pb2onnx::passes::guards
