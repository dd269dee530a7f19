// TensorFlow 2's TensorList ops and TensorFlow 1's TensorArray ops. A TensorArray is changed in place, but every op
// also passes on a "flow" number that orders them; here that number is the list.
#include "lower/flow/list.h"
#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

const List& list_input(const OpContext& op, size_t index) {
  const List* list = op.handle<List>(index);
  if (list == nullptr) op.unsupported("its list is not made in this graph");
  return *list;
}

Value* index_input(OpContext& op, size_t index) { return op.to_int64(as_scalar(op, op.input(index))); }
Value* indices_input(OpContext& op, size_t index) { return op.to_int64(op.with_rank(op.input(index), 1)); }

// A tensor on its way into a list, and out of one.
Value* content_input(OpContext& op, size_t index) {
  const Lowered& content = op.present(index);
  return content.imaginary != nullptr ? op.stack({content.value, content.imaginary}, -1) : content.tensor();
}

Lowered content_output(Builder& build, const List& list, Value* content) {
  if (!list.traits().is_complex) return content;
  return Lowered::complex(build.gather(content, 0, -1), build.gather(content, 1, -1));
}

// A list of variants holds the rows of a ragged tensor. Stacked, it stays a list.
bool holds_variants(OpContext& op) { return op.attr<DType>("element_dtype") == DType::variant; }

ListTraits new_traits(OpContext& op, size_t shape_input) {
  if (holds_variants(op)) return {};
  const DType dtype = op.attr<DType>("element_dtype");
  return ListTraits{.dtype = real_type(dtype), .is_complex = is_complex(dtype)}.with_shape(op, op.input(shape_input));
}

// The list's traits, and what the op that reads it adds.
ListTraits known_traits(OpContext& op, const List& list, size_t shape_input) {
  return holds_variants(op) ? list.traits() : list.traits().with_shape(op, op.input(shape_input));
}

ListPtr scattered(Builder& build, const List& list, Value* indices, Value* rows, bool grows) {
  Value* count = build.size_of(rows, 0);
  Value* length = list.length(build);
  if (list.is_blank() && counts_up_to(build, indices, count)) {
    if (is_same_number(build, length, count) || known_int(length) == 0) return list_of_rows(list.traits(), rows);
    return list_of_rows(list.traits(), rows)->resized(build, build.max(length, count));
  }
  if (grows) length = build.reduce_all("ReduceMax", build.vector_of({length, build.add(indices, 1)}));
  if (list.is_blank()) {
    Value* zeros = build.fill(build.vector_of({length, build.shape(rows, 1)}), zero_of(build, rows->dtype()));
    return list_of_rows(list.traits(),
                        build.emit("ScatterND", {zeros, build.to_int64(build.unsqueeze(indices, {1})), rows}));
  }
  const auto write = [&](Value* i, const Values& so_far) {
    const ListPtr before = stored_list(list.traits(), {.store = so_far[0], .slots = so_far[1]});
    const ListPtr after = before->with_element(build, build.gather(indices, i), build.gather(rows, i), false);
    const auto [store, slots] = after->stored(build, rows->dtype());
    return Turn{{store, slots}};
  };
  const auto [store, slots] = list.resized(build, length)->stored(build, rows->dtype());
  const Values results = build.loop(count, nullptr, {store, slots}, write);
  return stored_list(list.traits(), {.store = results[0], .slots = results[1]});
}

ListPtr split_into(Builder& build, const ListTraits& traits, Value* tensor, Value* lengths) {
  if (const auto sizes = known_ints(lengths); sizes && !sizes->empty()) {
    return list_of_elements(traits, build.split(tensor, *sizes, 0));
  }
  Value* bounds = build.emit("CumSum", {build.vector_of({0, lengths}), build.integer(0)});
  return list_of_pieces(build, traits, tensor, bounds);
}

Outputs concat_with_sizes(OpContext& op, const List& list, const ListTraits& known) {
  return {content_output(op, list, list.concatenated(op, known)), op.wants(1) ? list.first_sizes(op, known) : nullptr};
}

Outputs empty_tensor_list(OpContext& op) { return Lowered(blank_list(new_traits(op, 0), op.integer(0))); }

Outputs list_reserve(OpContext& op) { return Lowered(blank_list(new_traits(op, 0), index_input(op, 1))); }

Outputs list_from_tensor(OpContext& op) {
  if (holds_variants(op)) return op.present(0);
  return Lowered(list_of_rows(new_traits(op, 1), content_input(op, 0)));
}

Outputs list_length(OpContext& op) { return list_input(op, 0).length(op); }

Outputs list_element_shape(OpContext& op) {
  const ListTraits& traits = list_input(op, 0).traits();
  if (traits.element_shape == nullptr) return op.integer(-1);
  return traits.is_complex ? op.slice(traits.element_shape, 0, -1, {0}) : traits.element_shape;
}

Outputs list_get_item(OpContext& op) {
  const List& list = list_input(op, 0);
  return content_output(op, list, list.get(op, index_input(op, 1), known_traits(op, list, 2)));
}

Outputs list_set_item(OpContext& op) {
  const bool grows = op.flag("resize_if_index_out_of_bounds");
  return Lowered(list_input(op, 0).with_element(op, index_input(op, 1), content_input(op, 2), grows));
}

Outputs list_push_back(OpContext& op) {
  const List& list = list_input(op, 0);
  return Lowered(list.with_element(op, list.length(op), content_input(op, 1), true));
}

Outputs list_pop_back(OpContext& op) {
  const List& list = list_input(op, 0);
  Value* last = op.sub(list.length(op), 1);
  return {Lowered(list.resized(op, last)), content_output(op, list, list.get(op, last, known_traits(op, list, 1)))};
}

Outputs list_resize(OpContext& op) { return Lowered(list_input(op, 0).resized(op, index_input(op, 1))); }

Outputs list_stack(OpContext& op) {
  op.ignore({"num_elements"});
  if (holds_variants(op)) return op.present(0);
  const List& list = list_input(op, 0);
  return content_output(op, list, list.stacked(op, known_traits(op, list, 1)));
}

Outputs list_gather(OpContext& op) {
  const List& list = list_input(op, 0);
  return content_output(op, list, list.gathered(op, indices_input(op, 1), known_traits(op, list, 2)));
}

// The first size of the shape that these ops are given is ignored.
ListTraits with_trailing_sizes(Builder& build, const ListTraits& traits, Value* sizes) {
  return traits.with_shape(build, build.vector_of({-1, sizes}));
}

Outputs list_concat(OpContext& op) {
  const List& list = list_input(op, 0);
  const auto& sizes = op.attr<DeclaredShape>("element_shape").sizes;
  if (!sizes || sizes->empty()) return concat_with_sizes(op, list, list.traits());
  return concat_with_sizes(op, list,
                           with_trailing_sizes(op, list.traits(), op.ints({sizes->begin() + 1, sizes->end()})));
}

Outputs list_concat_v2(OpContext& op) {
  if (!is_known_empty(op.input(2))) op.unsupported("it is given the sizes of elements that were never written");
  const List& list = list_input(op, 0);
  Value* shape = op.input(1);
  if (!shape->has_rank() || shape->rank() != 1) return concat_with_sizes(op, list, list.traits());
  return concat_with_sizes(op, list, with_trailing_sizes(op, list.traits(), op.slice(shape, 1, kToEnd, {0})));
}

Outputs list_scatter(OpContext& op) {
  Value* length = op.input_count() > 3 ? op.max(index_input(op, 3), 0) : op.integer(0);
  return Lowered(
      scattered(op, *blank_list(new_traits(op, 2), length), indices_input(op, 1), content_input(op, 0), true));
}

Outputs list_scatter_into(OpContext& op) {
  return Lowered(scattered(op, list_input(op, 0), indices_input(op, 2), content_input(op, 1), true));
}

Outputs list_split(OpContext& op) {
  return Lowered(split_into(op, new_traits(op, 1), content_input(op, 0), indices_input(op, 2)));
}

Outputs tensor_array(OpContext& op) {
  op.ignore({"clear_after_read", "tensor_array_name"});
  const ListTraits traits{.dtype = real_type(op.attr<DType>("dtype")),
                          .is_uniform = op.flag("identical_element_shapes"),
                          .is_complex = is_complex(op.attr<DType>("dtype")),
                          .grows = op.flag("dynamic_size")};
  const ListPtr list = blank_list(traits.with_shape(op, op.attr<DeclaredShape>("element_shape")), index_input(op, 0));
  return {Lowered(std::make_shared<Handle>()), Lowered(list)};
}

Outputs array_size(OpContext& op) { return list_input(op, 1).length(op); }

Outputs array_read(OpContext& op) {
  const List& list = list_input(op, 2);
  return content_output(op, list, list.get(op, index_input(op, 1), list.traits()));
}

Outputs array_write(OpContext& op) {
  const List& list = list_input(op, 3);
  return Lowered(list.with_element(op, index_input(op, 1), content_input(op, 2), list.traits().grows));
}

Outputs array_gather(OpContext& op) {
  const List& list = list_input(op, 2);
  return content_output(
      op, list,
      list.gathered(op, indices_input(op, 1), list.traits().with_shape(op, op.attr<DeclaredShape>("element_shape"))));
}

Outputs array_scatter(OpContext& op) {
  const List& list = list_input(op, 3);
  return Lowered(scattered(op, list, indices_input(op, 1), content_input(op, 2), list.traits().grows));
}

Outputs array_concat(OpContext& op) {
  const List& list = list_input(op, 1);
  const auto& sizes = op.attr<DeclaredShape>("element_shape_except0").sizes;
  return concat_with_sizes(op, list, sizes ? with_trailing_sizes(op, list.traits(), op.ints(*sizes)) : list.traits());
}

Outputs array_split(OpContext& op) {
  return Lowered(split_into(op, list_input(op, 3).traits(), content_input(op, 1), indices_input(op, 2)));
}

}  // namespace

void add_lists(Table& table) {
  const auto add = [&](std::initializer_list<std::string_view> ops, Translator translate,
                       std::string_view limits = {}) {
    table.add(ops, translate, limits);
    table.add_complex(ops, translate, limits);
  };
  add({"EmptyTensorList"}, empty_tensor_list);
  add({"TensorListReserve"}, list_reserve);
  add({"TensorListFromTensor"}, list_from_tensor);
  add({"TensorListLength"}, list_length);
  add({"TensorListElementShape"}, list_element_shape);
  add({"TensorListGetItem"}, list_get_item);
  add({"TensorListSetItem"}, list_set_item);
  add({"TensorListPushBack"}, list_push_back);
  add({"TensorListPopBack"}, list_pop_back);
  add({"TensorListResize"}, list_resize);
  add({"TensorListStack"}, list_stack);
  add({"TensorListGather"}, list_gather);
  add({"TensorListConcat"}, list_concat);
  add({"TensorListConcatV2"}, list_concat_v2, "`leading_dims` must be empty.");
  add({"TensorListScatter", "TensorListScatterV2"}, list_scatter);
  add({"TensorListScatterIntoExistingList"}, list_scatter_into);
  add({"TensorListSplit"}, list_split);

  add({"TensorArrayV3"}, tensor_array);
  add({"TensorArraySizeV3"}, array_size);
  add({"TensorArrayReadV3"}, array_read);
  add({"TensorArrayWriteV3"}, array_write);
  add({"TensorArrayGatherV3"}, array_gather);
  add({"TensorArrayScatterV3"}, array_scatter);
  add({"TensorArrayConcatV3"}, array_concat);
  add({"TensorArraySplitV3"}, array_split);
  table.add_imported({"TensorArrayCloseV3"});
}

}  // namespace pb2onnx::lower
