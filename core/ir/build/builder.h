// Emits ONNX nodes. Each is typed, shaped and folded on the spot, so a result may be a constant; folding keeps large
// tensors lazy, so use these on weights too. Write each op as at kCanonicalOpset, with whatever numeric type it
// should have: core/export sees to other opsets and to types that a schema or the runtime lacks.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <string_view>
#include <vector>

#include "api/log.h"
#include "api/problem.h"
#include "ir/build/target.h"
#include "ir/graph.h"

namespace pb2onnx {

// As a Slice's end: through the last element, or backwards through the first.
inline constexpr int64_t kToEnd = std::numeric_limits<int64_t>::max();
inline constexpr int64_t kToStart = std::numeric_limits<int64_t>::min();

// A value; or a number or a list of integers, which becomes a constant of the type that the op needs.
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor): operands are written as literals
  Operand(Value* value) : value_(value) {}
  template <std::integral Integer>
  Operand(Integer number) : kind_(Kind::integer), integers_(1, static_cast<int64_t>(number)) {}
  Operand(double number) : kind_(Kind::real), real_(number) {}
  Operand(Ints numbers) : kind_(Kind::list), integers_(std::move(numbers)) {}
  Operand(std::initializer_list<int64_t> numbers) : kind_(Kind::list), integers_(numbers) {}
  // NOLINTEND(google-explicit-constructor)

 private:
  friend class Builder;
  enum class Kind : uint8_t { value, integer, real, list };
  Kind kind_ = Kind::value;
  Value* value_ = nullptr;
  Ints integers_;
  double real_ = 0;
};

// What one turn of a loop gives.
struct Turn {
  Values carried;
  Values scanned{};        // stacked along a new first axis
  Value* go_on = nullptr;  // a bool scalar; null goes on until the trip count
};

struct LoopMemory;

class Builder {
 public:
  // Emits at the end of `graph`.
  Builder(Graph& graph, Target target, Log& log);
  virtual ~Builder() = default;

  const Target& target() const { return target_; }
  Graph& graph() const { return *graph_; }
  Symbols& symbols() const { return graph_->module().symbols(); }
  // Where the model is right only with a caveat. The entry names the TensorFlow nodes at hand.
  void warn(Topic topic, std::string message);

  // Any op. Null leaves an optional input out. An op of ai.onnx.ml gets that domain by its name.
  Value* emit(std::string_view op, const Values& inputs, Attributes attributes = {});
  Values emit_multi(std::string_view op, const Values& inputs, Attributes attributes, size_t output_count);
  // With the types given, and no inference or folding.
  Node& emit_typed(std::string_view op, const Values& inputs, Attributes attributes, const std::vector<Type>& types);
  // Emits the node's op again, with other inputs.
  Values emit_like(const Node& node, const Values& inputs);

  // Constants.
  Value* constant(Tensor tensor);
  Value* scalar(DType dtype, double number);
  Value* integer(int64_t number, DType dtype = DType::i64);
  Value* ints(const Ints& numbers);  // int64, one axis
  // A literal becomes a constant of `dtype`; a value stays as it is.
  Value* resolve(const Operand& operand, DType dtype);

  // What the caller knows better than inference does. Each returns the value to go on with.
  // The op at hand works only at this rank: an unranked value gets it, and so do the model's inputs that it follows
  // from.
  Value* with_rank(Value* x, int64_t rank);
  // Replaces the sizes that are not fixed, and an unknown rank.
  Value* with_dims(Value* x, const Dims& dims);

  // Elementwise, with ONNX's rules. A literal takes the type of the other operand.
  Value* binary(std::string_view op, const Operand& a, const Operand& b, Attributes attributes = {});
  Value* add(const Operand& a, const Operand& b) { return binary("Add", a, b); }
  Value* sub(const Operand& a, const Operand& b) { return binary("Sub", a, b); }
  Value* mul(const Operand& a, const Operand& b) { return binary("Mul", a, b); }
  Value* div(const Operand& a, const Operand& b) { return binary("Div", a, b); }  // integers truncate
  Value* mod(const Operand& a, const Operand& b) { return binary("Mod", a, b); }  // integers; the divisor's sign
  Value* min(const Operand& a, const Operand& b) { return binary("Min", a, b); }
  Value* max(const Operand& a, const Operand& b) { return binary("Max", a, b); }
  Value* equal(const Operand& a, const Operand& b) { return binary("Equal", a, b); }
  Value* less(const Operand& a, const Operand& b) { return binary("Less", a, b); }
  Value* less_equal(const Operand& a, const Operand& b) { return binary("LessOrEqual", a, b); }
  Value* greater(const Operand& a, const Operand& b) { return binary("Greater", a, b); }
  Value* greater_equal(const Operand& a, const Operand& b) { return binary("GreaterOrEqual", a, b); }
  Value* logical_and(Value* a, Value* b) { return emit("And", {a, b}); }
  Value* logical_or(Value* a, Value* b) { return emit("Or", {a, b}); }
  Value* logical_not(Value* x) { return emit("Not", {x}); }
  Value* neg(Value* x) { return emit("Neg", {x}); }
  // Two literals are int64, or float32 if either has a point.
  Value* where(Value* condition, const Operand& a, const Operand& b);
  Value* cast(Value* x, DType dtype);
  Value* to_int64(Value* x) { return cast(x, DType::i64); }

  // Sizes, in int64. Axes may be negative, and the rank unknown.
  Value* shape(Value* x);
  Value* shape(Value* x, int64_t start, int64_t end = kToEnd);
  Value* size_of(Value* x, int64_t axis);  // a scalar
  Value* element_count(Value* x);          // a scalar
  Value* rank_of(Value* x);                // a scalar
  // Joins integer scalars and vectors into one int64 vector: vector_of({batch, -1, shape(x, 2)}).
  Value* vector_of(const std::vector<Operand>& parts);
  // The elements of a small integer tensor of fixed shape. Those that nothing is known of become new variables.
  std::optional<Dims> contents_of(Value* x);

  // Moving data. These cast sizes and indices to int64, and emit nothing where nothing would change.
  Value* reshape(Value* x, const Operand& shape);  // as in TensorFlow: 0 is an empty axis, and -1 what is left
  Value* flatten(Value* x) { return reshape(x, Ints{-1}); }
  Value* transpose(Value* x, const Ints& permutation);
  Value* unsqueeze(Value* x, const Ints& axes);
  Value* squeeze(Value* x, const Ints& axes);  // no axes: nothing is removed
  Value* expand(Value* x, const Operand& shape);
  Value* tile(Value* x, const Operand& repeats);
  Value* concat(const Values& parts, int64_t axis);
  Value* stack(const Values& parts, int64_t axis);
  Values split(Value* x, const Ints& sizes, int64_t axis);
  Values split_evenly(Value* x, int64_t count, int64_t axis);
  // `starts` and `ends` may be scalars where there is one axis. No steps means ones.
  Value* slice(Value* x, const Operand& starts, const Operand& ends, const Ints& axes, const Ints& steps = {});
  Value* gather(Value* x, const Operand& indices, int64_t axis = 0);
  // `pads` holds every axis's front, then every axis's back.
  Value* pad(Value* x, const Operand& pads, const Operand& fill = 0);
  Value* fill(const Operand& shape, Value* scalar);
  Value* range(const Operand& start, const Operand& limit, const Operand& step = 1);
  // `op` is ReduceSum or one of its kin. No axes: nothing is reduced.
  Value* reduce(std::string_view op, Value* x, const Operand& axes, bool keep_dims = false);
  Value* reduce_all(std::string_view op, Value* x);

  // Control flow. The functions emit through this same builder, and may use outer values.
  // On a constant condition only one branch is emitted, in place.
  Values branch(Value* condition, const std::function<Values()>& then_branch,
                const std::function<Values()>& else_branch);
  // Returns the carried values, then the scanned ones. `trip_count` (int64) or `condition` may be null.
  // `body` gets the turn's number and the carried values. It is called again, with vaguer shapes, while a turn changes
  // one. A loop that may be emitted many times passes the same `memory` each time.
  Values loop(Value* trip_count, Value* condition, const Values& initial,
              const std::function<Turn(Value* index, const Values& carried)>& body, LoopMemory* memory = nullptr);

 protected:
  // Told of each node that is added.
  virtual void added(Node& /*node*/) {}

  Graph* graph_;
  Node* before_ = nullptr;  // null: at the end
  Origins origins_;         // given to new nodes
  Target target_;
  Log* log_;

 private:
  class RegionScope;
  Value* index_operand(const Operand& operand);
  Value* index_vector(const Operand& operand);
};

// Permutations, as Transpose takes them.
Ints identity_permutation(int64_t rank);
Ints inverse(const Ints& permutation);
bool is_identity(const Ints& permutation);
// result[i] = items[permutation[i]]. So Transpose(Transpose(x, p), q) is Transpose(x, permuted(p, q)).
template <typename List>
List permuted(const List& items, const Ints& permutation) {
  List result;
  result.reserve(permutation.size());
  for (const int64_t from : permutation) result.push_back(items.at(static_cast<size_t>(from)));
  return result;
}

}  // namespace pb2onnx
