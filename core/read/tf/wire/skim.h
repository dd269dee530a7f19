// Copies a binary message without its weights, so that protobuf can parse the rest.
#pragma once

#include <string>

#include "read/tf/wire/schema.h"
#include "support/bytes.h"

namespace pb2onnx::tf {

// A large tensor's data becomes an `extent` that says where it lies in `source`. Throws Malformed, or a Refusal past a
// limit.
std::string skim(const ByteSource& source, const MessageSchema& schema);

}  // namespace pb2onnx::tf
