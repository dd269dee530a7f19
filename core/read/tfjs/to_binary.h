// Protobuf's JSON form, turned into its binary one.
#pragma once

#include <string>

#include "read/tf/wire/schema.h"
#include "read/tfjs/model_json.h"

namespace pb2onnx::tfjs {

// Unknown fields are passed over, as in a binary message. Throws Json::exception, or tf::Malformed for a bad value.
std::string json_to_binary(const Json& message, const tf::MessageSchema& schema);

// A number, its digits, or an enum's name.
int64_t integer_of(const Json& value);

}  // namespace pb2onnx::tfjs
