#include "lower/flow/regions.h"

#include "lower/flow/list.h"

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
  if (!condition->has_rank()) condition = build.with_rank(condition, 0);
  if (condition->rank() > 0) return build.greater(build.element_count(condition), 0);
  if (condition->dtype() != DType::string) return build.cast(condition, DType::boolean);
  return build.logical_not(build.equal(condition, build.constant(Tensor::from_strings({}, {""}))));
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
