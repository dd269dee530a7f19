#include "read/tf/wire/wire.h"

#include <algorithm>
#include <span>

namespace pb2onnx::tf {
namespace {

constexpr size_t kNarrowWindow = size_t{32} << 10;
constexpr size_t kWideWindow = size_t{1} << 20;
constexpr size_t kPaddedLengthBytes = 5;

}  // namespace

void Cursor::refill() {
  if (at_end()) throw Malformed(true);
  window_start_ = position();
  const size_t wanted = std::clamp(window_.size() * 2, kNarrowWindow, kWideWindow);
  buffer_.resize(static_cast<size_t>(std::min<uint64_t>(wanted, size_ - window_start_)));
  source_->read(window_start_, std::as_writable_bytes(std::span(buffer_)));
  window_ = buffer_;
  next_ = 0;
}

uint64_t Cursor::varint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint64_t next = byte();
    value |= (next & 0x7f) << shift;
    if (next < 0x80) return value;
  }
  throw Malformed();
}

uint64_t Cursor::little_endian(int bytes) {
  uint64_t value = 0;
  for (int i = 0; i < bytes; ++i) value |= uint64_t{byte()} << (8 * i);
  return value;
}

void Cursor::append_to(std::string& out, uint64_t count) {
  if (count > remaining()) throw Malformed(true);
  while (count > 0) {
    if (next_ == window_.size()) refill();
    const auto piece = static_cast<size_t>(std::min<uint64_t>(count, window_.size() - next_));
    out += window_.substr(next_, piece);
    next_ += piece;
    count -= piece;
  }
}

std::string Cursor::text(uint64_t count) {
  std::string out;
  append_to(out, count);
  return out;
}

void Cursor::skip(uint64_t count) {
  if (count > remaining()) throw Malformed(true);
  seek(position() + count);
}

void Cursor::seek(uint64_t target) {
  if (target > size_) throw Malformed(true);
  if (target >= window_start_ && target - window_start_ <= window_.size()) {
    next_ = static_cast<size_t>(target - window_start_);
    return;
  }
  window_ = {};
  window_start_ = target;
  next_ = 0;
}

WireField read_field(Cursor& cursor) {
  const uint64_t tag = cursor.varint();
  if (tag < 8 || tag > UINT32_MAX) throw Malformed();
  const auto number = static_cast<uint32_t>(tag >> 3);
  switch (const auto type = static_cast<WireType>(tag & 7)) {
    case WireType::varint:
    case WireType::sized:
      return {number, type, cursor.varint()};
    case WireType::fixed64:
      return {number, type, cursor.little_endian(8)};
    case WireType::fixed32:
      return {number, type, cursor.little_endian(4)};
  }
  throw Malformed();
}

WireField SizedFields::take_start() {
  // Nearly always the tag and the length are a byte each.
  const auto tag = static_cast<uint8_t>(rest_[0]);
  const auto length = static_cast<uint8_t>(rest_.size() > 1 ? rest_[1] : 0x80);
  if ((tag | length) < 0x80 && tag >= 8 && static_cast<WireType>(tag & 7) == WireType::sized) {
    rest_.remove_prefix(2);
    return {static_cast<uint32_t>(tag >> 3), WireType::sized, length};
  }
  Cursor cursor(rest_);
  const WireField field = read_field(cursor);
  rest_.remove_prefix(static_cast<size_t>(cursor.position()));
  return field;
}

bool SizedFields::next() {
  while (!rest_.empty()) {
    const WireField field = take_start();
    if (field.type != WireType::sized) continue;
    if (field.value > rest_.size()) throw Malformed();
    number_ = field.number;
    bytes_ = rest_.substr(0, static_cast<size_t>(field.value));
    rest_.remove_prefix(bytes_.size());
    return true;
  }
  return false;
}

std::optional<std::string_view> find_field(std::string_view message, uint32_t number) {
  for (SizedFields fields(message); fields.next();) {
    if (fields.number() == number) return fields.bytes();
  }
  return std::nullopt;
}

void put_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void put_field(std::string& out, const WireField& field) {
  put_varint(out, (uint64_t{field.number} << 3) | static_cast<uint64_t>(field.type));
  if (field.type == WireType::varint || field.type == WireType::sized) {
    put_varint(out, field.value);
    return;
  }
  const int bits = field.type == WireType::fixed64 ? 64 : 32;
  for (int shift = 0; shift < bits; shift += 8) out += static_cast<char>(field.value >> shift);
}

size_t open_field(std::string& out, uint32_t number) {
  put_varint(out, (uint64_t{number} << 3) | static_cast<uint64_t>(WireType::sized));
  out.append(kPaddedLengthBytes, '\0');
  return out.size();
}

void close_field(std::string& out, size_t opened) {
  uint64_t length = out.size() - opened;
  for (size_t i = opened - kPaddedLengthBytes; i < opened; ++i, length >>= 7) {
    out[i] = static_cast<char>((length & 0x7f) | (i + 1 < opened ? 0x80 : 0));
  }
}

}  // namespace pb2onnx::tf
