// Reductions over segments of rows, and counting into bins.
#include <string_view>

#include "lower/idioms.h"
#include "lower/scatter.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

Value* rows_filled(Builder& build, Value* count, Value* like, Value* filling) {
  return build.fill(build.vector_of({count, build.shape(like, 1)}), filling);
}

// Sorted ids: the last tells how many segments there are. A segment that no id names is `filling`.
Value* reduce_sorted(OpContext& op, Value* data, std::string_view reduction, double filling = 0) {
  Value* ids = op.to_int64(op.with_rank(op.input(1), 1));
  Value* count = op.add(op.gather(op.vector_of({-1, ids}), -1), 1);
  Value* start = rows_filled(op, count, data, op.scalar(data->dtype(), filling));
  // Any member of a segment is a neutral start for its extreme.
  if (reduction == "max" || reduction == "min") start = op.emit("ScatterND", {start, op.unsqueeze(ids, {1}), data});
  return scatter_rows(op, start, ids, data, reduction);
}

Outputs segment_sum(OpContext& op) { return reduce_sorted(op, op.input(0), "add"); }
Outputs segment_prod(OpContext& op) { return reduce_sorted(op, op.input(0), "mul", 1); }
Outputs segment_max(OpContext& op) { return reduce_sorted(op, op.input(0), "max"); }
Outputs segment_min(OpContext& op) { return reduce_sorted(op, op.input(0), "min"); }

Outputs segment_mean(OpContext& op) {
  Value* data = op.input(0);
  Value* sums = reduce_sorted(op, data, "add");
  Value* counts = reduce_sorted(op, op.fill(op.shape(op.input(1)), op.integer(1)), "add");
  return op.div(sums, align_to_front(op, op.cast(op.max(counts, 1), data->dtype()), sums));
}

// Rows with a negative id go to a spare segment, which is then dropped.
Value* reduce_unsorted(OpContext& op, std::string_view reduction, Value* neutral) {
  Value* rows = rows_for_keys(op, op.input(0), op.input(1));
  Value* ids = op.max(as_index_vector(op, op.input(1)), -1);
  Value* count = op.to_int64(as_scalar(op, op.input(2)));
  Value* start = rows_filled(op, op.add(count, 1), rows, neutral);
  return op.slice(scatter_rows(op, start, ids, rows, reduction), 0, -1, {0});
}

Outputs unsorted_sum(OpContext& op) { return reduce_unsorted(op, "add", op.scalar(op.input(0)->dtype(), 0)); }
Outputs unsorted_prod(OpContext& op) { return reduce_unsorted(op, "mul", op.scalar(op.output_dtype(), 1)); }
Outputs unsorted_max(OpContext& op) { return reduce_unsorted(op, "max", least_of(op, op.output_dtype(), true)); }
Outputs unsorted_min(OpContext& op) { return reduce_unsorted(op, "min", greatest_of(op, op.output_dtype(), true)); }

// An empty tensor of weights stands for ones.
Value* weights_or_ones(Builder& build, Value* weights, Value* count) {
  Value* ones = build.fill(build.vector_of({count}), build.scalar(weights->dtype(), 1));
  if (is_known_empty(weights)) return ones;
  if (weights->fixed_shape()) return build.flatten(weights);
  return build.slice(build.concat({build.flatten(weights), ones}, 0), 0, count, {0});
}

// Counts each row of `ids` on its own. Ids past the last bin go to a spare one, which is then dropped.
Value* count_into_bins(OpContext& op, Value* ids, bool is_binary) {
  Value* size = op.to_int64(as_scalar(op, op.input(1)));
  Value* width = op.add(size, 1);
  Value* row_shape = op.shape(ids, 0, -1);
  Value* total = op.mul(product_of(op, row_shape), width);
  Value* offsets = op.reshape(op.range(0, total, width), op.vector_of({row_shape, 1}));
  Value* bins = op.flatten(op.add(op.to_int64(smaller(op, ids, op.cast(size, ids->dtype()))), offsets));
  Value* weights = is_binary ? op.fill(op.shape(bins), op.scalar(op.output_dtype(), 1))
                             : weights_or_ones(op, op.input(2), op.size_of(bins, 0));
  Value* zeros = op.fill(op.vector_of({total}), op.scalar(op.output_dtype(), 0));
  Value* counts =
      is_binary ? op.emit("ScatterElements", {zeros, bins, weights}) : scatter_rows(op, zeros, bins, weights, "add");
  Value* rows = op.reshape(counts, op.vector_of({row_shape, width}));
  return op.slice(rows, 0, -1, {settle_axis(rows, -1)});
}

Outputs bincount(OpContext& op) { return count_into_bins(op, op.flatten(op.input(0)), false); }
Outputs dense_bincount(OpContext& op) { return count_into_bins(op, op.input(0), op.flag("binary_output")); }

// Values outside the range count in the outer bins.
Outputs histogram_fixed_width(OpContext& op) {
  Value* range = op.cast(op.input(1), DType::f64);
  Value* count = as_scalar(op, op.input(2));
  Value* low = op.gather(range, 0);
  Value* step = op.div(op.sub(op.gather(range, 1), low), op.cast(count, DType::f64));
  Value* places = op.div(op.max(op.sub(op.cast(op.flatten(op.input(0)), DType::f64), low), 0), step);
  Value* bins = op.to_int64(op.min(places, op.cast(op.sub(count, 1), DType::f64)));
  return scatter_rows(op, op.fill(op.vector_of({count}), op.integer(0)), bins, op.fill(op.shape(bins), op.integer(1)),
                      "add");
}

}  // namespace

void add_segments(Table& table) {
  table.add("SegmentSum", segment_sum);
  table.add("SegmentProd", segment_prod);
  table.add("SegmentMax", segment_max);
  table.add("SegmentMin", segment_min);
  table.add("SegmentMean", segment_mean);
  table.add("UnsortedSegmentSum", unsorted_sum);
  table.add("UnsortedSegmentProd", unsorted_prod);
  table.add("UnsortedSegmentMax", unsorted_max);
  table.add("UnsortedSegmentMin", unsorted_min);
  table.add("Bincount", bincount);
  table.add("DenseBincount", dense_bincount);
  table.add("HistogramFixedWidth", histogram_fixed_width);
}

}  // namespace pb2onnx::lower
