#include "ir/log.h"

#include <algorithm>

namespace pb2onnx {

void Log::add(LogEntry entry) {
  if (keeps_rewrites_ || entry.kind == LogEntry::Kind::warning) entries_.push_back(std::move(entry));
}

void Log::note(Topic topic, std::string message, std::vector<std::string> origins) {
  add({topic, LogEntry::Kind::applied, std::move(message), std::move(origins)});
}

void Log::warn(Topic topic, std::string message, std::vector<std::string> origins) {
  // A quantised model would give the same warning at each of its layers.
  const auto earlier = std::ranges::find_if(entries_, [&](const LogEntry& entry) {
    return entry.kind == LogEntry::Kind::warning && entry.message == message;
  });
  if (earlier != entries_.end()) {
    for (std::string& origin : origins) {
      if (std::ranges::count(earlier->origins, origin) == 0) earlier->origins.push_back(std::move(origin));
    }
    return;
  }
  add({topic, LogEntry::Kind::warning, std::move(message), std::move(origins)});
}

}  // namespace pb2onnx
