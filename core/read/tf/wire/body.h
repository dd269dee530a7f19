// The nodes of the main graph or of a function, as views of the file's bytes. A graph may have a hundred thousand, and
// protobuf would allocate several strings for each.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "support/hash_index.h"

namespace pb2onnx::tf {

inline constexpr int kNoNode = -1;

// `^node`, `node`, `node:port`, or in a function `node:output:port`.
struct EdgeName {
  std::string_view node;
  std::string_view output;
  int port = 0;
  bool is_control = false;
};

EdgeName parse_edge(std::string_view text);

struct InputDef {
  std::string_view text;
  int source = kNoNode;

  bool is_control() const { return text.starts_with('^'); }
};

struct NodeDef {
  std::string_view name;
  std::string_view op;
  std::span<const InputDef> inputs;
  std::span<const std::string_view> attributes;  // each a proto::AttrEntry
  bool has_namesake = false;

  int first_source() const { return inputs.empty() ? kNoNode : inputs.front().source; }
};

class Body {
 public:
  // The nodes are the message's fields with this number. Its bytes must outlive this. Throws Malformed.
  Body(std::string_view message, uint32_t field);
  Body(const Body&) = delete;
  Body(Body&&) = default;
  Body& operator=(const Body&) = delete;
  Body& operator=(Body&&) = delete;
  ~Body() = default;

  int size() const { return static_cast<int>(nodes_.size()); }
  const NodeDef& operator[](int index) const { return nodes_[index]; }
  auto begin() const { return nodes_.begin(); }
  auto end() const { return nodes_.end(); }
  int find(std::string_view name) const;
  // Whether it holds TensorFlow 1's control flow.
  bool has_switches() const { return has_switches_; }

 private:
  void read_nodes(std::string_view message, uint32_t field);
  int find(std::string_view name, uint32_t hash) const;

  std::vector<NodeDef> nodes_;
  std::vector<InputDef> inputs_;
  std::vector<std::string_view> attributes_;
  HashIndex by_name_;
  bool has_switches_ = false;
};

}  // namespace pb2onnx::tf
