// What kind of op an ONNX op is, for code that treats several alike.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace pb2onnx {

enum class OpKind : uint8_t {
  other,
  reduction,  // ReduceSum and its kin, which take their axes as a list
  pool,       // slides a window, and has no weights
  softmax,    // Softmax, LogSoftmax and Hardmax
  random,     // gives other values each time, and so is never folded or merged
};

OpKind kind_of(std::string_view op);
bool is_one_of(std::string_view op, std::initializer_list<std::string_view> ops);

// How Less, Greater and their OrEqual forms order their first operand against their second.
struct Ordering {
  bool is_less;
  bool allows_equal;
};

std::optional<Ordering> ordering_of(std::string_view op);

}  // namespace pb2onnx
