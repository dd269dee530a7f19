// What all the bodies of one instantiation share: typing their nodes, and keeping their sum within the limits.
#pragma once

#include <cstdint>

#include "read/tf/instantiate.h"

namespace pb2onnx::tf {

struct Workshop {
  // Gives the node its attributes and typed outputs. False for an unknown op, which gets no outputs.
  bool describe(Node& node, const NodeDef& definition, const Attributes* bindings);
  // Inlining copies names and small constants too.
  void charge(const Node& node, const NodeDef& definition);
  void check_size(const Module& module) const;

  Program& program;
  Flaws& flaws;
  Log& log;
  const InnerFeeds& inner_feeds;
  InnerFeeds inner_roots{};  // null until they are built
  uint64_t held_bytes = 0;   // roughly, by the nodes made so far
  DTypes types{};            // scratch
};

}  // namespace pb2onnx::tf
