// The regular expressions, in RE2's syntax, that come down to a few fixed texts.
#pragma once

#include <optional>
#include <string_view>

#include "support/strings.h"

namespace pb2onnx::lower {

struct PlainPattern {
  Strings choices;        // one literal, or single characters
  bool repeats = false;   // a run of the characters is one match
  bool is_group = false;  // all of it is the first group
};

// A literal; or a set of characters, with or without a + after it. Either may be in brackets.
std::optional<PlainPattern> read_plain_pattern(std::string_view pattern);

}  // namespace pb2onnx::lower
