// Folds elementwise ops. Floats are computed as doubles and rounded once, which for arithmetic gives the very bits
// that their own type would.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <unordered_map>

#include "ir/fold/fold.h"
#include "ir/fold/views.h"
#include "ir/tensor/elements.h"

namespace pb2onnx {
namespace {

constexpr size_t kChunk = 8192;

// Each leaves its result in the first operand.
template <typename Number>
using Kernel = void (*)(Number* a, const Number* b, const Number* c, size_t count);

struct Kernels {
  Kernel<double> real = nullptr;
  Kernel<int64_t> integer = nullptr;
  Kernel<float> single = nullptr;  // for what is done to weights
};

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
constexpr Kernels kReal{map<double, Function>};
template <auto Function>
constexpr Kernels kInteger{nullptr, map<int64_t, Function>};
template <auto Function, auto OnIntegers = Function>
constexpr Kernels kAny{map<double, Function>, map<int64_t, OnIntegers>};
template <auto Function, auto OnIntegers>
constexpr Kernels kArithmetic{map<double, Function>, map<int64_t, OnIntegers>, map_singles<Function>};

using Bits = uint64_t;  // integers wrap

int64_t truncated_quotient(int64_t a, int64_t b) {
  return b == -1 ? static_cast<int64_t>(-static_cast<Bits>(a)) : a / b;
}
int64_t truncated_remainder(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }

int64_t floored_remainder(int64_t a, int64_t b) {
  const int64_t remainder = truncated_remainder(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

const Kernels* find_kernels(std::string_view op) {
  static const std::unordered_map<std::string_view, Kernels> table = {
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

// One operand of a read. A transposed weight is slow in small pieces, so only what is cheap is read a chunk at a time.
class OperandReader {
 public:
  OperandReader(const Tensor& operand, const Ints& shape, uint64_t first, size_t count, std::byte* spare)
      : width_(byte_width(operand.dtype())), first_(first), tensor_(broadcast_to(cheapened(operand, shape), shape)) {
    is_chunked_ = operand.recipe().is_filled() || is_small(operand, shape);
    if (is_chunked_ || !spare) {
      own_ = std::make_unique_for_overwrite<std::byte[]>((is_chunked_ ? std::min(count, kChunk) : count) * width_);
    }
    bytes_ = own_ ? own_.get() : spare;
    if (!is_chunked_) tensor_.recipe().read(first * width_, {bytes_, count * width_});
  }

  std::byte* chunk(size_t start, size_t count) const {
    if (!is_chunked_) return bytes_ + (start * width_);
    tensor_.recipe().read((first_ + start) * width_, {bytes_, count * width_});
    return bytes_;
  }
  bool took_spare() const { return !own_; }

 private:
  static bool is_small(const Tensor& operand, const Ints& shape) {
    return operand.size() <= (1 << 16) && operand.size() < element_count(shape);
  }
  static Tensor cheapened(const Tensor& operand, const Ints& shape) {
    return is_small(operand, shape) ? operand.loaded() : operand;
  }

  size_t width_;
  uint64_t first_;
  Tensor tensor_;
  bool is_chunked_ = false;
  std::unique_ptr<std::byte[]> own_;
  std::byte* bytes_ = nullptr;
};

template <typename Number>
class Mapped final : public Recipe {
 public:
  Mapped(Kernel<Number> kernel, Tensors operands, DType dtype, Ints shape)
      : kernel_(kernel), operands_(std::move(operands)), dtype_(dtype), shape_(std::move(shape)) {
    for (const Tensor& operand : operands_) cost_ += operand.size() > (1 << 16) ? operand.recipe().cost() : 0;
    for (const Tensor& operand : operands_) cost_ = std::max(cost_, operand.recipe().cost() + 1);
  }

  void read(uint64_t offset, std::span<std::byte> out) const override {
    const size_t width = byte_width(dtype_);
    const size_t count = out.size() / width;
    std::vector<OperandReader> readers;
    std::byte* spare = out.data();
    for (const Tensor& operand : operands_) {
      readers.emplace_back(operand, shape_, offset / width, count, operand.dtype() == dtype_ ? spare : nullptr);
      if (readers.back().took_spare()) spare = nullptr;
    }
    std::vector<Number> numbers;
    for (size_t start = 0; start < count; start += kChunk) {
      compute(readers, start, std::min(kChunk, count - start), numbers, out.data() + (start * width));
    }
  }
  int cost() const override { return cost_; }

 private:
  void compute(const std::vector<OperandReader>& readers, size_t start, size_t size, std::vector<Number>& numbers,
               std::byte* out) const {
    if constexpr (std::is_same_v<Number, float>) {
      std::byte* first = readers[0].chunk(start, size);
      kernel_(reinterpret_cast<float*>(first), reinterpret_cast<float*>(readers[1].chunk(start, size)), nullptr, size);
      if (first != out) std::memcpy(out, first, size * sizeof(float));
    } else {
      numbers.resize(3 * size);
      for (size_t i = 0; i < readers.size(); ++i) {
        load_elements(operands_[i].dtype(), readers[i].chunk(start, size), std::span(numbers).subspan(i * size, size));
      }
      kernel_(numbers.data(), numbers.data() + size, numbers.data() + (2 * size), size);
      store_elements(std::span<const Number>(numbers).first(size), dtype_, out);
    }
  }

  Kernel<Number> kernel_;
  Tensors operands_;
  DType dtype_;
  Ints shape_;
  int cost_ = 1;
};

template <typename Number>
Tensors mapped(Kernel<Number> kernel, Tensors operands, DType dtype, const Ints& shape) {
  if (!kernel) return {};
  const auto is_one_value = [](const Tensor& tensor) { return tensor.size() == 1 || tensor.recipe().is_filled(); };
  if (element_count(shape) <= 1 || !std::ranges::all_of(operands, is_one_value)) {
    return {Tensor(dtype, shape, std::make_shared<Mapped<Number>>(kernel, std::move(operands), dtype, shape))};
  }
  for (Tensor& operand : operands) operand = strided(operand, {}, {});
  return {Tensor::repeating_last(mapped(kernel, std::move(operands), dtype, {})[0].loaded(), shape)};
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
  const Kernels* kernels = find_kernels(is_fmod ? "fmod" : call.op);
  if (!kernels) return {};
  Tensors operands;
  for (const Tensor* input : call.inputs) {
    if (input) operands.push_back(*input);
  }
  if (operands.size() > 3 || is_left_to_runtime(call, operands)) return {};
  if (kernels->single && call.dtype() == DType::f32)
    return mapped(kernels->single, operands, call.dtype(), call.shape());
  if (std::ranges::any_of(operands, is_floating, &Tensor::dtype)) {
    return mapped(kernels->real, operands, call.dtype(), call.shape());
  }
  return mapped(kernels->integer, operands, call.dtype(), call.shape());
}

}  // namespace pb2onnx
