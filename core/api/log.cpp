#include "api/log.h"

#include <stdexcept>

#include "api/rules.h"

namespace pb2onnx {

std::string_view Topic::title() const {
  const RuleInfo* info = find_rule(rule);
  if (!info) throw std::logic_error(std::string(rule) + " is not in the table of rules");
  return info->title;
}

void Log::add(LogEntry entry) {
  if (keeps_rewrites_ || entry.kind == LogEntry::Kind::warning) entries_.push_back(std::move(entry));
}

void Log::note(Topic topic, std::string message, std::vector<std::string> origins) {
  add({topic, LogEntry::Kind::applied, std::move(message), std::move(origins)});
}

void Log::warn(Topic topic, std::string message, std::vector<std::string> origins) {
  // A quantised model would give the same warning at each of its layers.
  const auto [known, is_new] = warnings_.try_emplace(message, Warning{entries_.size()});
  if (is_new) add({topic, LogEntry::Kind::warning, std::move(message)});
  Warning& warning = known->second;
  for (std::string& origin : origins) {
    if (warning.origins.insert(origin).second) entries_[warning.entry].origins.push_back(std::move(origin));
  }
}

void Log::truncate(size_t size) {
  entries_.resize(size);
  std::erase_if(warnings_, [&](const auto& warning) { return warning.second.entry >= size; });
}

}  // namespace pb2onnx
