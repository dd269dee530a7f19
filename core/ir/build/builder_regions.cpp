// The builder's If and Loop.
#include <algorithm>
#include <utility>

#include "ir/build/builder.h"
#include "ir/build/loop_memory.h"

namespace pb2onnx {
namespace {

// A type that covers both.
Type either(const Type& a, const Type& b, Symbols& symbols) {
  if (a.dtype != b.dtype || a.is_sequence != b.is_sequence) {
    refuse_invalid(cat("A value is ", a.dtype, " on one path and ", b.dtype, " on another."));
  }
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) return {a.dtype, std::nullopt, a.is_sequence};
  Dims dims = *a.shape;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] != (*b.shape)[i]) dims[i] = symbols.fresh_size();
  }
  return {a.dtype, dims, a.is_sequence};
}

// Sizes that were made inside a body hold for one turn only.
Type outside_of_body(Type type, uint32_t mark, Symbols& symbols) {
  if (!type.shape) return type;
  for (Dim& dim : *type.shape) {
    if (dim.is_newer_than(mark)) dim = symbols.fresh_size();
  }
  return type;
}

// Makes `assumed` vague enough for what a turn gives. False if it was so already.
bool widen(Type& assumed, const Type& given, uint32_t mark, Symbols& symbols) {
  Type wider = either(assumed, given, symbols);
  if (assumed.shape && wider.shape) {
    for (size_t i = 0; i < wider.shape->size(); ++i) {
      if ((*assumed.shape)[i].is_newer_than(mark)) (*wider.shape)[i] = (*assumed.shape)[i];
    }
  }
  return std::exchange(assumed, wider) != wider;
}

LoopMemory changes_in(const std::vector<Type>& assumed, uint32_t mark) {
  LoopMemory memory;
  for (const Type& type : assumed) {
    auto& axes = memory.changing_axes.emplace_back();
    if (!type.shape) continue;
    axes.emplace();
    for (const Dim dim : *type.shape) axes->push_back(dim.is_newer_than(mark));
  }
  return memory;
}

void recall(const LoopMemory& memory, std::vector<Type>& assumed, Symbols& symbols) {
  if (memory.changing_axes.size() != assumed.size()) return;
  for (size_t i = 0; i < assumed.size(); ++i) {
    const auto& axes = memory.changing_axes[i];
    std::optional<Dims>& shape = assumed[i].shape;
    if (!axes) shape.reset();
    if (!axes || !shape || axes->size() != shape->size()) continue;
    for (size_t axis = 0; axis < axes->size(); ++axis) {
      if ((*axes)[axis]) (*shape)[axis] = symbols.fresh_size();
    }
  }
}

}  // namespace

// Points the builder at a new region. Unless it is kept, the region is emptied, so that it holds on to no outer value.
class Builder::RegionScope {
 public:
  explicit RegionScope(Builder& builder)
      : builder_(builder),
        outer_(builder.graph_),
        before_(builder.before_),
        region_(&outer_->module().add_graph(outer_)) {
    builder.graph_ = region_;
    builder.before_ = nullptr;
  }
  RegionScope(const RegionScope&) = delete;
  RegionScope& operator=(const RegionScope&) = delete;
  ~RegionScope() {
    if (!region_->owner()) region_->clear();
    if (builder_.graph_ == region_) leave();
  }

  Graph& region() const { return *region_; }
  void leave() const {
    builder_.graph_ = outer_;
    builder_.before_ = before_;
  }

 private:
  Builder& builder_;
  Graph* outer_;
  Node* before_;
  Graph* region_;
};

Values Builder::branch(Value* condition, const std::function<Values()>& then_branch,
                       const std::function<Values()>& else_branch) {
  if (const auto known = condition->uniform_value()) return *known != 0 ? then_branch() : else_branch();
  const RegionScope then_scope(*this);
  const Values thens = then_branch();
  then_scope.leave();
  const RegionScope else_scope(*this);
  const Values elses = else_branch();
  else_scope.leave();
  if (thens.size() != elses.size()) refuse_invalid("The branches of an If differ in their number of results.");

  Values results = thens;
  Values then_outputs;
  Values else_outputs;
  std::vector<Type> types;
  for (size_t i = 0; i < thens.size(); ++i) {
    if (thens[i] == elses[i]) continue;
    then_outputs.push_back(thens[i]);
    else_outputs.push_back(elses[i]);
    types.push_back(either(thens[i]->type, elses[i]->type, symbols()));
  }
  if (types.empty()) return results;
  then_scope.region().set_outputs(then_outputs);
  else_scope.region().set_outputs(else_outputs);
  Node& node = emit_typed("If", {condition}, {}, types);
  for (const RegionScope* scope : {&then_scope, &else_scope}) {
    node.add_region(scope->region());
    scope->region().erase_dead_nodes();
  }
  for (size_t i = 0, next = 0; i < thens.size(); ++i) {
    if (thens[i] != elses[i]) results[i] = node.output(next++);
  }
  return results;
}

Values Builder::loop(Value* trip_count, Value* condition, const Values& initial,
                     const std::function<Turn(Value* index, const Values& carried)>& body, LoopMemory* memory) {
  std::vector<Type> assumed;
  for (const Value* value : initial) assumed.push_back(value->type);
  const uint32_t mark = symbols().mark();
  if (memory) recall(*memory, assumed, symbols());
  const size_t log_size = log_->entries().size();
  while (true) {
    const RegionScope scope(*this);
    Graph& region = scope.region();
    Value* index = region.add_input({DType::i64, Dims{}});
    index->known_contents = Dims{symbols().fresh_size()};
    Value* went_on = region.add_input({DType::boolean, Dims{}});
    Values carried;
    for (const Type& type : assumed) carried.push_back(region.add_input(type));
    const Turn turn = body(index, carried);
    scope.leave();
    if (turn.carried.size() != initial.size()) refuse_invalid("A loop's body changes the number of its variables.");

    bool is_stable = true;
    for (size_t i = 0; i < assumed.size(); ++i) is_stable &= !widen(assumed[i], turn.carried[i]->type, mark, symbols());
    if (!is_stable) {
      log_->truncate(log_size);
      continue;
    }

    if (memory) *memory = changes_in(assumed, mark);
    Values outputs{turn.go_on ? turn.go_on : went_on};
    std::vector<Type> types;
    for (size_t i = 0; i < assumed.size(); ++i) {
      outputs.push_back(turn.carried[i]);
      types.push_back(outside_of_body(assumed[i], mark, symbols()));
    }
    const auto count = trip_count && !condition && !turn.go_on ? contents_of(trip_count) : std::nullopt;
    const Dim turns = count ? pb2onnx::max(count->at(0), 0) : symbols().fresh_size();
    for (Value* row : turn.scanned) {
      outputs.push_back(row);
      Type& type = types.emplace_back(outside_of_body(row->type, mark, symbols()));
      if (type.shape) type.shape->insert(type.shape->begin(), turns);
    }
    region.set_outputs(outputs);
    region.erase_dead_nodes();

    Values inputs{trip_count, condition ? condition : scalar(DType::boolean, 1)};
    inputs.insert(inputs.end(), initial.begin(), initial.end());
    Node& node = emit_typed("Loop", inputs, {}, types);
    node.add_region(region);
    return node.outputs();
  }
}

}  // namespace pb2onnx
