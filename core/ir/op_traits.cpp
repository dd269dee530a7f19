#include "ir/op_traits.h"

#include <algorithm>
#include <unordered_map>

#include "support/hash_index.h"

namespace pb2onnx {

OpKind kind_of(std::string_view op) {
  using enum OpKind;
  static const std::unordered_map<std::string_view, OpKind, OpHash> kKinds = {
      {"AveragePool", pool},
      {"Bernoulli", random},
      {"Hardmax", softmax},
      {"LogSoftmax", softmax},
      {"LpPool", pool},
      {"MaxPool", pool},
      {"Multinomial", random},
      {"RandomNormal", random},
      {"RandomNormalLike", random},
      {"RandomUniform", random},
      {"RandomUniformLike", random},
      {"ReduceL1", reduction},
      {"ReduceL2", reduction},
      {"ReduceLogSum", reduction},
      {"ReduceLogSumExp", reduction},
      {"ReduceMax", reduction},
      {"ReduceMean", reduction},
      {"ReduceMin", reduction},
      {"ReduceProd", reduction},
      {"ReduceSum", reduction},
      {"ReduceSumSquare", reduction},
      {"Softmax", softmax},
  };
  const auto found = kKinds.find(op);
  return found == kKinds.end() ? other : found->second;
}

bool is_one_of(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

std::optional<Ordering> ordering_of(std::string_view op) {
  if (op == "Less") return Ordering{.is_less = true, .allows_equal = false};
  if (op == "LessOrEqual") return Ordering{.is_less = true, .allows_equal = true};
  if (op == "Greater") return Ordering{.is_less = false, .allows_equal = false};
  if (op == "GreaterOrEqual") return Ordering{.is_less = false, .allows_equal = true};
  return std::nullopt;
}

}  // namespace pb2onnx
