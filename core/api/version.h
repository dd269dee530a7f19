#pragma once

#include <string_view>

namespace pb2onnx {

// The same as in package.json.
inline constexpr std::string_view kVersion = "0.1.0";

}  // namespace pb2onnx
