#include "lower/scatter.h"

#include <string>

#include "lower/idioms.h"

namespace pb2onnx::lower {
namespace {

Value* combine(Builder& build, std::string_view reduction, Value* a, Value* b) {
  if (reduction == "add") return build.add(a, b);
  if (reduction == "mul") return build.mul(a, b);
  return reduction == "max" ? larger(build, a, b) : smaller(build, a, b);
}

// For opsets whose scatters only overwrite. Sorts the updates by row, and totals each run by doubling, so that its last
// member holds all of it.
Value* scatter_by_sorting(Builder& build, Value* data, Value* rows, Value* updates, std::string_view reduction) {
  Value* count = build.size_of(rows, 0);
  const Values sorting = build.emit_multi("TopK", {rows, build.shape(rows)}, {}, 2);
  Value* sorted = build.with_dims(sorting[0], rows->dims());
  Value* places = build.range(0, count);
  const auto round = [&](Value* /*index*/, const Values& carried) {
    Value* totals = carried[0];
    Value* distance = carried[1];
    Value* earlier = build.max(build.sub(places, distance), 0);
    Value* joins =
        build.logical_and(build.greater_equal(places, distance), build.equal(build.gather(sorted, earlier), sorted));
    Value* combined = combine(build, reduction, totals, build.gather(totals, earlier));
    Value* next = build.mul(distance, 2);
    return Turn{.carried = {build.where(align_to_front(build, joins, totals), combined, totals), next},
                .go_on = build.less(next, count)};
  };
  Value* totals =
      build.loop(nullptr, build.greater(count, 1), {build.gather(updates, sorting[1]), build.integer(1)}, round)[0];
  Value* following = build.slice(build.vector_of({sorted, -2}), 1, kToEnd, {0});
  Value* ends = build.flatten(build.emit("NonZero", {build.greater(sorted, following)}));
  Value* targets = build.gather(sorted, ends);
  Value* merged = combine(build, reduction, build.gather(data, targets), build.gather(totals, ends));
  return build.emit("ScatterND", {data, build.unsqueeze(targets, {1}), merged});
}

}  // namespace

Value* scatter_rows(Builder& build, Value* data, Value* rows, Value* updates, std::string_view reduction) {
  rows = build.to_int64(build.with_rank(rows, 1));
  const int needed_opset = reduction == "add" || reduction == "mul" ? 16 : 18;
  if (build.target().opset < needed_opset) return scatter_by_sorting(build, data, rows, updates, reduction);
  // Not ScatterND, whose threads in ONNX Runtime race where rows repeat.
  Value* places = build.expand(align_to_front(build, rows, updates), build.shape(updates));
  return build.emit("ScatterElements", {data, places, updates}, {{"reduction", std::string(reduction)}});
}

Value* rows_for_keys(Builder& build, Value* data, Value* keys) {
  if (keys->has_rank() && keys->rank() == 1) return data;
  Value* row_shape = build.slice(build.shape(data), build.rank_of(keys), kToEnd, {0});
  return build.reshape(data, build.vector_of({build.element_count(keys), row_shape}));
}

}  // namespace pb2onnx::lower
