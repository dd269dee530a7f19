#include "ir/tensor/dtype.h"

#include <array>
#include <cmath>
#include <limits>

namespace pb2onnx {
namespace {

enum class Kind : uint8_t { other, floating, signed_integer, unsigned_integer, complex };

struct Traits {
  std::string_view name = "unknown";
  size_t width = 0;
  Kind kind = Kind::other;
};

constexpr auto kTraits = [] {
  std::array<Traits, 32> table{};
  const auto set = [&](DType type, Traits traits) { table[static_cast<size_t>(type)] = traits; };
  set(DType::f16, {"float16", 2, Kind::floating});
  set(DType::bf16, {"bfloat16", 2, Kind::floating});
  set(DType::f32, {"float32", 4, Kind::floating});
  set(DType::f64, {"float64", 8, Kind::floating});
  set(DType::i8, {"int8", 1, Kind::signed_integer});
  set(DType::i16, {"int16", 2, Kind::signed_integer});
  set(DType::i32, {"int32", 4, Kind::signed_integer});
  set(DType::i64, {"int64", 8, Kind::signed_integer});
  set(DType::u8, {"uint8", 1, Kind::unsigned_integer});
  set(DType::u16, {"uint16", 2, Kind::unsigned_integer});
  set(DType::u32, {"uint32", 4, Kind::unsigned_integer});
  set(DType::u64, {"uint64", 8, Kind::unsigned_integer});
  set(DType::complex64, {"complex64", 8, Kind::complex});
  set(DType::complex128, {"complex128", 16, Kind::complex});
  set(DType::boolean, {"bool", 1});
  set(DType::string, {"string"});
  set(DType::resource, {"resource"});
  set(DType::variant, {"variant"});
  return table;
}();

const Traits& traits(DType type) { return kTraits.at(static_cast<size_t>(type)); }

}  // namespace

bool is_floating(DType type) { return traits(type).kind == Kind::floating; }
bool is_integer(DType type) { return traits(type).kind == Kind::signed_integer || is_unsigned(type); }
bool is_unsigned(DType type) { return traits(type).kind == Kind::unsigned_integer; }
bool is_complex(DType type) { return traits(type).kind == Kind::complex; }
size_t byte_width(DType type) { return traits(type).width; }
std::string_view name_of(DType type) { return traits(type).name; }

DType real_type(DType type) {
  if (!is_complex(type)) return type;
  return type == DType::complex64 ? DType::f32 : DType::f64;
}

double highest_value(DType type) {
  switch (type) {
    case DType::f16:
      return 65504;
    case DType::bf16:
      return 0x1.fep127;
    case DType::f32:
      return std::numeric_limits<float>::max();
    case DType::f64:
      return std::numeric_limits<double>::max();
    case DType::boolean:
      return 1;
    default:
      return std::ldexp(1.0, (8 * static_cast<int>(byte_width(type))) - (is_unsigned(type) ? 0 : 1)) - 1;
  }
}

double lowest_value(DType type) {
  if (is_floating(type)) return -highest_value(type);
  return traits(type).kind == Kind::signed_integer ? -highest_value(type) - 1 : 0;
}

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t i = 0; i < kTraits.size(); ++i) {
    if (kTraits[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace pb2onnx
