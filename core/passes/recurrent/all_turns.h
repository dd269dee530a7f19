// Computes before a loop what its body would: for all turns at once, with the turn as the first axis.
#pragma once

#include <functional>
#include <unordered_map>

#include "ir/build/builder.h"
#include "passes/recurrent/loop_body.h"

namespace pb2onnx::passes::recurrent {

// Throws Unfusable for what needs the turn before, or has an op that cannot take one more axis. Every op that it
// accepts treats the rows of a batch apart.
class AllTurns {
 public:
  // Gives the sequence of some columns where it has its own way to, as for a cell's output; else null.
  using Source = std::function<Value*(Columns)>;

  AllTurns(Builder& build, const Node& loop, const LoopBody& body, Value* count, Source source);

  // Of a value that is the same in every turn, without the first axis.
  Value* once(Value* value);
  Value* sequence(Value* value);
  Value* sequence(Columns columns);

 private:
  Value* shape_once(const Node& shape);
  Value* compute(const Node& node, size_t output);
  Value* elementwise(const Node& node);
  Value* gather(const Node& node);
  Value* slice(const Node& node);
  Value* repeated(Value* value);

  Builder* build_;
  const Node* loop_;
  const LoopBody* body_;
  Value* count_;
  Source source_;
  std::unordered_map<const Value*, Value*> once_;
  std::unordered_map<const Value*, Value*> sequences_;
  Effort::Budget budget_;
};

// Whether an integer scalar provably equals a size.
bool equals_size(Builder& build, Value* number, Dim size);
// Some of the last axis.
Value* take_columns(Builder& build, Value* value, int64_t begin, int64_t width);

}  // namespace pb2onnx::passes::recurrent
