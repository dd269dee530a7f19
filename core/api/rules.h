// Every rule that a log can name, in the order of the pipeline.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace pb2onnx {

struct RuleInfo {
  std::string_view name;   // stable, such as "dilated_conv"
  std::string_view title;  // for people, such as "Dilated convolutions"
  bool can_be_skipped;
  std::string_view sentence;
};

std::span<const RuleInfo> all_rules();
// Null where there is none.
const RuleInfo* find_rule(std::string_view name);

// Refuses any name but "all" and those of the rules that can be skipped.
void require_skippable(std::span<const std::string> names);

}  // namespace pb2onnx
