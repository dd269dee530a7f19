// TensorFlow's types, shapes, tensors and attributes as the IR's.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "ir/attributes.h"
#include "read/tf/proto/graph.pb.h"
#include "support/bytes.h"

namespace pb2onnx::tf {

// DType::unknown for a type that we lack, such as float8.
DType decode_dtype(int number);
DeclaredShape decode_shape(const proto::TensorShape& shape);

// Each refusal's message from here on continues a sentence that starts with the node or variable.

// Refuses a shape that is not fixed, or past a limit.
Ints decode_fixed_shape(const proto::TensorShape& shape, DType dtype);
// `file` is what the skimmer's extents point into.
Tensor decode_tensor(const proto::TensorData& tensor, const std::shared_ptr<const ByteSource>& file);
// A function is its name. Nothing for a value that is not set.
std::optional<Attribute> decode_attribute(const proto::AttrValue& value, const std::shared_ptr<const ByteSource>& file);

template <typename Message>
bool parse_into(Message& message, std::string_view bytes) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace pb2onnx::tf
