#include <algorithm>
#include <cmath>
#include <numbers>

#include "read/keras/ops/operands.h"

namespace pb2onnx::keras {
namespace {

constexpr std::string_view kFirst = "x x1 a input input_tensor tensor t value features logits inputs images params";

bool has_fraction(const Config& given) {
  return given.kind == Config::Kind::real || std::ranges::any_of(given.items, has_fraction);
}

int width_class(DType dtype) {
  return dtype == DType::boolean ? 0 : static_cast<int>(byte_width(dtype)) + (is_floating(dtype) ? 100 : 0);
}

Signal as_real(Signal x) { return is_floating(x.dtype()) ? x : x.to(DType::f32); }

Signals two_operands(const Call& call) {
  return promoted(call, {&call.argument(0, kFirst), &call.argument(1, "x2 y b x")});
}

Signals unary(Call& call) { return {first_operand(call).apply(call.entry.op)}; }
Signals real_unary(Call& call) { return {as_real(first_operand(call)).apply(call.entry.op)}; }
Signals logical_not(Call& call) { return {first_operand(call).to(DType::boolean).apply("LogicalNot")}; }

Signals logarithm(Call& call) { return {as_real(first_operand(call)).apply("Log") / std::log(call.entry.rank)}; }

Signals round(Call& call) {
  if (call["decimals"].integer(0) != 0) call["decimals"].refuse_value();
  return unary(call);
}

Signals binary(Call& call) {
  call.ignore("incompatible_shape_error");
  const Signals both = two_operands(call);
  return {both[0].apply(call.entry.op, both[1])};
}

Signals logical(Call& call) {
  const Signals both = two_operands(call);
  return {both[0].to(DType::boolean).apply(call.entry.op, both[1].to(DType::boolean))};
}

// TensorFlow divides integers of four bytes or more in float64.
Signals divide(Call& call) {
  const Signals both = two_operands(call);
  const DType given = both[0].dtype();
  const DType dtype = is_floating(given)                            ? given
                      : !call.layer.is_op && byte_width(given) >= 4 ? DType::f64
                                                                    : DType::f32;
  return {both[0].to(dtype).apply(call.entry.op, both[1].to(dtype))};
}

Signals add_all(Call& call) {
  const Signals terms = promoted(call, call.argument(0, "inputs").ordered());
  Signal sum = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) sum = sum + terms[i];
  return {sum};
}

Signals clip(Call& call) {
  const Signals all = promoted(call, {&call.argument(0, kFirst), &call.argument(1, "x_min clip_value_min"),
                                      &call.argument(2, "x_max clip_value_max")});
  return {all[0].apply("Minimum", all[2]).apply("Maximum", all[1])};
}

Signals where(Call& call) {
  const Signals both = promoted(call, {&call.argument(1, "x1 x t"), &call.argument(2, "x2 y e")});
  return {call.operand(call.argument(0, "condition"), DType::boolean).choose(both[0], both[1])};
}

Signals cast(Call& call) {
  if (call.keyword("Truncate").flag() || call["sparse"].flag() || call["ragged"].flag())
    Call::unsupported("it is no plain cast");
  call.ignore("dtype_hint");
  const Signal x = first_operand(call);
  return {x.to(dtype_of(call.argument(1, "dtype DstT"), x.dtype()))};
}

Signals unchanged(Call& call) { return {first_operand(call)}; }

Signals filled_like(Call& call) {
  const Signal x = first_operand(call);
  return {x.integer(call.entry.rank).to(dtype_of(call.argument(1, "dtype"), x.dtype())).fill(x.lengths())};
}

struct Reduction {
  Signal x;
  Ints axes;
  bool keeps_axes;
};

Reduction reduction_of(const Call& call) {
  if (!call["initial"].is_none()) call["initial"].refuse_value();
  const Signal x = first_operand(call);
  return {x, axes_or_all(call.argument(1, "axis"), x), call.argument(2, "keepdims keep_dims").flag()};
}

// Keras 3 takes a mean in floats, and counts bools.
Signals reduce(Call& call) {
  auto [x, axes, keeps_axes] = reduction_of(call);
  const std::string_view op = call.entry.op;
  if (op == "Any" || op == "All") x = x.to(DType::boolean);
  if (op == "Mean" && call.layer.is_op) x = as_real(x);
  if (op == "Sum" && call.layer.is_op && width_class(x.dtype()) < 4)
    x = x.to(is_unsigned(x.dtype()) ? DType::u32 : DType::i32);
  return {x.reduce(op, axes, keeps_axes)};
}

Signals spread(Call& call) {
  const auto [x, axes, keeps_axes] = reduction_of(call);
  const Signal real = as_real(x);
  const Signal variance =
      real.apply("SquaredDifference", real.reduce("Mean", axes, true)).reduce("Mean", axes, keeps_axes);
  return {call.entry.rank == 2 ? variance : variance.apply("Sqrt")};
}

Signals log_sum_exp(Call& call) {
  const auto [x, axes, keeps_axes] = reduction_of(call);
  const auto highest = [&, x = x, axes = axes](bool keeps) {
    const Signal raw = x.reduce("Max", axes, keeps);
    return raw.apply("IsFinite").choose(raw, raw.number(0));
  };
  return {(x - highest(true)).apply("Exp").reduce("Sum", axes, keeps_axes).apply("Log") + highest(keeps_axes)};
}

Signals norm(Call& call) {
  const Signal x = first_operand(call);
  const Config& order = call.argument(1, "ord");
  const Ints axes = axes_or_all(call.argument(2, "axis"), x);
  const bool keeps_axes = call.argument(3, "keepdims").flag();
  const bool is_vector = axes.size() == 1;
  if (is_vector && order.is_number() && order.real() == 1) return {x.apply("Abs").reduce("Sum", axes, keeps_axes)};
  if (!order.is_none() && !order.is("euclidean") && !order.is("fro") && !(is_vector && order.real() == 2))
    order.refuse_value();
  return {(x * x).reduce("Sum", axes, keeps_axes).apply("Sqrt")};
}

// Without an axis, Keras 3 searches all elements and TensorFlow the first axis.
Signals arg_extreme(Call& call) {
  Signal x = first_operand(call);
  const Config& given = call.argument(1, "axis dimension");
  const bool keeps_axis = call["keepdims"].flag();
  if (given.is_none() && keeps_axis) given.refuse_value();
  if (given.is_none() && call.layer.is_op) x = x.reshape({x.integer(-1)});
  const int64_t axis = x.axis(given.integer(0));
  const DType dtype = dtype_of(call.keyword("output_type"), call.layer.is_op ? DType::i32 : DType::i64);
  const Signal y = x.op(call.entry.op, {x.integer(axis)}, x.reduce("Max", {axis}).shape(), {{"output_type", dtype}});
  return {keeps_axis ? y.expand(axis) : y};
}

Signals cumulative(Call& call) {
  Signal x = first_operand(call);
  const Config& axis = call.argument(1, "axis");
  if (axis.is_none() && call.layer.is_op) x = x.reshape({x.integer(-1)});
  x = x.to(dtype_of(call.keyword("dtype"), x.dtype() == DType::boolean ? DType::i32 : x.dtype()));
  return {x.op(call.entry.op, {x.integer(x.axis(axis.integer(0)))}, x.shape(),
               {{"exclusive", call.keyword("exclusive").flag()}, {"reverse", call.keyword("reverse").flag()}})};
}

Signals matmul(Call& call) {
  call.ignore("a_is_sparse b_is_sparse grad_a grad_b");
  Signals both = two_operands(call);
  for (const char* name : {"transpose_a adj_x", "adjoint_a"})
    both[0] = call.keyword(name).flag() ? both[0].move_axis(-1, -2) : both[0];
  for (const char* name : {"transpose_b adj_y", "adjoint_b"})
    both[1] = call.keyword(name).flag() ? both[1].move_axis(-1, -2) : both[1];
  return {both[0].matmul(both[1])};
}

// TensorFlow has the equation first, and Keras 3 among the settings.
Signals einsum_op(Call& call) {
  std::vector<const Config*> operands;
  for (size_t i = 0; i < call.arguments.positional.items.size(); ++i) operands.push_back(&call.argument(i, ""));
  if (operands.size() != 2) Call::unsupported("it does not have two operands");
  const Signals both = promoted(call, operands);
  return {einsum(call["subscripts"].text(), both[0], both[1])};
}

constexpr Entry kOps[] = {
    {"Add math.add __operators__.add", binary, kOp, 0, "AddV2"},
    {"Subtract math.subtract", binary, kOp, 0, "Sub"},
    {"Multiply math.multiply", binary, kOp, 0, "Mul"},
    {"Divide TrueDivide math.truediv", divide, kOp, 0, "RealDiv"},
    {"DivideNoNan math.divide_no_nan", divide, kOp, 0, "DivNoNan"},
    {"FloorDivide compat.v1.floor_div", binary, kOp, 0, "FloorDiv"},
    {"Mod math.floormod", binary, kOp, 0, "FloorMod"},
    {"Power math.pow", binary, kOp, 0, "Pow"},
    {"Maximum math.maximum", binary, kOp, 0, "Maximum"},
    {"Minimum math.minimum", binary, kOp, 0, "Minimum"},
    {"math.squared_difference", binary, kOp, 0, "SquaredDifference"},
    {"Arctan2 math.atan2", binary, kOp, 0, "Atan2"},
    {"math.add_n", add_all, kOp},
    {"Equal math.equal", binary, kOp, 0, "Equal"},
    {"NotEqual math.not_equal", binary, kOp, 0, "NotEqual"},
    {"Greater math.greater", binary, kOp, 0, "Greater"},
    {"GreaterEqual math.greater_equal", binary, kOp, 0, "GreaterEqual"},
    {"Less math.less", binary, kOp, 0, "Less"},
    {"LessEqual math.less_equal", binary, kOp, 0, "LessEqual"},
    {"LogicalAnd math.logical_and", logical, kOp, 0, "LogicalAnd"},
    {"LogicalOr math.logical_or", logical, kOp, 0, "LogicalOr"},
    {"LogicalXor", logical, kOp, 0, "NotEqual"},
    {"LogicalNot math.logical_not", logical_not, kOp, 0, "LogicalNot"},
    {"Absolute math.abs", unary, kOp, 0, "Abs"},
    {"Negative math.negative", unary, kOp, 0, "Neg"},
    {"Sign math.sign", unary, kOp, 0, "Sign"},
    {"Square math.square", unary, kOp, 0, "Square"},
    {"Isnan math.is_nan", real_unary, kOp, 0, "IsNan"},
    {"Round math.round", round, kOp, 0, "Round", "To whole numbers."},
    {"Floor math.floor", real_unary, kOp, 0, "Floor"},
    {"Ceil math.ceil", real_unary, kOp, 0, "Ceil"},
    {"Sqrt math.sqrt", real_unary, kOp, 0, "Sqrt"},
    {"Rsqrt math.rsqrt", real_unary, kOp, 0, "Rsqrt"},
    {"Reciprocal math.reciprocal", real_unary, kOp, 0, "Reciprocal"},
    {"Exp math.exp", real_unary, kOp, 0, "Exp"},
    {"Expm1 math.expm1", real_unary, kOp, 0, "Expm1"},
    {"Log math.log", real_unary, kOp, 0, "Log"},
    {"Log1p math.log1p", real_unary, kOp, 0, "Log1p"},
    {"Log2", logarithm, kOp, 2},
    {"Log10", logarithm, kOp, 10},
    {"Sin math.sin", real_unary, kOp, 0, "Sin"},
    {"Cos math.cos", real_unary, kOp, 0, "Cos"},
    {"Tan math.tan", real_unary, kOp, 0, "Tan"},
    {"Sinh math.sinh", real_unary, kOp, 0, "Sinh"},
    {"Cosh math.cosh", real_unary, kOp, 0, "Cosh"},
    {"Arcsin math.asin", real_unary, kOp, 0, "Asin"},
    {"Arccos math.acos", real_unary, kOp, 0, "Acos"},
    {"Arctan math.atan", real_unary, kOp, 0, "Atan"},
    {"Erf math.erf", real_unary, kOp, 0, "Erf"},
    {"Tanh math.tanh", real_unary, kOp, 0, "Tanh"},
    {"Sigmoid math.sigmoid", real_unary, kOp, 0, "Sigmoid"},
    {"Softplus math.softplus", real_unary, kOp, 0, "Softplus"},
    {"Softsign nn.softsign", real_unary, kOp, 0, "Softsign"},
    {"Selu nn.selu", real_unary, kOp, 0, "Selu"},
    {"Relu nn.relu", unary, kOp, 0, "Relu"},
    {"Relu6 nn.relu6", unary, kOp, 0, "Relu6"},
    {"Clip clip_by_value", clip, kOp},
    {"Where where", where, kOp, 0, "SelectV2", "With three arguments."},
    {"Cast ConvertToTensor cast convert_to_tensor", cast, kOp, 0, "Cast"},
    {"Copy StopGradient identity stop_gradient", unchanged, kOp, 0, "Identity"},
    {"ZerosLike zeros_like", filled_like, kOp, 0, "ZerosLike"},
    {"OnesLike ones_like", filled_like, kOp, 1, "OnesLike"},
    {"Sum math.reduce_sum", reduce, kOp, 0, "Sum"},
    {"Mean math.reduce_mean", reduce, kOp, 0, "Mean"},
    {"Prod math.reduce_prod", reduce, kOp, 0, "Prod"},
    {"Max Amax math.reduce_max", reduce, kOp, 0, "Max"},
    {"Min Amin math.reduce_min", reduce, kOp, 0, "Min"},
    {"Any math.reduce_any", reduce, kOp, 0, "Any"},
    {"All math.reduce_all", reduce, kOp, 0, "All"},
    {"Std math.reduce_std", spread, kOp, 1},
    {"Var math.reduce_variance", spread, kOp, 2},
    {"Logsumexp math.reduce_logsumexp", log_sum_exp, kOp},
    {"Norm compat.v1.norm", norm, kOp, 0, "", "The Euclidean norm, or a vector's 1-norm."},
    {"Argmax math.argmax", arg_extreme, kOp, 0, "ArgMax"},
    {"Argmin math.argmin", arg_extreme, kOp, 0, "ArgMin"},
    {"Cumsum math.cumsum", cumulative, kOp, 0, "Cumsum"},
    {"Matmul linalg.matmul", matmul, kOp, 0, "MatMul"},
    {"Einsum", einsum_op, kOp, 0, "", "Of two operands."},
};

}  // namespace

Entries arithmetic_ops() { return kOps; }

Signal first_operand(const Call& call) {
  const Config& given = call.argument(0, kFirst);
  // Keras 2 writes a lone tensor as a list of one, in some versions.
  return promoted(call,
                  {given.items.size() == 1 && given.at(0).tensor && !call.layer.is_op ? &given.at(0) : &given})[0];
}

Signals promoted(const Call& call, const std::vector<const Config*>& given) {
  if (given.empty()) refuse_invalid("it has no inputs");
  DType dtype = DType::unknown;
  bool has_real_number = false;
  for (const Config* one : given) {
    // In Keras 2 a constant takes the tensor's type, even where it was saved with one.
    const bool is_typed = !one->tensors().empty() || (one->is_object() && call.layer.is_op);
    const DType own = is_typed ? call.operand(*one, DType::f32).dtype() : dtype;
    if (dtype == DType::unknown || width_class(own) > width_class(dtype)) dtype = own;
    has_real_number = has_real_number || (!is_typed && has_fraction(*one));
  }
  if (has_real_number && !is_floating(dtype) && (call.layer.is_op || dtype == DType::unknown)) dtype = DType::f32;
  if (dtype == DType::unknown) dtype = DType::i32;
  Signals operands;
  for (const Config* one : given) operands.push_back(call.operand(*one, dtype).to(dtype));
  return operands;
}

Ints axes_or_all(const Config& given, Signal x) { return given.is_none() ? count_from(0, x.rank()) : given.ints(); }

}  // namespace pb2onnx::keras
