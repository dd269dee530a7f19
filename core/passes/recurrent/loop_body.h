// Reading a counted Loop's body as operations on the columns of [batch, width] matrices. Split, Slice and Concat then
// vanish, so it does not matter whether a cell's gates share a kernel, nor in which order.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "ir/graph.h"
#include "ir/see_through.h"

namespace pb2onnx::passes::recurrent {

// Thrown with the reason why a loop must stay.
struct Unfusable {
  std::string reason;
};

// Some columns of a matrix. Of a value that is the same in every turn: of what it broadcasts to.
struct Columns {
  Value* value = nullptr;
  int64_t begin = 0;
  int64_t width = 0;
  bool operator==(const Columns&) const = default;
};

// Nothing unless the value is a matrix of fixed width.
std::optional<Columns> all_columns(Value* value);

// Whether every element is provably this number, whatever the shape.
bool is_filled_with(const Value* value, double number);

// Which steps a row of the batch takes. At most one is set.
struct Taken {
  Value* lengths = nullptr;  // those before its length
  Value* mask = nullptr;     // those for which this column of the body is true
  bool is_all() const { return lengths == nullptr && mask == nullptr; }
  bool operator==(const Taken&) const = default;
};

// Where(the step is taken, running, skipped), row by row.
struct Skipping {
  Taken taken;
  Value* running;
  Value* skipped;
};

class LoopBody {
 public:
  explicit LoopBody(const Node& loop);

  Graph& graph() const { return *graph_; }
  size_t state_count() const { return graph_->inputs().size() - 2; }
  Value* turn() const { return graph_->inputs().at(0); }
  Value* previous(size_t state) const { return graph_->inputs().at(state + 2); }
  // Past the states come the scan outputs.
  Value* next(size_t state) const { return graph_->outputs().at(state + 1); }

  // Whether it may differ between turns. A Shape does not count, since in a loop that is fused none changes.
  bool varies(const Value* value) const { return varying_.contains(value); }
  bool needs_state(const Value* value) const { return stateful_.contains(value); }

  // Where the columns are computed.
  Columns resolve(Columns columns) const;
  // Resolved, and cut wherever they were joined.
  std::vector<Columns> pieces(Columns columns) const;
  // The same columns of an elementwise op's two operands, resolved. Nothing if another op makes them.
  std::optional<std::array<Columns, 2>> operands(Columns columns, std::string_view op) const;
  std::optional<Skipping> skipping(Value* value) const;

 private:
  std::optional<Skipping> skipping_past_lengths(const Node& where) const;
  std::optional<Columns> one_step_back(Columns columns) const;

  Graph* graph_;
  std::unordered_set<const Value*> varying_;
  std::unordered_set<const Value*> stateful_;
};

// Bounds a recursion over the body, in depth and in all.
class Effort {
 public:
  struct Budget {
    int depth = 0;
    int steps = 0;
  };

  explicit Effort(Budget& budget);
  ~Effort() { --budget_->depth; }
  Effort(const Effort&) = delete;
  Effort& operator=(const Effort&) = delete;

 private:
  Budget* budget_;
};

}  // namespace pb2onnx::passes::recurrent
