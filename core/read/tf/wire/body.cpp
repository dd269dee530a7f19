#include "read/tf/wire/body.h"

#include <charconv>

#include "api/problem.h"
#include "read/limits.h"
#include "read/tf/ops/op_kinds.h"
#include "read/tf/wire/wire.h"
#include "support/strings.h"

namespace pb2onnx::tf {
namespace {

enum NodeField : uint8_t { kName = 1, kOp = 2, kInput = 3, kAttribute = 5 };

}  // namespace

EdgeName parse_edge(std::string_view text) {
  if (text.starts_with('^')) return {.node = text.substr(1), .is_control = true};
  EdgeName edge{.node = text};
  const size_t last_colon = text.rfind(':');
  if (last_colon == std::string_view::npos) return edge;
  const char* end = text.data() + text.size();
  int port = 0;
  const auto [stop, error] = std::from_chars(text.data() + last_colon + 1, end, port);
  if (error == std::errc() && stop == end && port >= 0) edge = {.node = text.substr(0, last_colon), .port = port};
  if (const size_t colon = edge.node.rfind(':'); colon != std::string_view::npos) {
    edge.output = edge.node.substr(colon + 1);
    edge.node = edge.node.substr(0, colon);
  }
  return edge;
}

Body::Body(std::string_view message, uint32_t field) {
  read_nodes(message, field);
  by_name_ = HashIndex(nodes_.size());
  for (int i = 0; i < size(); ++i) {
    const uint32_t hash = hash_of(nodes_[i].name);
    if (const int earlier = find(nodes_[i].name, hash); earlier == kNoNode) {
      by_name_.add(hash, i);
    } else {
      nodes_[earlier].has_namesake = true;
    }
    has_switches_ = has_switches_ || is_switching_op(without_ref(nodes_[i].op));
  }
  for (InputDef& input : inputs_) input.source = find(parse_edge(input.text).node);
}

void Body::read_nodes(std::string_view message, uint32_t field) {
  std::vector<std::pair<size_t, size_t>> ends;  // of each node's inputs and attributes
  size_t count = 0;
  for (SizedFields outer(message); outer.next();) count += outer.number() == field ? 1 : 0;
  // Room for the usual node, since growing would copy.
  nodes_.reserve(count);
  ends.reserve(count);
  inputs_.reserve(2 * count);
  attributes_.reserve(4 * count);
  for (SizedFields outer(message); outer.next();) {
    if (outer.number() != field) continue;
    NodeDef& node = nodes_.emplace_back();
    for (SizedFields inner(outer.bytes()); inner.next();) {
      if (inner.number() == kName) node.name = inner.bytes();
      if (inner.number() == kOp) node.op = inner.bytes();
      if (inner.number() == kInput) inputs_.push_back({inner.bytes()});
      if (inner.number() == kAttribute) attributes_.push_back(inner.bytes());
      if (inputs_.size() + attributes_.size() > kMaxEdgesAndAttributes) {
        refuse("too-large",
               cat("The graph has more edges and attributes than the limit of ", kMaxEdgesAndAttributes, "."));
      }
    }
    ends.emplace_back(inputs_.size(), attributes_.size());
  }
  std::pair<size_t, size_t> start;
  for (size_t i = 0; i < nodes_.size(); start = ends[i++]) {
    nodes_[i].inputs = std::span(inputs_).first(ends[i].first).subspan(start.first);
    nodes_[i].attributes = std::span(attributes_).first(ends[i].second).subspan(start.second);
  }
}

int Body::find(std::string_view name, uint32_t hash) const {
  const auto found = by_name_.find(hash, [&](uint32_t node) { return nodes_[node].name == name; });
  return found ? static_cast<int>(*found) : kNoNode;
}

int Body::find(std::string_view name) const { return find(name, hash_of(name)); }

}  // namespace pb2onnx::tf
