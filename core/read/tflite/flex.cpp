// Custom options that are FlexBuffers: a Flex op's NodeDef, or a map of numbers.
// Else the header needs a locale from the compiled part of the library.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0  // NOLINT(cppcoreguidelines-macro-usage)
#include <flatbuffers/flexbuffers.h>

#include "read/tf/wire/decode.h"
#include "read/tflite/ops.h"

namespace pb2onnx::tflite {
namespace {

// Null where the verifier rejects the bytes.
flexbuffers::Reference root_of(const std::string& bytes) {
  const auto* start = reinterpret_cast<const uint8_t*>(bytes.data());
  std::vector<uint8_t> seen;
  if (bytes.size() < 3 || !flexbuffers::VerifyBuffer(start, bytes.size(), &seen)) return {};
  return flexbuffers::GetRoot(start, bytes.size());
}

[[noreturn]] void refuse_options() { refuse_invalid("has options that are damaged"); }

}  // namespace

Attributes custom_numbers(const Operation& op) {
  const std::string bytes = op.custom_options();
  const flexbuffers::Reference root = root_of(bytes);
  if (!root.IsMap()) refuse_options();
  const flexbuffers::Map map = root.AsMap();
  Attributes numbers;
  for (size_t i = 0; i < std::min(map.size(), map.Keys().size()); ++i) {
    const flexbuffers::Reference value = map.Values()[i];
    if (value.IsNumeric() || value.IsBool()) numbers.set(map.Keys()[i].AsKey(), value.AsDouble());
  }
  return numbers;
}

// The options are a list of the op's name and its NodeDef.
Values flex(Operation& op) {
  const std::string bytes = op.custom_options();
  const flexbuffers::Reference root = root_of(bytes);
  if (!root.IsUntypedVector() && !root.IsTypedVector()) refuse_options();
  const flexbuffers::Reference second = root.IsTypedVector() ? root.AsTypedVector()[1] : root.AsVector()[1];
  tf::proto::NodeDef node;
  if (!second.IsString() || !tf::parse_into(node, second.AsString().str())) refuse_options();
  if (!tf::builtin_op_def(node.op())) refuse("unsupported-op", "is no op of TensorFlow itself");

  Attributes attributes;
  for (const std::string& text : node.attr()) {
    tf::proto::AttrEntry entry;
    if (!tf::parse_into(entry, text)) refuse_options();
    if (entry.value().has_func() || entry.value().list().func_size() > 0) Operation::unsupported("calls a function");
    if (entry.key().starts_with('_')) continue;
    if (auto value = tf::decode_attribute(entry.value(), nullptr)) attributes.set(entry.key(), std::move(*value));
  }
  Values inputs;
  for (size_t i = 0; i < op.input_count(); ++i) inputs.push_back(op.levels(i));
  return op.sketch().op_multi(node.op(), inputs, std::move(attributes));
}

}  // namespace pb2onnx::tflite
