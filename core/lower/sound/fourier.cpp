// A transform is ONNX's DFT, or a product with the matrix of its waves: where the opset has no DFT, and for lengths
// other than powers of two, at which ONNX Runtime's is slow and loses digits.
#include "lower/sound/fourier.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "ir/op_traits.h"
#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
// The longest transform that gets a constant matrix, where there is a choice and where there is none.
constexpr int64_t kHandyMatrix = 1024;
constexpr int64_t kLargestMatrix = 4096;

bool is_power_of_two(const Term& length) {
  return std::has_single_bit(static_cast<uint64_t>(known_int(length).value_or(0)));
}

bool takes_matrix(const Term& length) {
  const std::optional<int64_t> fixed = known_int(length);
  if (!length.builder().target().has("DFT")) return !fixed || *fixed <= kLargestMatrix;
  return fixed && *fixed <= kHandyMatrix && !is_power_of_two(length);
}

Term half_of(const Term& length) { return length / 2 + 1; }

Complex constant_waves(Builder& builder, int64_t length, const Ints& shape, DType dtype) {
  std::vector<double> cosines;
  std::vector<double> sines;
  for (int64_t step = 0; step < length; ++step) {
    const double angle = kTurn * static_cast<double>(step) / static_cast<double>(length);
    cosines.push_back(std::cos(angle));
    sines.push_back(2 * step == length ? 0 : std::sin(angle));
  }
  const auto matrix = [&](const std::vector<double>& wave) {
    std::vector<double> numbers;
    numbers.reserve(element_count(shape));
    for (int64_t row = 0; row < shape[0]; ++row) {
      for (int64_t column = 0; column < shape[1]; ++column) numbers.push_back(wave[row * column % length]);
    }
    return Term(builder, builder.constant(Tensor::from_doubles(dtype, shape, numbers)));
  };
  return {matrix(cosines), matrix(sines)};
}

// exp(2 pi i * row * column / length)
Complex waves(const Term& length, const Term& rows, const Term& columns, DType dtype) {
  const std::optional<int64_t> fixed = known_int(length);
  if (fixed && *fixed < 1) refuse_invalid("a Fourier transform needs a length of at least 1");
  const std::optional<int64_t> height = known_int(rows);
  const std::optional<int64_t> width = known_int(columns);
  if (fixed && height && width) return constant_waves(length.builder(), *fixed, {*height, *width}, dtype);
  const Term steps = count_to(rows).unsqueeze({1}) * count_to(columns) % length;
  const Term angles = steps.to(dtype) / length.to(dtype) * kTurn;
  return {angles.apply("Cos"), angles.apply("Sin")};
}

Term times(const Term& a, const Term& b) { return a.lift(a.builder().emit("MatMul", {a, b})); }

// `parts` has an added last axis, for the real part or for both.
Complex run_dft(const Term& parts, const Term& length, int64_t axis, Attributes attributes) {
  Builder& builder = parts.builder();
  // At other lengths, ONNX Runtime's float32 keeps only two or three digits.
  const Term signal = is_power_of_two(length) ? parts : parts.to(DType::f64);
  // ONNX Runtime wants an axis of batches.
  const bool lacks_batch = !signal->has_rank() || signal->rank() + axis < 2;
  const Term batch = lacks_batch ? signal.unsqueeze({0}) : signal;
  const int64_t from = batch->has_rank() ? batch->rank() : 0;
  Term result =
      signal.lift(builder.emit("DFT", {batch, nullptr, builder.integer(from + axis - 1)}, std::move(attributes)));
  result = (lacks_batch ? result.squeeze({0}) : result).to(parts->dtype());
  return {result.gather(0, -1), result.gather(1, -1)};
}

// `axis` is negative.
Complex complex_fourier(const Complex& x, int64_t axis, bool inverse) {
  const Term length = x.real.size(axis);
  if (!takes_matrix(length)) {
    return run_dft(length.lift(length.builder().stack({x.real, x.imaginary}, -1)), length, axis,
                   {{"inverse", inverse}});
  }
  const DType dtype = x.real->dtype();
  const Complex basis = waves(length, length, length, dtype);
  const auto swap = [&](const Term& part) { return axis == -1 ? part : part.swap_axes(axis, -1); };
  const auto scale = [&](const Term& part) { return part / length.to(dtype); };
  return multiply(x.each(swap), inverse ? basis.each(scale) : basis.conjugate(), times).each(swap);
}

// The first and, at an even length, the last bin of a real signal have no mirror image, and are real.
Term is_unpaired(const Term& length) { return (count_to(half_of(length)) * 2 % length).equals(0); }

Term inverse_real_fourier(const Complex& half, const Term& length) {
  const DType dtype = half.real->dtype();
  if (takes_matrix(length)) {
    const Term weights = (is_unpaired(length).choose(1, 2).to(dtype) / length.to(dtype)).unsqueeze({1});
    const Complex basis = waves(length, half_of(length), length, dtype);
    return times(half.real, basis.real * weights) - times(half.imaginary, basis.imaginary * weights);
  }
  const Term bins = count_to(length);
  const Term source = bins.at_most(length - bins);
  const Term signs = source.equals(bins).choose(1, -1).to(dtype);
  return complex_fourier({half.real.gather(source, -1), half.imaginary.gather(source, -1) * signs}, -1, true).real;
}

// How many of the last axes the op transforms.
int64_t axis_count(const OpContext& op) {
  if (is_one_of(op.node().op, {"FFT3D", "IFFT3D", "RFFT3D", "IRFFT3D"})) return 3;
  return is_one_of(op.node().op, {"FFT2D", "IFFT2D", "RFFT2D", "IRFFT2D"}) ? 2 : 1;
}

Complex along_outer_axes(const OpContext& op, Complex x, bool inverse) {
  for (int64_t axis = -axis_count(op); axis < -1; ++axis) x = complex_fourier(x, axis, inverse);
  return x;
}

Term length_along(OpContext& op, int64_t axis) {
  return term(op, 1).with_rank(1).to_int64().gather(axis_count(op) + axis);
}

// The kernels cut a longer input, and reject a shorter one.
Term cropped(OpContext& op, Term x, const Term& last_length) {
  for (int64_t axis = -axis_count(op); axis < 0; ++axis) {
    const Term length = axis == -1 ? last_length : length_along(op, axis);
    x = x.slice(0, length, axis);
    const std::optional<int64_t> fixed = known_int(length);
    if (!fixed || !x->has_rank()) continue;
    Dims dims = x->dims();
    dims[normalise_axis(axis, x->rank())] = *fixed;
    x = x.lift(op.with_dims(x, dims));
  }
  return x;
}

template <bool IsInverse>
Outputs fft(OpContext& op) {
  return complex_fourier(along_outer_axes(op, complex_input(op, 0), IsInverse), -1, IsInverse);
}

Outputs rfft(OpContext& op) {
  const Term length = length_along(op, -1);
  return along_outer_axes(op, real_fourier(cropped(op, term(op, 0), length), length), false);
}

Outputs irfft(OpContext& op) {
  const Term length = length_along(op, -1);
  const Complex half = complex_input(op, 0).each([&](const Term& part) { return cropped(op, part, half_of(length)); });
  return inverse_real_fourier(along_outer_axes(op, half, true), length);
}

}  // namespace

Complex real_fourier(const Term& signal, const Term& length) {
  if (takes_matrix(length)) {
    const Complex basis = waves(length, length, half_of(length), signal->dtype()).conjugate();
    return basis.each([&](const Term& part) { return times(signal, part); });
  }
  const Complex half = run_dft(signal.unsqueeze({-1}), length, -1, {{"onesided", 1}});
  // Rounding noise in place of an exact 0 would turn a phase of pi into -pi.
  return {half.real, is_unpaired(length).choose(0, half.imaginary)};
}

void add_fourier(Table& table) {
  constexpr std::string_view kLimits = "Before opset 17, a fixed length is at most 4096.";
  table.add_complex({"FFT", "FFT2D", "FFT3D"}, fft<false>, kLimits);
  table.add_complex({"IFFT", "IFFT2D", "IFFT3D"}, fft<true>, kLimits);
  table.add_complex({"RFFT", "RFFT2D", "RFFT3D"}, rfft, kLimits);
  table.add_complex({"IRFFT", "IRFFT2D", "IRFFT3D"}, irfft, kLimits);
}

}  // namespace pb2onnx::lower
