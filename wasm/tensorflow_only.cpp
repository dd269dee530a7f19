// Linked ahead of the core, this takes the place of core/read/readers.cpp.
#include "tensorflow_only.h"

#include <array>

#include "read/recognise.h"
#include "read/tf/reader.h"

namespace pb2onnx {
namespace {

class OtherReaders final : public Reader {
 public:
  std::optional<Recognised> recognise(const InputFile& /*file*/, std::string_view head) const override {
    // Some Keras configurations are a string that holds the JSON.
    const size_t start = head.find_first_not_of(" \t\r\n\xef\xbb\xbf\"");
    const bool is_json = start != std::string_view::npos && head[start] == '{' && is_text(head);
    if (is_json || head.find("TFL3") == 4 || head.starts_with("\x89HDF")) throw NeedsAllFormats{};
    return std::nullopt;
  }

  Standing standing(const Candidate& /*model*/, const Options& /*options*/) const override { throw NeedsAllFormats{}; }

  std::unique_ptr<Source> open(const Candidate& /*model*/, const Options& /*options*/) const override {
    throw NeedsAllFormats{};
  }
};

}  // namespace

std::span<const Reader* const> readers() {
  static const OtherReaders others;
  static const std::array<const Reader*, 2> all{&others, &tf::reader()};
  return all;
}

}  // namespace pb2onnx
