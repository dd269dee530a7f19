// The forms of a list. Only the last needs ONNX's sequences.
#include <algorithm>
#include <utility>

#include "lower/flow/list.h"
#include "lower/idioms.h"

namespace pb2onnx::lower {
namespace {

// A write copies the list of elements, so longer lists take another form.
constexpr int64_t kMostElements = 1024;

bool is_short(std::optional<int64_t> count) { return count && *count >= 0 && *count <= kMostElements; }

ListTraits holding(ListTraits traits, const Value* content) {
  traits.dtype = content->dtype();
  return traits;
}

Value* first_axis_merged(Builder& build, Value* rows) {
  Value* count = build.mul(build.size_of(rows, 0), build.size_of(rows, 1));
  return build.reshape(rows, build.vector_of({count, build.shape(rows, 2)}));
}

// A hole reads as the zeroed last element of the store, so there should always be one.
Value* seeded_store(Builder& build, ListTraits traits, DType dtype) {
  traits.dtype = dtype;
  Value* store = empty_sequence(build, dtype);
  return traits.element_shape != nullptr ? append(build, store, blank_element(build, traits)) : store;
}

class BlankList final : public List {
 public:
  BlankList(ListTraits traits, Value* length) : List(traits), length_(length) {}

  bool is_blank() const override { return true; }
  Value* length(Builder& /*build*/) const override { return length_; }
  Value* get(Builder& build, Value* /*index*/, const ListTraits& known) const override {
    return blank_element(build, known);
  }
  Value* stacked(Builder& build, const ListTraits& known) const override {
    Value* element = blank_element(build, known);
    return build.fill(build.vector_of({length_, build.shape(element)}), zero_of(build, known.dtype));
  }
  Value* concatenated(Builder& build, const ListTraits& known) const override {
    return first_axis_merged(build, stacked(build, known));
  }
  ListPtr with_element(Builder& build, Value* index, Value* element, bool grows) const override {
    const auto count = known_int(length_);
    if (!is_short(count)) return List::with_element(build, index, element, grows);
    return list_of_elements(traits(), Values(static_cast<size_t>(*count)))->with_element(build, index, element, grows);
  }
  ListPtr resized(Builder& /*build*/, Value* length) const override { return blank_list(traits(), length); }
  Stored stored(Builder& build, DType dtype) const override {
    return {.store = seeded_store(build, traits(), dtype),
            .slots = build.fill(build.vector_of({length_}), build.integer(-1))};
  }

 private:
  Value* length_;
};

class RowsList final : public List {
 public:
  RowsList(ListTraits traits, Value* rows) : List(holding(traits, rows)), rows_(rows) {}

  Value* length(Builder& build) const override { return build.size_of(rows_, 0); }
  Value* get(Builder& build, Value* index, const ListTraits& known) const override {
    return with_element_shape(build, build.gather(rows_, index), known);
  }
  Value* gathered(Builder& build, Value* indices, const ListTraits& /*known*/) const override {
    return counts_up_to(build, indices, length(build)) ? rows_ : build.gather(rows_, indices);
  }
  Value* stacked(Builder& /*build*/, const ListTraits& /*known*/) const override { return rows_; }
  Value* concatenated(Builder& build, const ListTraits& /*known*/) const override {
    return first_axis_merged(build, rows_);
  }
  Value* first_sizes(Builder& build, const ListTraits& /*known*/) const override {
    return build.expand(build.size_of(rows_, 1), build.shape(rows_, 0, 1));
  }
  ListPtr with_element(Builder& build, Value* index, Value* element, bool grows) const override {
    if (!fits(element)) return List::with_element(build, index, element, grows);
    Value* rows = grows ? at_least(build, build.add(index, 1)) : rows_;
    return list_of_rows(traits(),
                        build.emit("ScatterND", {rows, build.to_int64(build.reshape(index, Ints{1})), element}));
  }
  ListPtr resized(Builder& build, Value* length) const override {
    return list_of_rows(traits(), build.slice(at_least(build, length), 0, length, {0}));
  }
  Stored stored(Builder& build, DType /*dtype*/) const override {
    const auto add = [&](Value* i, const Values& so_far) {
      return Turn{{append(build, so_far[0], build.gather(rows_, i))}};
    };
    Value* seed = build.fill(build.shape(rows_, 1), zero_of(build, rows_->dtype()));
    Value* store = append(build, empty_sequence(build, rows_->dtype()), seed);
    return {.store = build.loop(length(build), nullptr, {store}, add).at(0),
            .slots = build.range(1, build.add(length(build), 1))};
  }

 private:
  bool fits(const Value* element) const {
    if (traits().is_uniform) return true;
    return element->has_rank() && rows_->has_rank() && rows_->rank() > 0 &&
           element->dims() == Dims(rows_->dims().begin() + 1, rows_->dims().end());
  }
  Value* at_least(Builder& build, Value* count) const {
    Value* missing = build.max(build.sub(count, length(build)), 0);
    return pad_rows(build, rows_, build.integer(0), missing, zero_of(build, rows_->dtype()));
  }

  Value* rows_;
};

class ElementList final : public List {
 public:
  ElementList(ListTraits traits, Values elements) : List(traits), elements_(std::move(elements)) {}

  bool is_blank() const override { return sample() == nullptr; }
  Value* length(Builder& build) const override { return build.integer(std::ssize(elements_)); }
  Value* get(Builder& build, Value* index, const ListTraits& known) const override {
    const auto place = known_int(index);
    if (place && *place >= 0 && *place < std::ssize(elements_)) return or_zeros(build, elements_[*place], known);
    if (elements_.size() == 1) return or_zeros(build, elements_[0], known);
    if (is_uniform()) return build.gather(stacked(build, known), index);
    return stored_list(known, stored(build, known.dtype))->get(build, index, known);
  }
  Value* stacked(Builder& build, const ListTraits& known) const override {
    if (elements_.empty()) return blank_list(known, length(build))->stacked(build, known);
    return build.stack(filled(build, known), 0);
  }
  Value* concatenated(Builder& build, const ListTraits& known) const override {
    if (elements_.empty()) return blank_list(known, length(build))->concatenated(build, known);
    return build.concat(filled(build, known), 0);
  }
  Value* first_sizes(Builder& build, const ListTraits& known) const override {
    std::vector<Operand> sizes;
    for (Value* element : filled(build, known)) sizes.emplace_back(build.size_of(element, 0));
    return sizes.empty() ? build.ints({}) : build.vector_of(sizes);
  }
  ListPtr with_element(Builder& build, Value* index, Value* element, bool grows) const override {
    const auto place = known_int(index);
    if (!is_short(place)) return List::with_element(build, index, element, grows);
    Values elements = elements_;
    elements.resize(std::max(elements.size(), static_cast<size_t>(*place + 1)));
    elements[*place] = element;
    return list_of_elements(holding(traits(), element), std::move(elements));
  }
  ListPtr resized(Builder& build, Value* length) const override {
    const auto count = known_int(length);
    if (!is_short(count)) return List::resized(build, length);
    Values elements = elements_;
    elements.resize(static_cast<size_t>(*count));
    return list_of_elements(traits(), std::move(elements));
  }
  Stored stored(Builder& build, DType dtype) const override {
    Value* store = is_blank() ? seeded_store(build, traits(), dtype) : empty_sequence(build, dtype);
    Ints slots;
    int64_t count = 0;
    for (Value* element : elements_) {
      slots.push_back(element != nullptr ? count++ : -1);
      if (element != nullptr) store = append(build, store, element);
    }
    return {.store = store, .slots = build.ints(slots)};
  }

 private:
  Value* sample() const {
    const auto found = std::ranges::find_if(elements_, [](const Value* element) { return element != nullptr; });
    return found != elements_.end() ? *found : nullptr;
  }
  bool is_uniform() const {
    const Value* first = sample();
    return traits().is_uniform || std::ranges::all_of(elements_, [&](const Value* element) {
             return element == nullptr || (element->has_rank() && element->type == first->type);
           });
  }
  Value* or_zeros(Builder& build, Value* element, const ListTraits& known) const {
    if (element != nullptr) return element;
    return is_blank() ? blank_element(build, known) : build.fill(build.shape(sample()), zero_of(build, known.dtype));
  }
  Values filled(Builder& build, const ListTraits& known) const {
    Values elements;
    for (Value* element : elements_) elements.push_back(or_zeros(build, element, known));
    return elements;
  }

  Values elements_;
};

class StoredList final : public List {
 public:
  StoredList(ListTraits traits, Stored stored) : List(holding(traits, stored.store)), stored_(stored) {}

  Value* length(Builder& build) const override {
    if (stored_.slots != nullptr) return build.size_of(stored_.slots, 0);
    return build.emit_typed("SequenceLength", {stored_.store}, {}, {{.dtype = DType::i64, .shape = Dims{}}}).output();
  }
  Value* get(Builder& build, Value* index, const ListTraits& known) const override {
    Value* slot = stored_.slots != nullptr ? build.gather(stored_.slots, index) : index;
    Value* element = with_element_shape(build, element_at(build, stored_.store, slot), known);
    if (stored_.slots == nullptr) return element;
    return build.where(build.less(slot, 0), zero_of(build, element->dtype()), element);
  }
  Value* concatenated(Builder& build, const ListTraits& known) const override {
    if (stored_.slots != nullptr) return List::concatenated(build, known);
    Value* store = stored_.store;
    Type type{.dtype = store->dtype()};
    // An empty sequence cannot be joined, so add an element without rows.
    if (const auto sizes = empty_element_sizes(known)) {
      store = append(build, store, build.fill(*sizes, zero_of(build, store->dtype())));
      type.shape = to_dims(*sizes);
      type.shape->front() = build.symbols().fresh_size();
    } else if (store->has_rank()) {
      type.shape = build.symbols().fresh_sizes(store->rank());
    }
    return build.emit_typed("ConcatFromSequence", {store}, {{"axis", 0}}, {type}).output();
  }
  Stored stored(Builder& build, DType /*dtype*/) const override {
    return {.store = stored_.store, .slots = stored_.slots != nullptr ? stored_.slots : build.range(0, length(build))};
  }

 private:
  std::optional<Ints> empty_element_sizes(const ListTraits& known) const {
    std::optional<Ints> sizes = known.element_shape != nullptr ? known_ints(known.element_shape) : std::nullopt;
    const auto& dims = stored_.store->type.shape;
    if (!sizes && dims) sizes = Ints(dims->size(), -1);
    if (!sizes || sizes->empty()) return std::nullopt;
    for (size_t axis = 0; dims && axis < std::min(dims->size(), sizes->size()); ++axis) {
      (*sizes)[axis] = (*dims)[axis].fixed().value_or((*sizes)[axis]);
    }
    sizes->front() = 0;
    return std::ranges::min(*sizes) >= 0 ? sizes : std::nullopt;
  }

  Stored stored_;
};

}  // namespace

ListPtr blank_list(ListTraits traits, Value* length) { return std::make_shared<BlankList>(traits, length); }

ListPtr list_of_rows(ListTraits traits, Value* rows) { return std::make_shared<RowsList>(traits, rows); }

ListPtr list_of_elements(ListTraits traits, Values elements) {
  return std::make_shared<ElementList>(traits, std::move(elements));
}

ListPtr stored_list(ListTraits traits, Stored stored) { return std::make_shared<StoredList>(traits, stored); }

ListPtr list_of_pieces(Builder& build, ListTraits traits, Value* tensor, Value* bounds) {
  std::optional<Dims> piece_shape = tensor->type.shape;
  if (piece_shape && !piece_shape->empty()) piece_shape->front() = build.symbols().fresh_size();
  const auto add = [&](Value* i, const Values& so_far) {
    Value* piece = build.slice(tensor, build.gather(bounds, i), build.gather(bounds, build.add(i, 1)), {0});
    return Turn{{append(build, so_far[0], piece)}};
  };
  Value* count = build.sub(build.size_of(bounds, 0), 1);
  Value* store = build.loop(count, nullptr, {empty_sequence(build, tensor->dtype())}, add).at(0);
  store->type.shape = piece_shape;
  return stored_list(traits, {.store = store});
}

}  // namespace pb2onnx::lower
