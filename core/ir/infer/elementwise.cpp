// Ops whose output has the shape of their inputs.
#include <unordered_map>

#include "api/problem.h"
#include "ir/infer/inference.h"

namespace pb2onnx {
namespace {

std::optional<Dims> broadcast_inputs(const Call& call) {
  std::optional<Dims> shape;
  for (const Value* input : call.inputs) {
    if (!input) continue;
    if (!input->has_rank()) return std::nullopt;
    shape = shape ? broadcast(*shape, input->dims()) : input->dims();
  }
  return shape;
}

DType shared_dtype(const Call& call, size_t first) {
  const DType dtype = call.inputs.at(first)->dtype();
  for (size_t i = first + 1; i < call.inputs.size(); ++i) {
    if (call.inputs[i] && call.inputs[i]->dtype() != dtype) {
      refuse_invalid(cat(call.op, " is given both ", dtype, " and ", call.inputs[i]->dtype(), "."));
    }
  }
  return dtype;
}

Types arithmetic(const Call& call) { return {{shared_dtype(call, 0), broadcast_inputs(call)}}; }
Types power(const Call& call) { return {{call.inputs.at(0)->dtype(), broadcast_inputs(call)}}; }
Types where(const Call& call) { return {{shared_dtype(call, 1), broadcast_inputs(call)}}; }
Types cast(const Call& call) { return {{call.attributes.get<DType>("to"), broadcast_inputs(call)}}; }

Types test(const Call& call) {
  shared_dtype(call, 0);
  return {{DType::boolean, broadcast_inputs(call)}};
}

Types like_first(const Call& call) {
  return call.output_count == 1 ? Types{call.inputs.at(0)->type} : infer_with_onnx(call);
}

const InferenceRules& elementwise_rules() {
  static const InferenceRules rules = [] {
    InferenceRules all = {{"Pow", power}, {"Where", where}, {"Cast", cast}, {"Identity", like_first}};
    for (const char* op : {"Abs",         "Acos",      "Acosh",      "Add",
                           "Asin",        "Asinh",     "Atan",       "Atanh",
                           "BitShift",    "Ceil",      "Celu",       "Clip",
                           "BitwiseAnd",  "BitwiseOr", "BitwiseXor", "BitwiseNot",
                           "Cos",         "Cosh",      "Div",        "Elu",
                           "Erf",         "Exp",       "Floor",      "Gelu",
                           "HardSigmoid", "HardSwish", "LeakyRelu",  "Log",
                           "Max",         "Mean",      "Min",        "Mish",
                           "Mod",         "Mul",       "Neg",        "PRelu",
                           "Reciprocal",  "Relu",      "Round",      "Selu",
                           "Sigmoid",     "Sign",      "Sin",        "Sinh",
                           "Softplus",    "Softsign",  "Sqrt",       "Sub",
                           "Sum",         "Tan",       "Tanh",       "ThresholdedRelu"}) {
      all[op] = arithmetic;
    }
    for (const char* op :
         {"And", "Equal", "Greater", "GreaterOrEqual", "IsInf", "IsNaN", "Less", "LessOrEqual", "Not", "Or", "Xor"}) {
      all[op] = test;
    }
    return all;
  }();
  return rules;
}

}  // namespace

bool is_elementwise(std::string_view op) { return elementwise_rules().contains(op); }

void add_elementwise_rules(InferenceRules& rules) {
  rules.insert(elementwise_rules().begin(), elementwise_rules().end());
  for (const char* op :
       {"BatchNormalization", "CumSum", "Hardmax", "InstanceNormalization", "LRN", "LayerNormalization", "LogSoftmax",
        "LpNormalization", "ReverseSequence", "ScatterElements", "ScatterND", "Softmax", "Trilu"}) {
    rules[op] = like_first;
  }
}

}  // namespace pb2onnx
