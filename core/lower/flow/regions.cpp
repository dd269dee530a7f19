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

Value* truth_of(Builder& build, Value* condition) {
  // Switch and LoopCond take only scalars, and tf.cond and tf.while_loop squeeze what has an unknown rank.
  if (!condition->has_rank() && condition->dtype() == DType::boolean) return build.with_rank(condition, 0);
  const auto is_set = [&](Value* x) {
    if (x->dtype() != DType::string) return build.cast(x, DType::boolean);
    return build.logical_not(build.equal(x, zero_of(build, DType::string)));
  };
  if (condition->has_rank())
    return condition->rank() == 0 ? is_set(condition) : build.greater(build.element_count(condition), 0);
  Value* set_count = build.reduce_all("ReduceSum", build.to_int64(is_set(condition)));
  return build.greater(build.where(build.equal(build.rank_of(condition), 0), set_count, build.element_count(condition)),
                       0);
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
