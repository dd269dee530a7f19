// What all forms of a list share.
#include "lower/flow/list.h"

#include <algorithm>

#include "ir/see_through.h"
#include "lower/idioms.h"

namespace pb2onnx::lower {
namespace {

// Joins what `row` gives for 0 ... count - 1 along a new first axis.
Value* scan(Builder& build, Value* count, const std::function<Value*(Value*)>& row) {
  return build
      .loop(count, nullptr, {}, [&](Value* turn, const Values&) { return Turn{.carried = {}, .scanned = {row(turn)}}; })
      .at(0);
}

Value* sequence_of(Builder& build, DType dtype, Value* count, const std::function<Value*(Value*)>& element) {
  const auto add = [&](Value* i, const Values& so_far) { return Turn{{append(build, so_far[0], element(i))}}; };
  return build.loop(count, nullptr, {empty_sequence(build, dtype)}, add).at(0);
}

Value* stack_elements(Builder& build, Value* count, const ListTraits& known,
                      const std::function<Value*(Value*)>& element) {
  if (can_be_scanned(known.dtype)) return scan(build, count, element);
  Value* rows = sequence_of(build, known.dtype, count, [&](Value* i) { return build.unsqueeze(element(i), {0}); });
  ListTraits of_rows = known;
  if (known.element_shape != nullptr) of_rows.element_shape = build.vector_of({1, known.element_shape});
  return stored_list(of_rows, {.store = rows})->concatenated(build, of_rows);
}

Value* fit_slots(Builder& build, Value* slots, Value* length) {
  Value* missing = build.max(build.sub(length, build.size_of(slots, 0)), 0);
  return pad_rows(build, slots, build.integer(0), missing, build.integer(-1));
}

}  // namespace

ListTraits ListTraits::with_shape(Builder& build, Value* shape) const {
  if (!shape->has_rank() || shape->rank() != 1) return *this;
  ListTraits result = *this;
  shape = is_complex ? build.vector_of({shape, 2}) : build.to_int64(shape);
  result.element_shape = element_shape == nullptr || element_shape == shape ? shape : build.max(element_shape, shape);
  return result;
}

ListTraits ListTraits::with_shape(Builder& build, const DeclaredShape& shape) const {
  return shape.sizes ? with_shape(build, build.ints(*shape.sizes)) : *this;
}

Value* List::gathered(Builder& build, Value* indices, const ListTraits& known) const {
  if (counts_up_to(build, indices, length(build))) return stacked(build, known);
  return stack_elements(build, build.size_of(indices, 0), known,
                        [&](Value* i) { return get(build, build.gather(indices, i), known); });
}

// ConcatFromSequence would fail on an empty list.
Value* List::stacked(Builder& build, const ListTraits& known) const {
  return stack_elements(build, length(build), known, [&](Value* i) { return get(build, i, known); });
}

Value* List::concatenated(Builder& build, const ListTraits& known) const {
  Value* in_order = sequence_of(build, known.dtype, length(build), [&](Value* i) { return get(build, i, known); });
  return stored_list(known, {.store = in_order})->concatenated(build, known);
}

Value* List::first_sizes(Builder& build, const ListTraits& known) const {
  return scan(build, length(build), [&](Value* i) { return build.size_of(get(build, i, known), 0); });
}

ListPtr List::with_element(Builder& build, Value* index, Value* element, bool grows) const {
  auto [store, slots] = stored(build, element->dtype());
  if (grows) slots = fit_slots(build, slots, build.add(index, 1));
  Value* position = build.emit_typed("SequenceLength", {store}, {}, {{.dtype = DType::i64, .shape = Dims{}}}).output();
  slots = build.emit("ScatterElements", {slots, build.vector_of({index}), build.vector_of({position})});
  return stored_list(traits_, {.store = append(build, store, element), .slots = slots});
}

ListPtr List::resized(Builder& build, Value* length) const {
  const auto [store, slots] = stored(build, traits_.dtype);
  return stored_list(traits_, {.store = store, .slots = build.slice(fit_slots(build, slots, length), 0, length, {0})});
}

Value* blank_element(Builder& build, const ListTraits& traits) {
  if (traits.element_shape == nullptr) refuse_invalid("it reads a list that has no elements and no element shape");
  return build.fill(build.max(traits.element_shape, 0), zero_of(build, traits.dtype));
}

Value* with_element_shape(Builder& build, Value* element, const ListTraits& traits) {
  const auto sizes = traits.element_shape != nullptr ? traits.element_shape->contents() : std::nullopt;
  if (!sizes || (element->has_rank() && element->dims().size() != sizes->size())) return element;
  Dims dims = element->has_rank() ? element->dims() : build.symbols().fresh_sizes(std::ssize(*sizes));
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if ((*sizes)[axis].is_fixed() && (*sizes)[axis].is_at_least(0)) dims[axis] = (*sizes)[axis];
  }
  return build.with_dims(element, dims);
}

Value* pad_rows(Builder& build, Value* rows, Value* front, Value* back, Value* fill) {
  if (known_int(front) == 0 && known_int(back) == 0) return rows;
  if (rows->has_rank() && rows->dtype() != DType::string) {
    const Ints others(static_cast<size_t>(rows->rank() - 1), 0);
    return build.pad(rows, build.vector_of({front, others, back, others}), fill);
  }
  const auto filler = [&](Value* count) { return build.fill(build.vector_of({count, build.shape(rows, 1)}), fill); };
  return build.concat({filler(front), rows, filler(back)}, 0);
}

bool is_same_number(Builder& build, Value* a, Value* b) {
  a = without_index_casts(a);
  b = without_index_casts(b);
  if (a == b) return true;
  const Node* first = a->producer_if("SequenceLength");
  const Node* second = b->producer_if("SequenceLength");
  if (first != nullptr && second != nullptr) return first->input(0) == second->input(0);
  const auto contents = build.contents_of(a);
  return contents && contents == build.contents_of(b);
}

bool counts_up_to(Builder& build, Value* indices, Value* count) {
  if (const auto numbers = known_ints(indices)) {
    return known_int(count) == std::ssize(*numbers) && *numbers == identity_permutation(std::ssize(*numbers));
  }
  const Node* range = without_index_casts(indices)->producer_if("Range");
  return range != nullptr && known_int(range->input(0)) == 0 && known_int(range->input(2)) == 1 &&
         is_same_number(build, range->input(1), count);
}

Value* empty_sequence(Builder& build, DType dtype) {
  if (dtype == DType::unknown || dtype == DType::variant || dtype == DType::resource) {
    refuse("unsupported-op", "The elements of a list are not tensors.");
  }
  return build
      .emit_typed("SequenceEmpty", {}, {{"dtype", static_cast<int>(dtype)}}, {{.dtype = dtype, .is_sequence = true}})
      .output();
}

Value* append(Builder& build, Value* sequence, Value* element) {
  Type type = sequence->type;
  if (sequence->producer_if("SequenceEmpty") != nullptr) {
    type.shape = element->type.shape;
  } else if (type.shape && element->has_rank() && type.shape->size() == element->dims().size()) {
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      if ((*type.shape)[axis] != element->dims()[axis]) (*type.shape)[axis] = build.symbols().fresh_size();
    }
  } else {
    type.shape.reset();
  }
  return build.emit_typed("SequenceInsert", {sequence, element}, {}, {type}).output();
}

Value* element_at(Builder& build, Value* sequence, Value* position) {
  Type type{.dtype = sequence->dtype(), .shape = sequence->type.shape};
  if (type.shape) {
    for (Dim& size : *type.shape) {
      if (!size.is_fixed() && !size.follows_from_inputs()) size = build.symbols().fresh_size();
    }
  }
  return build.emit_typed("SequenceAt", {sequence, position}, {}, {type}).output();
}

}  // namespace pb2onnx::lower
