#include "export/framing.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>

namespace pb2onnx {

std::string field_start(int field, uint64_t length) {
  using google::protobuf::io::CodedOutputStream;
  constexpr uint32_t kLengthDelimited = 2;
  std::array<uint8_t, 16> bytes{};
  uint8_t* end =
      CodedOutputStream::WriteTagToArray((static_cast<uint32_t>(field) << 3) | kLengthDelimited, bytes.data());
  end = CodedOutputStream::WriteVarint64ToArray(length, end);
  return {reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(end - bytes.data())};
}

void append_field(std::string& out, int field, const google::protobuf::MessageLite& message) {
  const size_t size = message.ByteSizeLong();
  out += field_start(field, size);
  out.resize(out.size() + size);
  message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(out.data() + out.size() - size));
}

}  // namespace pb2onnx
