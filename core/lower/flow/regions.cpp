#include "lower/flow/regions.h"

#include "lower/flow/list.h"
#include "lower/idioms.h"

namespace pb2onnx::lower {
namespace {

const Value* forwarded_by(const Value* value) {
  const Node* node = value->producer();
  if (node == nullptr) return nullptr;
  const size_t index = value->output_index();
  if (node->op == "Identity" || node->op == "IdentityN") return node->input(index);
  const bool is_loop = (node->op == "While" || node->op == "StatelessWhile") && node->regions().size() == 2;
  if (is_loop && argument_behind(node->regions()[1]->outputs().at(index)) == index) return node->input(index);
  return nullptr;
}

}  // namespace

const Value* source_of(const Value* value) {
  while (const Value* earlier = forwarded_by(value)) value = earlier;
  return value;
}

std::optional<size_t> argument_behind(const Value* value) {
  const Value* source = source_of(value);
  if (source->producer() != nullptr || source->constant() != nullptr) return std::nullopt;
  return source->output_index();
}

Value* truth_of(OpContext& op, Value* condition) {
  // Switch and LoopCond, from which a node without functions was rebuilt, take only scalars. tf.cond and tf.while_loop
  // squeeze what has an unknown rank.
  const bool is_scalar = !(op.has_attr("then_branch") || op.has_attr("cond")) || condition->producer_if("Squeeze");
  if (!condition->has_rank() && condition->dtype() == DType::boolean && is_scalar) return op.with_rank(condition, 0);
  const auto is_set = [&](Value* x) {
    if (x->dtype() != DType::string) return op.cast(x, DType::boolean);
    return op.logical_not(op.equal(x, zero_of(op, DType::string)));
  };
  if (condition->has_rank())
    return condition->rank() == 0 ? is_set(condition) : op.greater(op.element_count(condition), 0);
  Value* set_count = op.reduce_all("ReduceSum", op.to_int64(is_set(condition)));
  return op.greater(op.where(op.equal(op.rank_of(condition), 0), set_count, op.element_count(condition)), 0);
}

void pack(OpContext& op, const Lowered& item, Values& parts) {
  if (const auto* list = dynamic_cast<const List*>(item.handle.get())) {
    const auto [store, slots] = list->stored(op, list->traits().dtype);
    parts.insert(parts.end(), {store, slots});
  } else if (item.handle != nullptr) {
    op.unsupported("one of its results is a resource or a variant that is chosen at run time");
  } else if (item.imaginary != nullptr) {
    parts.insert(parts.end(), {item.value, item.imaginary});
  } else {
    parts.push_back(item.tensor());
  }
}

Lowered Unpacker::next_like(const Builder& build, const Lowered& like) {
  Value* first = next();
  if (const auto* list = dynamic_cast<const List*>(like.handle.get())) {
    ListTraits traits = list->traits();
    const Graph* home = traits.element_shape != nullptr ? traits.element_shape->graph() : nullptr;
    if (home != nullptr && !home->encloses(&build.graph())) traits.element_shape = nullptr;
    return stored_list(traits, {.store = first, .slots = next()});
  }
  return like.imaginary != nullptr ? Lowered::complex(first, next()) : Lowered(first);
}

}  // namespace pb2onnx::lower
