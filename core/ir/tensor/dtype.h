// Element types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pb2onnx {

// Numbered as in ONNX. TensorFlow's quantised types are their integers, and its reference types the plain ones.
enum class DType : uint8_t {
  unknown = 0,
  f32 = 1,
  u8 = 2,
  i8 = 3,
  u16 = 4,
  i16 = 5,
  i32 = 6,
  i64 = 7,
  string = 8,
  boolean = 9,
  f16 = 10,
  f64 = 11,
  u32 = 12,
  u64 = 13,
  complex64 = 14,   // only in TensorFlow's graph
  complex128 = 15,  // only in TensorFlow's graph
  bf16 = 16,
  resource = 30,  // only in TensorFlow's graph
  variant = 31,   // only in TensorFlow's graph
};

bool is_floating(DType type);
bool is_integer(DType type);  // not bool
bool is_unsigned(DType type);
bool is_complex(DType type);
// The type of a complex number's parts; any other type itself.
DType real_type(DType type);
// 0 for a type without a fixed size.
size_t byte_width(DType type);

// The finite range, rounded to a double.
double lowest_value(DType type);
double highest_value(DType type);

// NumPy's names: float32, int64, bool, string.
std::string_view name_of(DType type);
std::optional<DType> dtype_named(std::string_view name);
inline void append_text(std::string& out, DType type) { out += name_of(type); }

}  // namespace pb2onnx
