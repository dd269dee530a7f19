// Activations and losses.
#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

// For ops that ONNX has under the same name, and with TensorFlow's constants as its defaults.
Outputs same_activation(OpContext& op) { return op.emit(op.node().op, {op.input(0)}); }

Outputs relu(OpContext& op) {
  Value* x = op.input(0);
  return is_floating(x->dtype()) ? op.emit("Relu", {x}) : larger(op, x, zero_of(op, x->dtype()));
}

Outputs relu6(OpContext& op) {
  Value* x = op.input(0);
  Value* low = op.scalar(x->dtype(), 0);
  Value* high = op.scalar(x->dtype(), 6);
  return is_floating(x->dtype()) ? op.emit("Clip", {x, low, high}) : larger(op, smaller(op, x, high), low);
}

Outputs leaky_relu(OpContext& op) { return op.emit("LeakyRelu", {op.input(0)}, {{"alpha", op.attr<float>("alpha")}}); }

Value* along_last_axis(Builder& build, std::string_view name, Value* x) {
  return build.emit(name, {x}, {{"axis", settle_axis(x, -1)}});
}

Outputs softmax(OpContext& op) { return along_last_axis(op, op.node().op, op.input(0)); }

Outputs l2_loss(OpContext& op) { return op.mul(op.reduce_all("ReduceSum", op.mul(op.input(0), op.input(0))), 0.5); }

// The second output is the gradient of the loss.
Outputs cross_entropy(OpContext& op) {
  Value* labels = op.input(1);
  // Either side may be broadcast, the logits along the classes too.
  Value* logits = op.input(0);
  if (!logits->has_rank() || !labels->has_rank() || logits->dims() != labels->dims()) {
    logits = op.with_rank(op.expand(logits, op.shape(labels)), 2);
  }
  Value* logs = along_last_axis(op, "LogSoftmax", logits);
  Value* loss = op.neg(op.reduce("ReduceSum", op.mul(labels, logs), Ints{1}));
  return {loss, op.wants(1) ? op.sub(op.emit("Exp", {logs}), labels) : nullptr};
}

Outputs sparse_cross_entropy(OpContext& op) {
  Value* logits = op.with_rank(op.input(0), 2);
  Value* labels = op.unsqueeze(op.to_int64(op.with_rank(op.input(1), 1)), {1});
  Value* logs = along_last_axis(op, "LogSoftmax", logits);
  Value* loss = op.neg(op.squeeze(op.emit("GatherElements", {logs, labels}, {{"axis", 1}}), {1}));
  if (!op.wants(1)) return loss;
  Value* is_label = op.equal(labels, op.range(0, op.size_of(logits, 1)));
  return {loss, op.sub(op.emit("Exp", {logs}), op.cast(is_label, logits->dtype()))};
}

}  // namespace

void add_activations(Table& table) {
  table.add({"Elu", "Selu", "Sigmoid", "Softplus", "Softsign"}, same_activation);
  table.add("Relu", relu);
  table.add("Relu6", relu6);
  table.add("LeakyRelu", leaky_relu);
  table.add({"Softmax", "LogSoftmax"}, softmax);
  table.add("L2Loss", l2_loss);
  table.add("SoftmaxCrossEntropyWithLogits", cross_entropy);
  table.add("SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy);
}

}  // namespace pb2onnx::lower
