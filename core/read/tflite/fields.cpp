// The tables of the schema's unions. There are over a hundred kinds, so each is described by a line of text and not by
// generated code.
#include <flatbuffers/table.h>
#include <flatbuffers/verifier.h>

#include <algorithm>
#include <cstring>

#include "api/problem.h"
#include "read/tflite/file.h"

namespace pb2onnx::tflite {
namespace {

DType dtype_of(char letter) {
  constexpr std::string_view kLetters = "bilfsIFHBL";
  using enum DType;
  constexpr DType kTypes[] = {u8, i32, i64, f32, u8, i32, f32, u16, u8, i64};
  return kTypes[kLetters.find(letter)];
}

flatbuffers::voffset_t slot_of(size_t field) { return static_cast<flatbuffers::voffset_t>(4 + (2 * field)); }

// The bytes of a number or a list; nothing where the verifier rejects them.
std::optional<std::string_view> bytes_of(flatbuffers::Verifier& verifier, const flatbuffers::Table& table, size_t field,
                                         size_t width, bool is_list) {
  const uint8_t* place = table.GetAddressOf(slot_of(field));
  size_t size = width;
  if (is_list) {
    if (!table.VerifyOffset(verifier, slot_of(field))) return std::nullopt;
    const auto* list = table.GetPointer<const uint8_t*>(slot_of(field));
    if (!verifier.VerifyVectorOrString(list, width)) return std::nullopt;
    size *= flatbuffers::ReadScalar<uint32_t>(list);
    place = list + sizeof(uint32_t);
  } else if (!verifier.VerifyFromPointer(place, width)) {
    return std::nullopt;
  }
  return std::string_view(reinterpret_cast<const char*>(place), size);
}

Attribute decode(char type, std::string_view bytes) {
  if (type == 's') return std::string(bytes);
  const DType dtype = dtype_of(type);
  const Tensor numbers =
      Tensor::from_bytes(dtype, {static_cast<int64_t>(bytes.size() / byte_width(dtype))}, std::string(bytes));
  if (dtype != DType::f32) return type < 'a' ? Attribute(numbers.to_ints()) : Attribute(numbers.to_ints()[0]);
  const std::vector<double> reals = numbers.to_doubles();
  return type < 'a' ? Attribute(Floats(reals.begin(), reals.end())) : Attribute(reals[0]);
}

}  // namespace

Attributes File::fields(const void* table, std::string_view layout) {
  const auto* own = static_cast<const flatbuffers::Table*>(table);
  flatbuffers::Verifier verifier(image_.get(), image_size_);
  Attributes found;
  size_t field = 0;
  for (; !layout.empty(); ++field) {
    const std::string_view word = layout.substr(0, layout.find(' '));
    layout.remove_prefix(std::min(word.size() + 1, layout.size()));
    if (word == "-") continue;
    const size_t colon = word.find(':');
    const char type = word[colon + 1];
    const bool is_list = type == 's' || type < 'a';
    const size_t width = byte_width(dtype_of(type));
    const Attribute usual =
        word.size() > colon + 2 ? Attribute(word.back() - '0') : decode(type, std::string(is_list ? 0 : width, '\0'));
    Attribute value = usual;
    if (own && own->CheckField(slot_of(field))) {
      const auto bytes = bytes_of(verifier, *own, field, width, is_list);
      if (!bytes) refuse_damaged(kOutOfBounds);
      hold(bytes->size() / width * sizeof(int64_t));
      value = decode(type, *bytes);
    }
    found.set(word.substr(0, colon), value, !(value == usual));
  }
  const size_t slots = own ? flatbuffers::ReadScalar<flatbuffers::voffset_t>(own->GetVTable()) / 2 : 0;
  for (; field + 2 < slots; ++field) {
    if (own->CheckField(slot_of(field)))
      refuse("unsupported-case", cat("has an option that is unknown (field ", field, ")"));
  }
  return found;
}

}  // namespace pb2onnx::tflite
