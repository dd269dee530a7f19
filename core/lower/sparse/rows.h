// Index arithmetic for elements that are grouped in rows of unequal length. All tensors are int64.
#pragma once

#include "lower/term.h"

namespace pb2onnx::lower {

// For each element, its row and its place in that row.
struct Places {
  Term rows;
  Term columns;
};

// Splits are where each row starts, and then where the last one ends.
Term lengths_of_splits(const Term& splits);
Term splits_of_lengths(const Term& lengths);
Places places_of_splits(const Term& splits);
// Each element's row, in ascending order.
Places places_of_rows(const Term& rows);

// One more than the largest; 0 for no indices.
Term extent_of(const Term& indices);
// With 1 in place of 0, to divide by.
Term nonzero(const Term& sizes);
// Between offsets into a tensor of this shape, and rows of coordinates.
Term offsets_of(const Term& coordinates, const Term& shape);
Term coordinates_of(const Term& offsets, const Term& shape);
// A vector of flags, true at these indices.
Term marks_at(const Term& indices, const Term& count);

}  // namespace pb2onnx::lower
