#include "read/tf/wire/schema.h"

#include <algorithm>
#include <stdexcept>

namespace pb2onnx::tf {
namespace {

struct EnumValue {
  std::string_view name;
  int number;
};

#include "read/tf/wire/schema.gen.inc"

template <typename Item, typename Key>
const Item* find_by(std::span<const Item> items, Key Item::* member, Key key) {
  const auto found = std::ranges::find(items, key, member);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

const MessageSchema& FieldSchema::message() const { return kMessages[message_index]; }

const FieldSchema* MessageSchema::field(std::string_view field_name) const {
  return find_by(fields, &FieldSchema::name, field_name);
}

const FieldSchema* MessageSchema::field(uint32_t number) const { return find_by(fields, &FieldSchema::number, number); }

const MessageSchema& message_schema(std::string_view name) {
  const auto* found = find_by<MessageSchema>(kMessages, &MessageSchema::name, name);
  if (!found) throw std::logic_error("no such message in the schema");
  return *found;
}

std::optional<int> enum_value(std::string_view name) {
  const auto* found = find_by<EnumValue>(kEnumValues, &EnumValue::name, name);
  return found ? std::optional(found->number) : std::nullopt;
}

}  // namespace pb2onnx::tf
