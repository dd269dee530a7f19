// Folds elementwise ops. Floats are computed as doubles and rounded once, which for arithmetic gives the very bits
// that their own type would.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <unordered_map>

#include "ir/fold/fold.h"
#include "ir/fold/recipes.h"
#include "ir/fold/views.h"

namespace pb2onnx {
namespace {

constexpr int64_t kMostLoadedElements = int64_t{1} << 16;

template <typename Number, auto Function>
void map(Number* a, const Number* b, const Number* c, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if constexpr (std::is_invocable_v<decltype(Function), Number>) {
      a[i] = static_cast<Number>(Function(a[i]));
    } else if constexpr (std::is_invocable_v<decltype(Function), Number, Number>) {
      a[i] = static_cast<Number>(Function(a[i], b[i]));
    } else {
      a[i] = static_cast<Number>(Function(a[i], b[i], c[i]));
    }
  }
}

// Every weight of a layer with a batch norm passes through here, so it takes four at a time.
template <auto Function>
void map_singles(float* a, const float* b, const float* /*c*/, size_t count) {
  using Four = float __attribute__((vector_size(16)));
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    Four left;
    Four right;
    std::memcpy(&left, a + i, sizeof left);
    std::memcpy(&right, b + i, sizeof right);
    left = Function(left, right);
    std::memcpy(a + i, &left, sizeof left);
  }
  for (; i < count; ++i) a[i] = Function(a[i], b[i]);
}

template <auto Function>
constexpr ElementKernels kReal{map<double, Function>};
template <auto Function>
constexpr ElementKernels kInteger{nullptr, map<int64_t, Function>};
template <auto Function, auto OnIntegers = Function>
constexpr ElementKernels kAny{map<double, Function>, map<int64_t, OnIntegers>};
template <auto Function, auto OnIntegers>
constexpr ElementKernels kArithmetic{map<double, Function>, map<int64_t, OnIntegers>, map_singles<Function>};

using Bits = uint64_t;  // integers wrap

int64_t truncated_quotient(int64_t a, int64_t b) {
  return b == -1 ? static_cast<int64_t>(-static_cast<Bits>(a)) : a / b;
}
int64_t truncated_remainder(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }

int64_t floored_remainder(int64_t a, int64_t b) {
  const int64_t remainder = truncated_remainder(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

const ElementKernels* find_kernels(std::string_view op) {
  static const std::unordered_map<std::string_view, ElementKernels> table = {
      {"Add", kArithmetic<std::plus{}, std::plus<Bits>{}>},
      {"Sub", kArithmetic<std::minus{}, std::minus<Bits>{}>},
      {"Mul", kArithmetic<std::multiplies{}, std::multiplies<Bits>{}>},
      {"Div", kArithmetic<std::divides{}, truncated_quotient>},
      {"Mod", kInteger<floored_remainder>},
      {"fmod", kAny<[](double a, double b) { return std::fmod(a, b); }, truncated_remainder>},
      {"Neg", kAny<std::negate<double>{}, std::negate<Bits>{}>},
      {"Abs",
       kAny<[](double a) { return std::abs(a); }, [](int64_t a) { return a < 0 ? truncated_quotient(a, -1) : a; }>},
      {"Sign", kAny<[](auto a) { return a == 0 || std::isnan(a) ? a : (a < 0 ? -1 : 1); }>},
      {"Min", kAny<[](auto a, auto b) { return std::isnan(b) ? b : std::min(a, b); }>},
      {"Max", kAny<[](auto a, auto b) { return std::isnan(b) ? b : std::max(a, b); }>},
      {"Clip", kAny<[](auto a, auto low, auto high) { return std::min(std::max(a, low), high); }>},
      {"Relu", kAny<[](auto a) { return a < 0 ? 0 : a; }>},
      {"Cast", kAny<[](auto a) { return a; }>},
      {"Where", kAny<[](auto a, auto b, auto c) { return a != 0 ? b : c; }>},
      {"Equal", kAny<std::equal_to{}>},
      {"Less", kAny<std::less{}>},
      {"LessOrEqual", kAny<std::less_equal{}>},
      {"Greater", kAny<std::greater{}>},
      {"GreaterOrEqual", kAny<std::greater_equal{}>},
      {"Not", kInteger<std::logical_not{}>},
      {"And", kInteger<std::logical_and{}>},
      {"Or", kInteger<std::logical_or{}>},
      {"Xor", kInteger<std::not_equal_to{}>},
      {"BitwiseAnd", kInteger<std::bit_and{}>},
      {"BitwiseOr", kInteger<std::bit_or{}>},
      {"BitwiseXor", kInteger<std::bit_xor{}>},
      {"BitwiseNot", kInteger<std::bit_not{}>},
      {"IsNaN", kReal<[](double a) { return std::isnan(a); }>},
      {"IsInf", kReal<[](double a) { return std::isinf(a); }>},
      {"Floor", kReal<[](double a) { return std::floor(a); }>},
      {"Ceil", kReal<[](double a) { return std::ceil(a); }>},
      {"Round", kReal<[](double a) { return std::nearbyint(a); }>},
      {"Reciprocal", kReal<[](double a) { return 1 / a; }>},
      {"Sqrt", kReal<[](double a) { return std::sqrt(a); }>},
      {"Pow", kReal<[](double a, double b) { return std::pow(a, b); }>},
      {"Exp", kReal<[](double a) { return std::exp(a); }>},
      {"Log", kReal<[](double a) { return std::log(a); }>},
      {"Sin", kReal<[](double a) { return std::sin(a); }>},
      {"Cos", kReal<[](double a) { return std::cos(a); }>},
      {"Tanh", kReal<[](double a) { return std::tanh(a); }>},
      {"Erf", kReal<[](double a) { return std::erf(a); }>},
      {"Sigmoid", kReal<[](double a) { return 1 / (1 + std::exp(-a)); }>},
      {"Softplus", kReal<[](double a) { return std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a))); }>},
  };
  const auto found = table.find(op);
  return found == table.end() ? nullptr : &found->second;
}

Tensors mapped(std::string_view op, const ElementKernels& kernels, Tensors operands, DType dtype, const Ints& shape) {
  if (!kernels.real && !kernels.integer && !kernels.single) return {};
  const auto is_one_value = [](const Tensor& tensor) { return tensor.size() == 1 || tensor.recipe().is_filled(); };
  const int64_t count = element_count(shape);
  if (count > 1 && std::ranges::all_of(operands, is_one_value)) {
    for (Tensor& operand : operands) operand = strided(operand, {}, {});
    return {Tensor::repeating_last(mapped(op, kernels, std::move(operands), dtype, {})[0].loaded(), shape)};
  }
  for (Tensor& operand : operands) {
    if (operand.size() == count) continue;
    operand = broadcast_to(operand.size() <= kMostLoadedElements ? operand.loaded() : operand, shape);
  }
  return {Tensor(dtype, shape, std::make_shared<Mapped>(op, kernels, dtype, std::move(operands)))};
}

// Cases that the kernels would get wrong, or where the runtime should have its say.
bool is_left_to_runtime(const FoldCall& call, const Tensors& operands) {
  const auto is_u64 = [](const Tensor& tensor) { return tensor.dtype() == DType::u64; };
  if (std::ranges::any_of(operands, is_u64) && !(call.op == "Cast" && is_integer(call.dtype()))) return true;
  if (call.op == "Min" || call.op == "Max") return operands.size() != 2;
  if (call.op == "Clip") return operands.size() != 3;
  if (call.op == "IsInf") return !call.attributes.empty();
  if (call.op == "Pow") return !is_floating(call.dtype());
  if ((call.op != "Div" && call.op != "Mod") || is_floating(call.dtype())) return false;
  return operands.at(1).size() > (1 << 20) || std::ranges::count(operands[1].to_ints(), 0) > 0;
}

}  // namespace

Tensors fold_elementwise(const FoldCall& call) {
  const bool is_fmod = call.op == "Mod" && call.attributes.get<int64_t>("fmod", 0) != 0;
  const std::string_view op = is_fmod ? "fmod" : call.op;
  const ElementKernels* kernels = find_kernels(op);
  if (!kernels) return {};
  Tensors operands;
  for (const Tensor* input : call.inputs) {
    if (input) operands.push_back(*input);
  }
  if (operands.size() > 3 || is_left_to_runtime(call, operands)) return {};
  ElementKernels chosen;
  if (kernels->single && call.dtype() == DType::f32) {
    chosen.single = kernels->single;
  } else if (std::ranges::any_of(operands, is_floating, &Tensor::dtype)) {
    chosen.real = kernels->real;
  } else {
    chosen.integer = kernels->integer;
  }
  return mapped(op, chosen, std::move(operands), call.dtype(), call.shape());
}

}  // namespace pb2onnx
