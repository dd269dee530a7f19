#include "read/tfjs/to_binary.h"

#include <google/protobuf/stubs/strutil.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>

#include "read/tf/wire/wire.h"

namespace pb2onnx::tfjs {
namespace {

using tf::FieldKind;
using tf::FieldSchema;
using tf::WireType;

std::string snake_case(std::string_view name) {
  std::string snake;
  for (const char letter : name) {
    const bool is_capital = letter >= 'A' && letter <= 'Z';
    if (is_capital) snake += '_';
    snake += is_capital ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return snake;
}

// "NaN" and "Infinity" are text.
double real_of(const Json& value) {
  return value.is_string() ? std::strtod(value.get_ref<const std::string&>().c_str(), nullptr) : value.get<double>();
}

std::string from_base64(const std::string& text) {
  std::string bytes;
  if (!google::protobuf::Base64Unescape(text, &bytes)) throw tf::Malformed();
  return bytes;
}

// Early converters wrote the bytes as numbers.
std::string bytes_of(const FieldSchema& field, const Json& value) {
  if (value.is_array()) {
    std::string bytes;
    for (const Json& byte : value) bytes += static_cast<char>(integer_of(byte));
    return bytes;
  }
  const bool is_raw = field.name == "s" || field.name == "tensor_content" || field.name == "string_val";
  return is_raw ? from_base64(value.get_ref<const std::string&>()) : value.get<std::string>();
}

void put_message(std::string& out, const Json& message, const tf::MessageSchema& schema);

void put_value(std::string& out, const FieldSchema& field, const Json& value) {
  switch (field.kind) {
    case FieldKind::integer:
      return tf::put_field(out, {field.number, WireType::varint, static_cast<uint64_t>(integer_of(value))});
    case FieldKind::boolean:
      return tf::put_field(out, {field.number, WireType::varint, value.get<bool>()});
    case FieldKind::float32:
      return tf::put_field(
          out, {field.number, WireType::fixed32, std::bit_cast<uint32_t>(static_cast<float>(real_of(value)))});
    case FieldKind::float64:
      return tf::put_field(out, {field.number, WireType::fixed64, std::bit_cast<uint64_t>(real_of(value))});
    case FieldKind::ignored:
      return;
    default:
      break;
  }
  const size_t opened = tf::open_field(out, field.number);
  if (field.kind == FieldKind::bytes) {
    out += bytes_of(field, value);
  } else {
    put_message(out, value, field.message());
  }
  tf::close_field(out, opened);
}

void put_map(std::string& out, const FieldSchema& field, const Json& map) {
  const tf::MessageSchema& entry = field.message();
  for (const auto& [key, value] : map.get_ref<const Json::object_t&>()) {
    const size_t opened = tf::open_field(out, field.number);
    put_value(out, *entry.field("key"), key);
    put_value(out, *entry.field("value"), value);
    tf::close_field(out, opened);
  }
}

void put_message(std::string& out, const Json& message, const tf::MessageSchema& schema) {
  for (const auto& [key, value] : message.get_ref<const Json::object_t&>()) {
    const FieldSchema* field = schema.field(snake_case(key));
    if (!field || value.is_null()) continue;
    const bool is_one_text = field->kind == FieldKind::bytes && schema.name == "AttrValue";
    if (field->kind == FieldKind::message && field->message().name.ends_with("Entry")) {
      put_map(out, *field, value);
    } else if (value.is_array() && !is_one_text) {
      for (const Json& item : value) put_value(out, *field, item);
    } else {
      put_value(out, *field, value);
    }
  }
}

}  // namespace

int64_t integer_of(const Json& value) {
  if (!value.is_string()) return value.is_number_integer() ? value.get<int64_t>() : throw tf::Malformed();
  const auto& text = value.get_ref<const std::string&>();
  int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc()) return number;
  const auto named = tf::enum_value(text);
  return named ? *named : throw tf::Malformed();
}

std::string json_to_binary(const Json& message, const tf::MessageSchema& schema) {
  std::string out;
  put_message(out, message, schema);
  return out;
}

}  // namespace pb2onnx::tfjs
