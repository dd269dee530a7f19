// Names in messages.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace pb2onnx {

// The first few, and how many more there are.
std::string some_of(std::span<const std::string> names);

// The name that a slip of the hand would turn into `given`; empty where none is near.
std::string nearest_name(std::string_view given, std::span<const std::string_view> names);

}  // namespace pb2onnx
