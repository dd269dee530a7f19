// The model.json of TensorFlow.js, as a tree.
#pragma once

#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string_view>

#include "support/bytes.h"

namespace pb2onnx::tfjs {

using Json = nlohmann::ordered_json;

// Keeps only these members of the top object. Refuses a file that is no JSON.
Json parse_model_json(const InputFile& file, std::initializer_list<std::string_view> keys);

// For a member that is missing, or of the wrong type.
[[noreturn]] void refuse_structure(const InputFile& file, const Json::exception& error);

}  // namespace pb2onnx::tfjs
