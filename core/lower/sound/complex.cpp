// Complex numbers. ONNX's ops take none, so each is carried as its real and its imaginary part.
#include "lower/sound/complex.h"

#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

Term zeros_like(const Term& x) { return x.lift(x.builder().fill(x.shape(), x.number(0))); }
Term times(const Term& a, const Term& b) { return a * b; }
Term angle_of(const Complex& z) { return z.real.lift(arc_tangent(z.real.builder(), z.imaginary, z.real)); }

// In units of the larger part, since the squares overflow long before the result does.
Term magnitude_of(const Complex& z) {
  const Term x = z.real.apply("Abs");
  const Term y = z.imaginary.apply("Abs");
  const Term larger = x.at_least(y);
  const Term ratio = x.equals(y).choose(1, x.at_most(y) / larger);
  return larger * (ratio * ratio + 1).apply("Sqrt");
}

Complex from_polar(const Term& radius, const Term& angle) {
  return {radius * angle.apply("Cos"), radius * angle.apply("Sin")};
}

Complex exp_of(const Complex& z) { return from_polar(z.real.apply("Exp"), z.imaginary); }
Complex log_of(const Complex& z) { return {magnitude_of(z).apply("Log"), angle_of(z)}; }
Term equals_zero(const Complex& z) { return z.real.equals(0) && z.imaginary.equals(0); }

Complex quotient(const Complex& a, const Complex& b) {
  if (is_zero(b.imaginary)) return a.each([&](const Term& part) { return part / b.real; });
  const Term size = magnitude_of(b);
  const auto shrink = [&](const Term& part) { return part / size; };
  return multiply(a, b.conjugate().each(shrink), times).each(shrink);
}

Complex zero_where(const Term& condition, const Complex& z) {
  return z.each([&](const Term& part) { return condition.choose(0, part); });
}

Outputs make_complex(OpContext& op) {
  const auto [real, imaginary] = terms<2>(op);
  if (real->has_rank() && real->type.shape == imaginary->type.shape) return Complex{real, imaginary};
  const Term wide = real.expand(imaginary.shape());
  return Complex{wide, imaginary.expand(wide.shape())};
}

Outputs real_part(OpContext& op) { return complex_input(op, 0).real; }
Outputs imaginary_part(OpContext& op) { return complex_input(op, 0).imaginary; }
Outputs complex_abs(OpContext& op) { return magnitude_of(complex_input(op, 0)); }
Outputs angle(OpContext& op) { return angle_of(complex_input(op, 0)); }
Outputs conjugate(OpContext& op) { return complex_input(op, 0).conjugate(); }

Outputs real_transpose(OpContext& op) { return term(op, 0).transpose(op.constant_ints(1, "the permutation")); }

Outputs conjugate_transpose(OpContext& op) {
  const Ints permutation = op.constant_ints(1, "the permutation");
  return complex_input(op, 0).conjugate().each([&](const Term& part) { return part.transpose(permutation); });
}

// A cast to a real type drops the imaginary part.
Outputs cast(OpContext& op) {
  const DType to = op.output_dtype();
  const Term real{op, op.present(0).value};
  if (!is_complex(to)) return real.to(to);
  if (op.present(0).imaginary == nullptr) return Complex{real.to(real_type(to)), zeros_like(real.to(real_type(to)))};
  return complex_input(op, 0).each([&](const Term& part) { return part.to(real_type(to)); });
}

Outputs mul(OpContext& op) { return multiply(complex_input(op, 0), complex_input(op, 1), times); }
Outputs square(OpContext& op) { return multiply(complex_input(op, 0), complex_input(op, 0), times); }
Outputs divide(OpContext& op) { return quotient(complex_input(op, 0), complex_input(op, 1)); }
Outputs exponential(OpContext& op) { return exp_of(complex_input(op, 0)); }
Outputs logarithm(OpContext& op) { return log_of(complex_input(op, 0)); }

Outputs div_no_nan(OpContext& op) {
  const Complex divisor = complex_input(op, 1);
  return zero_where(equals_zero(divisor), quotient(complex_input(op, 0), divisor));
}

Outputs reciprocal(OpContext& op) {
  const Complex z = complex_input(op, 0);
  return quotient({z.real.number(1), z.real.number(0)}, z);
}

Outputs sign(OpContext& op) {
  const Complex z = complex_input(op, 0);
  const Term size = magnitude_of(z);
  return zero_where(size.equals(0), z.each([&](const Term& part) { return part / size; }));
}

Outputs square_root(OpContext& op) {
  const Complex z = complex_input(op, 0);
  return from_polar(magnitude_of(z).apply("Sqrt"), angle_of(z) * 0.5);
}

Outputs power(OpContext& op) {
  const Complex base = complex_input(op, 0);
  const Complex exponent = complex_input(op, 1);
  // 0 to the power of 0 is NaN, as in TensorFlow.
  return zero_where(equals_zero(base) && !equals_zero(exponent), exp_of(multiply(exponent, log_of(base), times)));
}

Outputs compare(OpContext& op) {
  const Complex a = complex_input(op, 0);
  const Complex b = complex_input(op, 1);
  const Term same = a.real.equals(b.real) && a.imaginary.equals(b.imaginary);
  return op.node().op == "Equal" ? same : !same;
}

Outputs mat_mul(OpContext& op) {
  op.ignore({"grad_a", "grad_b", "grad_x", "grad_y"});
  const auto operand = [&](size_t index, std::string_view transposes, std::string_view adjoins) {
    const Complex z = complex_input(op, index);
    const auto swap = [&](const Term& part) { return part.lift(swap_last_axes(op, part)); };
    if (op.has_attr(adjoins)) return op.flag(adjoins) ? z.conjugate().each(swap) : z;
    return op.flag(transposes) ? z.each(swap) : z;
  };
  return multiply(operand(0, "transpose_a", "adj_x"), operand(1, "transpose_b", "adj_y"),
                  [&](const Term& a, const Term& b) { return a.lift(op.emit("MatMul", {a, b})); });
}

Outputs ones_like(OpContext& op) {
  const Term real = complex_input(op, 0).real;
  return Complex{real.lift(op.fill(real.shape(), real.number(1))), zeros_like(real)};
}

void extend_arithmetic(Table& table) {
  table.allow_each_part(
      {"Add", "AddN", "AddV2", "BiasAdd", "Cumsum", "Mean", "Neg", "SegmentSum", "Sub", "Sum", "UnsortedSegmentSum"});
  table.add_complex({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "MatMul"}, mat_mul);
  table.add_complex({"Cast"}, cast);
  table.add_complex({"Div", "RealDiv"}, divide);
  table.add_complex({"DivNoNan"}, div_no_nan);
  table.add_complex({"Equal", "NotEqual"}, compare);
  table.add_complex({"Exp"}, exponential);
  table.add_complex({"Inv", "Reciprocal"}, reciprocal);
  table.add_complex({"Log"}, logarithm);
  table.add_complex({"Mul"}, mul);
  table.add_complex({"Pow"}, power);
  table.add_complex({"Sign"}, sign);
  table.add_complex({"Sqrt"}, square_root);
  table.add_complex({"Square"}, square);
}

void extend_movement(Table& table) {
  table.allow_each_part({"BroadcastTo",
                         "Concat",
                         "ConcatV2",
                         "ExpandDims",
                         "Fill",
                         "Gather",
                         "GatherNd",
                         "GatherV2",
                         "MirrorPad",
                         "Pack",
                         "Pad",
                         "PadV2",
                         "Reshape",
                         "ReverseV2",
                         "Roll",
                         "ScatterNd",
                         "Select",
                         "SelectV2",
                         "Slice",
                         "Split",
                         "SplitV",
                         "Squeeze",
                         "StridedSlice",
                         "TensorScatterAdd",
                         "TensorScatterUpdate",
                         "Tile",
                         "Transpose",
                         "Unpack",
                         "ZerosLike"});
  table.add_complex({"OnesLike"}, ones_like);
  table.allow_each_part({"Rank", "Shape", "ShapeN", "Size"});
}

}  // namespace

Complex complex_input(OpContext& op, size_t index) {
  const Lowered& input = op.present(index);
  if (input.imaginary != nullptr) return {{op, input.value}, {op, input.imaginary}};
  return {term(op, index), zeros_like(term(op, index))};
}

bool is_zero(const Term& part) {
  const Value* source = part;
  if (const Node* expand = source->producer_if("Expand")) source = expand->input(0);
  const Node* fill = source->producer_if("ConstantOfShape");
  if (fill == nullptr) return source->uniform_value() == 0.0;
  return fill->attributes.get<Tensor>("value", Tensor::scalar(DType::f32, 0)).uniform_value() == 0.0;
}

Complex multiply(const Complex& a, const Complex& b, const std::function<Term(const Term&, const Term&)>& product) {
  if (is_zero(b.imaginary)) return a.each([&](const Term& part) { return product(part, b.real); });
  if (is_zero(a.imaginary)) return b.each([&](const Term& part) { return product(a.real, part); });
  return {product(a.real, b.real) - product(a.imaginary, b.imaginary),
          product(a.real, b.imaginary) + product(a.imaginary, b.real)};
}

void add_complex_numbers(Table& table) {
  table.add_complex({"Angle"}, angle);
  table.add_complex({"Complex"}, make_complex);
  table.add_complex({"ComplexAbs"}, complex_abs);
  table.add_complex({"Conj"}, conjugate);
  table.add("ConjugateTranspose", real_transpose, "The permutation must be a constant.");
  table.add_complex({"ConjugateTranspose"}, conjugate_transpose);
  table.add_complex({"Imag"}, imaginary_part);
  table.add_complex({"Real"}, real_part);
  extend_arithmetic(table);
  extend_movement(table);
}

}  // namespace pb2onnx::lower
