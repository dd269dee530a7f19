// Constants, and ops that hand their input on.
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

const Tensor& value_of(OpContext& op) {
  const Tensor& value = op.attr<Tensor>("value");
  if (value.dtype() != op.output_dtype()) {
    refuse_invalid(cat("its dtype is ", op.output_dtype(), ", but its value is ", value.dtype()));
  }
  return value;
}

Outputs constant(OpContext& op) { return op.constant(value_of(op)); }

Outputs complex_constant(OpContext& op) {
  const Tensor& numbers = value_of(op);
  Ints shape = numbers.shape();
  shape.push_back(2);
  Value* pairs = op.constant(numbers.reinterpreted(real_type(numbers.dtype()), shape));
  return Lowered::complex(op.gather(pairs, 0, -1), op.gather(pairs, 1, -1));
}

Outputs identity(OpContext& op) {
  op.ignore({"message", "first_n", "summarize"});
  return op.lowered(0);
}

Outputs identities(OpContext& op) {
  std::vector<Lowered> outputs;
  outputs.reserve(op.input_count());
  for (size_t i = 0; i < op.input_count(); ++i) outputs.push_back(op.lowered(i));
  return outputs;
}

Outputs ensure_shape(OpContext& op) {
  const auto& sizes = op.attr<DeclaredShape>("shape").sizes;
  if (!sizes || !op.present(0).value) return op.lowered(0);
  Value* x = op.with_rank(op.input(0), std::ssize(*sizes));
  Dims dims = x->dims();
  for (size_t i = 0; i < dims.size(); ++i) {
    if ((*sizes)[i] >= 0) dims[i] = (*sizes)[i];
  }
  return op.with_dims(x, dims);
}

}  // namespace

void add_plumbing(Table& table) {
  table.add("Const", constant);
  table.add_complex({"Const"}, complex_constant);
  table.add({"DeepCopy", "GuaranteeConst", "Identity", "PreventGradient", "RefIdentity", "Snapshot", "StopGradient"},
            identity);
  table.add({"CheckNumerics", "CheckNumericsV2", "Print"}, identity, "Checks and prints nothing.");
  table.add("IdentityN", identities);
  table.add("EnsureShape", ensure_shape, "Checks nothing.");
  table.allow_each_part({"EnsureShape"});
  table.add_imported({"Assert", "NoOp", "PrintV2"}, "Dropped, since no output needs it.");
}

}  // namespace pb2onnx::lower
