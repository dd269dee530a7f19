// Ops that rank, search and tell apart.
#include <cstdint>
#include <set>
#include <vector>

#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

Value* count_along_last(Builder& build, Value* truths) {
  return build.reduce("ReduceSum", build.cast(truths, DType::i32), Ints{settle_axis(truths, -1)});
}

// Sorted is one of the orders that an unsorted result may have.
Outputs top_k(OpContext& op) {
  op.ignore({"sorted"});
  Value* k = op.input_count() > 1 ? as_index_vector(op, op.input(1)) : op.ints({op.attr<int64_t>("k")});
  if (op.input(0)->dtype() != DType::u64) return op.emit_multi("TopK", {op.input(0), k}, {}, 2);
  const Values found = op.emit_multi("TopK", {as_ordered_int64(op, op.input(0)), k}, {}, 2);
  return {as_ordered_int64(op, found[0]), found[1]};
}

Outputs nth_element(OpContext& op) {
  Value* k = op.add(as_index_vector(op, op.input(1)), 1);
  Value* leaders = op.emit_multi("TopK", {op.input(0), k}, {{"largest", op.flag("reverse")}}, 2)[0];
  return op.gather(leaders, -1, settle_axis(leaders, -1));
}

// Ties are all in. False for a target out of range, and for a row with a score that is not finite.
Outputs in_top_k(OpContext& op) {
  Value* scores = op.with_rank(op.input(0), 2);
  Value* targets = op.to_int64(op.with_rank(op.input(1), 1));
  Value* k = op.input_count() > 2 ? op.to_int64(op.input(2)) : op.integer(op.attr<int64_t>("k"));
  Value* classes = op.size_of(scores, 1);
  Value* clamped = op.max(op.min(targets, op.sub(classes, 1)), 0);
  Value* own = op.emit("GatherElements", {scores, op.unsqueeze(clamped, {1})}, {{"axis", 1}});
  Value* is_high = op.less(op.to_int64(count_along_last(op, op.greater(scores, own))), k);
  Value* finite = count_along_last(op, op.less(op.emit("Abs", {scores}), greatest_of(op, scores->dtype())));
  return op.logical_and(is_high, op.logical_and(op.equal(clamped, targets), op.equal(op.to_int64(finite), classes)));
}

// A value on a boundary goes to the upper bucket, and NaN to the last.
Outputs bucketize(OpContext& op) {
  const Floats& given = op.attr<Floats>("boundaries");
  Value* x = op.input(0);
  if (given.empty()) return op.fill(op.shape(x), op.integer(0, DType::i32));
  const DType compared = x->dtype() == DType::f64 ? DType::f64 : DType::f32;
  const std::vector<double> numbers(given.begin(), given.end());
  Value* boundaries = op.constant(Tensor::from_doubles(compared, {std::ssize(numbers)}, numbers));
  return op.sub(numbers.size(), count_along_last(op, op.less(op.unsqueeze(op.cast(x, compared), {-1}), boundaries)));
}

// LowerBound or UpperBound: how many of each sorted row come before each value.
Outputs search_sorted(OpContext& op) {
  Value* sorted = op.with_rank(op.input(0), 2);
  Value* values = op.with_rank(op.input(1), 2);
  const auto comes_before = [&](Value* item, Value* value) {
    return op.node().op == "LowerBound" ? op.less(item, value) : op.logical_not(op.less(value, item));
  };
  constexpr int64_t kShortRow = 64;
  if (sorted->dim(1).is_at_most(kShortRow)) {
    return count_along_last(op, comes_before(op.unsqueeze(sorted, {1}), op.unsqueeze(values, {2})));
  }
  // A binary search for all values at once. Each answer lies at most `reach` past what is `found`.
  Value* length = op.size_of(sorted, 1);
  const auto halve = [&](Value* /*index*/, const Values& carried) {
    Value* found = carried[0];
    Value* reach = op.div(carried[1], 2);
    Value* tried = op.min(op.add(found, op.sub(carried[1], reach)), length);
    Value* items = op.emit("GatherElements", {sorted, op.sub(tried, 1)}, {{"axis", 1}});
    return Turn{.carried = {op.where(comes_before(items, values), tried, found), reach}, .go_on = op.greater(reach, 0)};
  };
  return op.loop(nullptr, op.greater(length, 0), {op.fill(op.shape(values), op.integer(0)), length}, halve)[0];
}

// The values in order of first appearance, where each first is, each element's number, and the counts.
Values find_unique(Builder& build, Value* x, Attributes attributes = {}) {
  const bool is_whole = is_integer(x->dtype()) || x->dtype() == DType::boolean;
  return build.emit_multi("Unique", {is_whole ? build.to_int64(x) : x}, attributes.set("sorted", 0), 4);
}

Outputs unique(OpContext& op) {
  const Ints axis = op.input_count() > 1 ? op.constant_ints(1, "the axis") : Ints{};
  Value* x = axis.empty() ? op.with_rank(op.input(0), 1) : op.input(0);
  const Values found = axis.empty() ? find_unique(op, x) : find_unique(op, x, {{"axis", settle_axis(x, axis[0])}});
  if (op.output_count() == 2) return {found[0], found[2]};
  return {found[0], found[2], found[3]};
}

// With y put before x, an element of x is missing from y where it first appears past y's end.
Outputs list_diff(OpContext& op) {
  Value* x = op.with_rank(op.input(0), 1);
  Value* y = op.with_rank(op.input(1), 1);
  // TensorFlow 1's tensordot finds its free axes this way.
  if (const auto items = known_ints(x), removed = known_ints(y); items && removed) {
    const std::set<int64_t> gone(removed->begin(), removed->end());
    Ints places = identity_permutation(std::ssize(*items));
    erase_if(places, [&](int64_t place) { return gone.contains((*items)[place]); });
    return {op.gather(x, places), op.ints(places)};
  }
  const Values found = find_unique(op, op.concat({y, x}, 0));
  Value* first_places = op.gather(found[1], op.slice(found[2], op.size_of(y, 0), kToEnd, {0}));
  Value* kept = op.flatten(op.emit("NonZero", {op.greater_equal(first_places, op.size_of(y, 0))}));
  return {op.gather(x, kept), kept};
}

}  // namespace

void add_ordering(Table& table) {
  table.add({"TopK", "TopKV2"}, top_k);
  table.add("NthElement", nth_element);
  table.add({"InTopK", "InTopKV2"}, in_top_k);
  table.add("Bucketize", bucketize);
  table.add({"LowerBound", "UpperBound"}, search_sorted);
  table.add({"Unique", "UniqueWithCounts"}, unique);
  table.add({"UniqueV2", "UniqueWithCountsV2"}, unique, "The axis must be a constant.");
  table.add("ListDiff", list_diff);
}

}  // namespace pb2onnx::lower
