// When each value of a graph with Switches is alive.
#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/graph.h"

namespace pb2onnx::tf {

struct Predicate {
  Value* value;
  size_t branch_count;
  bool is_index;  // of a _SwitchN; else a bool, and branch 1 is true
};

// "This predicate chose this branch." Predicates are numbered in the graph's order, so outer ones come first.
struct Choice {
  size_t predicate;
  size_t branch;
  auto operator<=>(const Choice&) const = default;
};

// Sorted. A value is dead unless all of them hold.
using Guard = std::vector<Choice>;

std::optional<size_t> branch_taken(const Guard& guard, size_t predicate);

class Guards {
 public:
  // Of a sorted graph without frames.
  explicit Guards(const Graph& graph);

  const Guard& of(const Node& node) const;
  Guard of(const Value& value) const;
  void set(const Node& node, Guard guard) { guards_[&node] = std::move(guard); }

  const Predicate& predicate(size_t number) const { return predicates_.at(number); }
  bool switches_on(const Node& node, size_t predicate) const;
  // The outermost predicate that tells some of a Merge's inputs from others.
  std::optional<size_t> decider_of(const Node& merge) const;

 private:
  void add_switch(const Node& node);
  Guard common_to_inputs(const Node& merge) const;
  Guard all_of_inputs(const Node& node) const;

  std::vector<Predicate> predicates_;
  std::unordered_map<const Value*, size_t> numbers_;
  std::unordered_map<const Node*, size_t> switches_;
  std::unordered_map<const Node*, Guard> guards_;
};

}  // namespace pb2onnx::tf
