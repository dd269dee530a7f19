// The product's second output: what was done to the graph, and what was not and why.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace pb2onnx {

// One of the rules of api/rules.cpp, by a literal of its name.
struct Topic {
  std::string_view rule;

  std::string_view title() const;
};

struct LoggedNode {
  std::string op;
  std::string name;
  std::vector<std::string> inputs;  // without constants
  std::vector<std::string> outputs;
};

struct LogEntry {
  enum class Kind : uint8_t { applied, declined, warning };

  Topic topic;
  Kind kind = Kind::applied;
  std::string message;
  std::vector<std::string> origins{};  // TensorFlow's nodes
  std::vector<LoggedNode> removed{};
  std::vector<LoggedNode> added{};
};

class Log {
 public:
  explicit Log(bool keeps_rewrites = true) : keeps_rewrites_(keeps_rewrites) {}

  // Where this is false only warnings are kept, so other entries need not be built.
  bool keeps_rewrites() const { return keeps_rewrites_; }
  void add(LogEntry entry);
  void note(Topic topic, std::string message, std::vector<std::string> origins = {});
  void warn(Topic topic, std::string message, std::vector<std::string> origins = {});

  const std::vector<LogEntry>& entries() const { return entries_; }
  // Forgets the entries from `size` on, which tell of work that was thrown away.
  void truncate(size_t size);

 private:
  struct Warning {
    size_t entry;
    std::set<std::string> origins{};
  };

  bool keeps_rewrites_;
  std::vector<LogEntry> entries_;
  std::map<std::string, Warning> warnings_;  // by their messages
};

}  // namespace pb2onnx
