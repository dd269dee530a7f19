#include "read/tfjs/model_json.h"

#include <algorithm>

#include "api/problem.h"
#include "read/limits.h"
#include "read/tf/wire/wire.h"
#include "support/strings.h"

namespace pb2onnx::tfjs {
namespace {

// Its tree takes ten times as much.
constexpr uint64_t kMaxJsonBytes = uint64_t{128} << 20;

}  // namespace

Json parse_model_json(const InputFile& file, std::initializer_list<std::string_view> keys) {
  if (file.bytes->size() > kMaxJsonBytes)
    refuse("too-large", cat(file.path, " is larger than the limit of ", kMaxJsonBytes >> 20, " MiB."));
  const std::string text = tf::Cursor(*file.bytes).text(file.bytes->size());
  const auto is_kept = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxNesting) refuse("too-large", cat(file.path, " nests deeper than the limit of ", kMaxNesting, "."));
    return depth != 1 || event != Json::parse_event_t::key ||
           std::ranges::count(keys, parsed.get_ref<const std::string&>()) > 0;
  };
  try {
    return Json::parse(std::string_view(text), is_kept);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) {
      refuse("truncated-file", cat(file.path, " is cut short: it ends early, after ", text.size(), " bytes."),
             "Download or copy it again.");
    }
    refuse("damaged-file",
           cat(file.path, " starts like a TensorFlow.js model, but breaks off at byte ", error.byte, "."),
           "Download or copy it again.");
  } catch (const Json::exception& error) {
    refuse_structure(file, error);
  }
}

void refuse_structure(const InputFile& file, const Json::exception& error) {
  const std::string_view what = error.what();
  refuse("damaged-file",
         cat(file.path, " is not as TensorFlow.js writes it:", what.substr(what.find(']') + 1, 200), "."),
         "Download it again, or convert the model that it was made from.");
}

}  // namespace pb2onnx::tfjs
