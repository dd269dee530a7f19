// Ops that sum over axes.
#include <algorithm>

#include "ir/build/builder.h"
#include "ir/infer/inference.h"

namespace pb2onnx {
namespace {

Types reduce(const Call& call) {
  const Value& x = *call.inputs.at(0);
  const bool keeps_dims = call.attributes.get<int64_t>("keepdims", 1) != 0;
  auto axes = call.input(1) ? call.input(1)->ints() : Ints{};
  const bool reduces_all = axes && axes->empty() && call.attributes.get<int64_t>("noop_with_empty_axes", 0) == 0;
  if (reduces_all && !keeps_dims) return {{x.dtype(), Dims{}}};
  if (!x.has_rank()) return {{x.dtype()}};
  if (!axes) {
    if (keeps_dims) return {{x.dtype(), call.symbols.fresh_sizes(x.rank())}};
    // Several axes might repeat.
    if (call.input(1)->fixed_shape() == Ints{1}) return {{x.dtype(), call.symbols.fresh_sizes(x.rank() - 1)}};
    return {{x.dtype()}};
  }
  for (int64_t& axis : *axes) axis = normalise_axis(axis, x.rank());
  Dims dims;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool is_reduced = reduces_all || std::ranges::count(*axes, axis) > 0;
    if (!is_reduced || keeps_dims) dims.push_back(is_reduced ? Dim(1) : x.dim(axis));
  }
  return {{x.dtype(), dims}};
}

Types matmul(const Call& call) {
  const Value& a = *call.inputs.at(0);
  const Value& b = *call.inputs.at(1);
  if (a.dtype() != b.dtype()) refuse_invalid(cat("MatMul is given both ", a.dtype(), " and ", b.dtype(), "."));
  if (!a.has_rank() || !b.has_rank()) return {{a.dtype()}};
  const Dim depth = a.dim(-1);
  const Dim other_depth = b.dim(b.rank() == 1 ? -1 : -2);
  if (depth.is_fixed() && other_depth.is_fixed() && depth != other_depth) {
    refuse_invalid(cat("Matrices of shapes ", a.dims(), " and ", b.dims(), " cannot be multiplied."));
  }
  const auto batch = [](const Dims& dims) { return Dims(dims.begin(), dims.end() - (dims.size() > 1 ? 2 : 1)); };
  Dims dims = broadcast(batch(a.dims()), batch(b.dims()));
  if (a.rank() > 1) dims.push_back(a.dim(-2));
  if (b.rank() > 1) dims.push_back(b.dim(-1));
  return {{a.dtype(), dims}};
}

Types gemm(const Call& call) {
  const auto size = [&](size_t input, std::string_view flag) {
    const Value& matrix = *call.inputs.at(input);
    const bool takes_columns = (call.attributes.get<int64_t>(flag, 0) != 0) != (input == 1);
    return matrix.has_rank() ? matrix.dim(takes_columns ? 1 : 0) : call.symbols.fresh_size();
  };
  return {{call.inputs.at(0)->dtype(), Dims{size(0, "transA"), size(1, "transB")}}};
}

}  // namespace

void add_reduction_rules(InferenceRules& rules) {
  for (const char* op : {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
                         "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"}) {
    rules[op] = reduce;
  }
  rules["MatMul"] = matmul;
  rules["Gemm"] = gemm;
}

}  // namespace pb2onnx
