// The one gateway for edits to the ONNX graph. It writes the log, so the log cannot drift from what happened.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/build/builder.h"
#include "ir/census.h"

namespace pb2onnx {

struct Outcome {
  enum class Kind : uint8_t { no_match, declined, applied };
  Kind kind = Kind::no_match;
  std::string message;
};

inline Outcome no_match() { return {}; }
// The pattern is there but may not be rewritten. `reason` is a clause: "the Pad does not fill with zeros".
// It is logged once, and only if the node outlives the run.
inline Outcome decline(std::string reason) { return {Outcome::Kind::declined, std::move(reason)}; }
// `sentence` is for people. In it "{ops}" becomes the ops that were replaced, as in "Pad and Conv", and "{name}" their
// origins' shared scope or the last one's name. An empty sentence logs nothing, for a step of a larger rewrite.
inline Outcome applied(std::string sentence) { return {Outcome::Kind::applied, std::move(sentence)}; }

class Rewriter;

struct Rule {
  Topic topic;
  std::vector<std::string_view> ops;  // of the nodes to try it on; none means all
  Outcome (*apply)(Node& node, Rewriter& rewriter);
};

// A rule emits before the node that it was tried on, so root a pattern at its last node. What an edit leaves unused is
// erased; so is what a rule emitted before it declined. New nodes inherit the origins of the erased ones.
class Rewriter final : public Builder {
 public:
  Rewriter(Graph& main, Target target, Log& log, Strings skipped_rules = {});
  ~Rewriter() override;

  Graph& main_graph() const;
  // Of the main graph as it is now. Edits leave it readable, until the next call of this or of `run`.
  const Census& census();
  bool skips(const Topic& topic) const;

  // Applies the rules until none does, in regions too: nodes in order, and again around each edit. True if any did.
  bool run(std::span<const Rule> rules);
  // One logged edit at `node`, for a pass that walks the graph itself. True if it applied.
  bool attempt(const Topic& topic, Node& node, const std::function<Outcome()>& edit);
  // An entry that no single edit makes, such as a sweep's total, or why a node stays.
  void note(const Topic& topic, LogEntry::Kind kind, std::string message, const Node* node = nullptr);

  // The edits, within a rule or an attempt.
  // Uses by the nodes that this edit emitted stay, so that the new value may be made from the old one.
  void replace(Value* old_value, Value* new_value);
  void replace(Node& node, Value* new_value) { replace(node.output(), new_value); }
  void replace(Node& node, const Values& new_values);  // null for an unused output
  void set_input(Node& node, size_t index, Value* value);
  // The types of its outputs are the caller's concern.
  void set_op(Node& node, std::string_view op, Attributes attributes);
  // Where to emit from now on; any graph's node, or its exit.
  void emit_before(Node& node);
  void emit_after(Node& node);
  // The edit broke the order of this graph's nodes. It is sorted when the edit ends, which costs a sweep.
  void sort_afterwards(Graph& graph);

 private:
  void added(Node& node) override;
  void begin_edit(Node& node);
  bool end_edit(const Topic& topic, Node& node, const Outcome& outcome);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pb2onnx
