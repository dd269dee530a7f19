#include "ir/log.h"

namespace pb2onnx {

void Log::add(LogEntry entry) {
  if (keeps_rewrites_ || entry.kind == LogEntry::Kind::warning) entries_.push_back(std::move(entry));
}

void Log::note(Topic topic, std::string message, std::vector<std::string> origins) {
  add({topic, LogEntry::Kind::applied, std::move(message), std::move(origins)});
}

void Log::warn(Topic topic, std::string message, std::vector<std::string> origins) {
  add({topic, LogEntry::Kind::warning, std::move(message), std::move(origins)});
}

}  // namespace pb2onnx
