#include "ir/tensor/elements.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "api/problem.h"
#include "support/strings.h"

namespace pb2onnx {
namespace {

struct Half {
  uint16_t bits;

  // A double has 42 more bits of fraction, and its exponent's bias is 1023 in place of 15.
  static constexpr int kShift = 42;
  static constexpr uint64_t kBias = uint64_t{1023 - 15} << 10;

  double value() const {
    const uint64_t rest = bits & 0x7fffU;
    double magnitude =
        rest < 0x400 ? static_cast<double>(rest) * 0x1p-24 : std::bit_cast<double>((rest + kBias) << kShift);
    if (rest >= 0x7c00) magnitude = rest == 0x7c00 ? HUGE_VAL : std::nan("");
    return bits & 0x8000 ? -magnitude : magnitude;
  }

  static Half nearest(double number) {
    const uint64_t sign = std::signbit(number) ? 0x8000 : 0;
    const double magnitude = std::abs(number);
    if (std::isnan(number)) return {0x7e00};
    if (magnitude >= 65520) return {static_cast<uint16_t>(sign | 0x7c00)};
    if (magnitude < 0x1p-14)
      return {static_cast<uint16_t>(sign | static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24)))};
    // A fraction that rounds up carries into the exponent, as it should.
    const auto wide = std::bit_cast<uint64_t>(magnitude);
    const uint64_t rounded = wide + (uint64_t{1} << (kShift - 1)) - 1 + ((wide >> kShift) & 1);
    return {static_cast<uint16_t>(sign | ((rounded >> kShift) - kBias))};
  }
};

struct BrainFloat {
  uint16_t bits;

  double value() const { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }

  static BrainFloat nearest(double number) {
    if (std::isnan(number)) return {0x7fc0};
    const auto wide = std::bit_cast<uint32_t>(static_cast<float>(number));
    return {static_cast<uint16_t>((wide + 0x7fff + ((wide >> 16) & 1)) >> 16)};
  }
};

struct Flag {
  uint8_t bits;
  double value() const { return bits != 0 ? 1 : 0; }
  static Flag nearest(double number) { return {static_cast<uint8_t>(number != 0)}; }
};

template <typename To, typename From>
To convert(From from) {
  if constexpr (std::is_class_v<From>) {
    return convert<To>(from.value());
  } else if constexpr (std::is_class_v<To>) {
    return To::nearest(static_cast<double>(from));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(from)) return 0;
    if (from >= static_cast<From>(Limits::max())) return Limits::max();
    return from <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<To>(from);
  } else if constexpr (std::is_floating_point_v<From>) {
    // Processors differ in the sign of the NaN that they make, and our bytes may not.
    return std::isnan(from) ? std::numeric_limits<To>::quiet_NaN() : static_cast<To>(from);
  } else {
    return static_cast<To>(from);
  }
}

template <typename Visitor>
void with_element_type(DType dtype, Visitor visit) {
  switch (dtype) {  // clang-format off
    case DType::f16: return visit(Half{});
    case DType::bf16: return visit(BrainFloat{});
    case DType::f32: return visit(float{});
    case DType::f64: return visit(double{});
    case DType::i8: return visit(int8_t{});
    case DType::i16: return visit(int16_t{});
    case DType::i32: return visit(int32_t{});
    case DType::i64: return visit(int64_t{});
    case DType::u8: return visit(uint8_t{});
    case DType::u16: return visit(uint16_t{});
    case DType::u32: return visit(uint32_t{});
    case DType::u64: return visit(uint64_t{});
    case DType::boolean: return visit(Flag{});
    default: refuse_invalid(cat("A number is needed where the type is ", dtype, "."));
  }  // clang-format on
}

template <typename Number>
void load(DType dtype, const std::byte* from, std::span<Number> to) {
  with_element_type(dtype, [&](auto element) {
    for (size_t i = 0; i < to.size(); ++i) {
      std::memcpy(&element, from + (i * sizeof element), sizeof element);
      to[i] = convert<Number>(element);
    }
  });
}

template <typename Number>
void store(std::span<const Number> from, DType dtype, std::byte* to) {
  with_element_type(dtype, [&](auto element) {
    for (size_t i = 0; i < from.size(); ++i) {
      element = convert<decltype(element)>(from[i]);
      std::memcpy(to + (i * sizeof element), &element, sizeof element);
    }
  });
}

}  // namespace

void load_elements(DType dtype, const std::byte* from, std::span<double> to) { load(dtype, from, to); }
void load_elements(DType dtype, const std::byte* from, std::span<int64_t> to) { load(dtype, from, to); }
void store_elements(std::span<const double> from, DType dtype, std::byte* to) { store(from, dtype, to); }
void store_elements(std::span<const int64_t> from, DType dtype, std::byte* to) { store(from, dtype, to); }

}  // namespace pb2onnx
