// Protobuf's wire format, over a file that is not in the heap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "support/bytes.h"

namespace pb2onnx::tf {

// Bytes that break their format. Whoever knows the file's name turns this into a Refusal.
struct Malformed : std::exception {
  explicit Malformed(bool ends_early = false) : is_cut_short(ends_early) {}
  const char* what() const noexcept override { return "malformed bytes"; }
  bool is_cut_short;
};

// Reads forwards through a window, which widens while nothing is skipped.
class Cursor {
 public:
  explicit Cursor(const ByteSource& source) : source_(&source), size_(source.size()) {}
  explicit Cursor(std::string_view bytes) : size_(bytes.size()), window_(bytes) {}
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;

  uint64_t position() const { return window_start_ + next_; }
  uint64_t size() const { return size_; }
  uint64_t remaining() const { return size_ - position(); }
  bool at_end() const { return position() == size_; }

  // All of these throw Malformed at the end of the bytes.
  uint8_t peek() {
    if (next_ == window_.size()) refill();
    return static_cast<uint8_t>(window_[next_]);
  }
  uint8_t byte() {
    const uint8_t result = peek();
    ++next_;
    return result;
  }
  uint64_t varint();
  uint64_t little_endian(int bytes);
  void append_to(std::string& out, uint64_t count);
  std::string text(uint64_t count);
  void skip(uint64_t count);
  void seek(uint64_t target);

 private:
  void refill();

  const ByteSource* source_ = nullptr;
  uint64_t size_;
  std::string buffer_;
  std::string_view window_;
  uint64_t window_start_ = 0;
  size_t next_ = 0;
};

enum class WireType : uint8_t { varint = 0, fixed64 = 1, sized = 2, fixed32 = 5 };

struct WireField {
  uint32_t number;
  WireType type;
  uint64_t value;  // of a sized field: its length, with the cursor at its first byte
};

WireField read_field(Cursor& cursor);

// Steps through the strings and messages of a message in the heap.
class SizedFields {
 public:
  explicit SizedFields(std::string_view message) : rest_(message) {}

  // False past the last. Throws Malformed.
  bool next();
  uint32_t number() const { return number_; }
  std::string_view bytes() const { return bytes_; }

 private:
  WireField take_start();

  std::string_view rest_;
  uint32_t number_ = 0;
  std::string_view bytes_;
};

// The first sized field with this number.
std::optional<std::string_view> find_field(std::string_view message, uint32_t number);

void put_varint(std::string& out, uint64_t value);
// Of a sized field, only the tag and the length.
void put_field(std::string& out, const WireField& field);
// Starts a sized field whose length `close_field` fills in.
size_t open_field(std::string& out, uint32_t number);
void close_field(std::string& out, size_t opened);

}  // namespace pb2onnx::tf
