#include "lower/sparse/rows.h"

#include "lower/idioms.h"

namespace pb2onnx::lower {
namespace {

Term after(int64_t first, const Term& rest) { return rest.lift(rest.builder().vector_of({first, rest})); }

// For each element, how many rows that are not empty come before its own.
Term count_earlier_rows(const Term& starts_a_row) { return starts_a_row.to_int64().running_sum() - 1; }

}  // namespace

Term lengths_of_splits(const Term& splits) { return splits.slice(1, kToEnd) - splits.slice(0, -1); }
Term splits_of_lengths(const Term& lengths) { return after(0, lengths).running_sum(); }

Places places_of_splits(const Term& splits) {
  const Term lengths = lengths_of_splits(splits);
  const Term total = splits.gather(-1);
  const Term filled_rows = count_to(lengths.size(0)).keep(lengths > 0);
  const Term rows = filled_rows.gather(count_earlier_rows(marks_at(splits.gather(filled_rows), total)));
  return {rows, count_to(total) - splits.gather(rows)};
}

Places places_of_rows(const Term& rows) {
  const Term elements = count_to(rows.size(0));
  const Term starts_a_row = rows > after(-1, rows).slice(0, -1);
  return {rows, elements - elements.keep(starts_a_row).gather(count_earlier_rows(starts_a_row))};
}

Term extent_of(const Term& indices) { return after(-1, indices).reduce_all("ReduceMax") + 1; }

// Not with Max, which ONNX Runtime gets wrong from 2^31, a size that a sparse tensor may have.
Term nonzero(const Term& sizes) { return sizes.equals(0).choose(1, sizes); }

Term offsets_of(const Term& coordinates, const Term& shape) {
  return (coordinates * strides_of(shape.builder(), shape)).reduce("ReduceSum", {1});
}

Term coordinates_of(const Term& offsets, const Term& shape) {
  // An empty tensor has no offsets, but a runtime may reject a divisor of 0 even so.
  const Term sizes = nonzero(shape);
  return offsets.unsqueeze({1}) / strides_of(shape.builder(), sizes) % sizes;
}

Term marks_at(const Term& indices, const Term& count) {
  Builder& builder = indices.builder();
  const auto flags = [&](const Term& shape, bool flag) {
    return shape.lift(builder.fill(shape, builder.scalar(DType::boolean, flag ? 1 : 0)));
  };
  return flags(count.reshape({1}), false).scatter(indices, flags(indices.shape(), true));
}

}  // namespace pb2onnx::lower
