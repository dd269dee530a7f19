// Protobuf's text format, which protobuf-lite cannot read.
#pragma once

#include <string>

#include "read/tf/wire/schema.h"
#include "support/bytes.h"

namespace pb2onnx::tf {

// The same message in the binary format. A refusal names the line.
std::string text_to_binary(const InputFile& file, const MessageSchema& schema);

// The name of the text's first field, after any comments. Empty for other text.
std::string first_field_name(const ByteSource& source);

}  // namespace pb2onnx::tf
