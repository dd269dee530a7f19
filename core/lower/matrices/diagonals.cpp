// Reading, writing and masking the diagonals of matrices. Diagonal d holds the elements whose column - row is d.
#include <optional>
#include <string>

#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

// Diagonals `lowest` to `highest`, packed from the highest down into rows as long as the longest of them.
struct Band {
  Term lowest;
  Term highest;
  // A single diagonal has no axis that counts diagonals. Nothing where only the run can tell.
  std::optional<bool> is_single = true;
  bool right_aligns_upper = false;
  bool right_aligns_lower = false;

  bool is_surely_single() const { return is_single == true; }
  bool is_main_diagonal() const { return is_surely_single() && lowest->uniform_value() == 0.0; }
};

struct Matrix {
  Term rows;
  Term columns;

  Term diagonal_of_each_element() const { return count_to(columns) - count_to(rows).unsqueeze({1}); }
  Term length_of(const Term& diagonal) const {
    return (rows + diagonal.at_most(0)).at_most(columns - diagonal.at_least(0));
  }
};

Matrix matrix_of(const Term& x) { return {x.size(-2), x.size(-1)}; }

// The first versions of these ops have no input `k`, and the second no `align`.
Band band_of(OpContext& op, size_t input) {
  const Term zero{op, op.integer(0)};
  if (input >= op.input_count()) return {zero, zero};
  const Term k = term(op, input).flatten().to_int64();
  Band band{k.gather(0), k.gather(-1), std::nullopt};
  if (k->dim(0) == Dim(1)) band.is_single = true;
  if (const std::optional<Ints> ends = k->ints(); ends && !ends->empty())
    band.is_single = ends->front() == ends->back();
  if (op.has_attr("align")) {
    const auto& align = op.attr<std::string>("align");
    band.right_aligns_upper = align.starts_with("RIGHT");
    band.right_aligns_lower = align.ends_with("RIGHT");
  }
  return band;
}

// Where in its packed row each diagonal starts.
Term start_of(const Term& diagonal, const Band& band, const Matrix& matrix, const Term& longest) {
  if (band.is_surely_single() || !(band.right_aligns_upper || band.right_aligns_lower)) return diagonal.number(0);
  const Term slack = longest - matrix.length_of(diagonal);
  if (band.right_aligns_upper && band.right_aligns_lower) return slack;
  return (band.right_aligns_upper ? diagonal > 0 : diagonal < 0).choose(slack, 0);
}

Term merge_last_two_axes(const Term& x) {
  return x.reshape(x.builder().vector_of({x.shape(0, -2), x.size(-2) * x.size(-1)}));
}

// The leading axes of packed diagonals.
Term batch_shape(const Term& packed, const Band& band) {
  if (band.is_single) return packed.shape(0, *band.is_single ? -1 : -2);
  return packed.shape().slice(0, band.lowest.equals(band.highest).choose(-1, -2));
}

// Matrices with these diagonals, and `elsewhere` outside the band.
Term unpack(const Term& packed, const Band& band, const Matrix& matrix, Value* elsewhere) {
  const Term diagonal = matrix.diagonal_of_each_element();
  const Term longest = packed.size(-1);
  const Term inside = diagonal >= band.lowest && diagonal <= band.highest;
  const Term along = count_to(matrix.columns) - diagonal.at_least(0);
  if (band.is_surely_single()) return inside.choose(packed.gather(inside.choose(along, 0), -1), elsewhere);
  const Term place = (band.highest - diagonal) * longest + along + start_of(diagonal, band, matrix, longest);
  const Term count = (band.highest - band.lowest + 1) * longest;
  const Term flat = packed.reshape(packed.builder().vector_of({batch_shape(packed, band), count}));
  return inside.choose(flat.gather(inside.choose(place, 0), -1), elsewhere);
}

Term on_main_diagonal(const Term& values, const Operand& elsewhere) {
  const Term index = count_to(values.size(-1));
  return index.equals(index.unsqueeze({1})).choose(values.unsqueeze({-1}), elsewhere);
}

Outputs matrix_diag(OpContext& op) {
  const Term packed = term(op, 0);
  if (op.input_count() == 1) return on_main_diagonal(packed, 0);
  const Band band = band_of(op, 1);
  const Term rows = term(op, 2).to_int64();
  const Term columns = term(op, 3).to_int64();
  if (band.is_main_diagonal() && rows->uniform_value() == -1.0 && columns->uniform_value() == -1.0) {
    return on_main_diagonal(packed, op.input(4));
  }
  // A size of -1 is the least that fits; where both are, the matrix is square.
  const Term least_rows = packed.size(-1) - band.highest.at_most(0);
  const Term least_columns = packed.size(-1) + band.lowest.at_least(0);
  const Term side = least_rows.at_least(least_columns);
  const Term is_square = rows < 0 && columns < 0;
  const Matrix matrix{is_square.choose(side, (rows < 0).choose(least_rows, rows)),
                      is_square.choose(side, (columns < 0).choose(least_columns, columns))};
  return unpack(packed, band, matrix, op.input(4));
}

Outputs matrix_set_diag(OpContext& op) {
  const auto [x, packed] = terms<2>(op);
  return unpack(packed, band_of(op, 2), matrix_of(x), x);
}

Outputs matrix_diag_part(OpContext& op) {
  const Term x = term(op, 0);
  const Band band = band_of(op, 1);
  const Matrix matrix = matrix_of(x);
  const Term longest = (matrix.rows + band.highest.at_most(0)).at_most(matrix.columns - band.lowest.at_least(0));
  const Term diagonal =
      band.is_surely_single() ? band.lowest : x.lift(op.range(band.highest, band.lowest - 1, -1)).unsqueeze({1});
  const Term along = count_to(longest) - start_of(diagonal, band, matrix, longest);
  const Term place = (along - diagonal.at_most(0)) * matrix.columns + along + diagonal.at_least(0);
  const Term flat = merge_last_two_axes(x);
  if (band.is_surely_single()) return flat.gather(place, -1);

  const Term inside = along >= 0 && along < matrix.length_of(diagonal);
  const Term packed = inside.choose(flat.gather(inside.choose(place, 0), -1), op.input(2));
  if (band.is_single) return packed;
  const Term count = packed.shape(-2, -1);
  return packed.reshape(op.vector_of({x.shape(0, -2), count.keep(count > 1), longest}));
}

Outputs diag(OpContext& op) {
  const Term x = term(op, 0);
  return on_main_diagonal(x.flatten(), 0).reshape(op.vector_of({x.shape(), x.shape()}));
}

Outputs diag_part(OpContext& op) {
  const Term x = term(op, 0);
  const Term shape = x.shape().slice(0, x.lift(op.rank_of(x)) / 2);
  const Term side = shape.reduce_all("ReduceProd");
  return x.flatten().gather(count_to(side) * (side + 1)).reshape(shape);
}

Term triangles(Term x, int64_t lower, int64_t upper) {
  Builder& builder = x.builder();
  if (lower >= 0) x = x.lift(builder.emit("Trilu", {x, builder.integer(-lower)}, {{"upper", 1}}));
  if (upper >= 0) x = x.lift(builder.emit("Trilu", {x, builder.integer(upper)}, {{"upper", 0}}));
  return x;
}

// A negative count keeps that whole triangle.
Outputs matrix_band_part(OpContext& op) {
  const Term x = term(op, 0);
  const Term lower = term(op, 1).to_int64();
  const Term upper = term(op, 2).to_int64();
  if (lower->constant() && upper->constant() && !x->constant() && op.target().runs("Trilu", x->dtype())) {
    return triangles(x, op.constant_int(1, "the lower count"), op.constant_int(2, "the upper count"));
  }
  const Matrix matrix = matrix_of(x);
  const Term diagonal = matrix.diagonal_of_each_element();
  const Term inside =
      diagonal >= -(lower < 0).choose(matrix.rows, lower) && diagonal <= (upper < 0).choose(matrix.columns, upper);
  return x->dtype() == DType::boolean ? inside && x : inside.choose(x, 0);
}

}  // namespace

void add_diagonals(Table& table) {
  table.add("Diag", diag);
  table.add("DiagPart", diag_part);
  table.add("MatrixBandPart", matrix_band_part);
  table.add({"MatrixDiag", "MatrixDiagV2", "MatrixDiagV3"}, matrix_diag);
  table.add({"MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3"}, matrix_diag_part);
  table.add({"MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3"}, matrix_set_diag);
  table.allow_each_part({"Diag", "DiagPart", "MatrixBandPart", "MatrixDiag", "MatrixDiagV2", "MatrixDiagV3",
                         "MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3", "MatrixSetDiag", "MatrixSetDiagV2",
                         "MatrixSetDiagV3"});
}

}  // namespace pb2onnx::lower
