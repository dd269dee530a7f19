// A message's fields, written one at a time, so that the whole message need never be in memory.
#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <string>

namespace pb2onnx {

// The tag and the length that go before a field's bytes.
std::string field_start(int field, uint64_t length);
void append_field(std::string& out, int field, const google::protobuf::MessageLite& message);

}  // namespace pb2onnx
