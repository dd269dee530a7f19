// The fields of TensorFlow's messages, which protobuf-lite does not keep. They steer the skimmer and the text parser.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace pb2onnx::tf {

enum class FieldKind : uint8_t { integer, boolean, float32, float64, bytes, message, ignored };

struct MessageSchema;

struct FieldSchema {
  std::string_view name;
  uint32_t number;
  FieldKind kind;
  uint16_t message_index = 0;

  const MessageSchema& message() const;
};

struct MessageSchema {
  std::string_view name;
  std::span<const FieldSchema> fields;

  const FieldSchema* field(std::string_view field_name) const;
  const FieldSchema* field(uint32_t number) const;
};

// By TensorFlow's name, such as "GraphDef".
const MessageSchema& message_schema(std::string_view name);
std::optional<int> enum_value(std::string_view name);

}  // namespace pb2onnx::tf
