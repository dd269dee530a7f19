// A ragged tensor is its flat values and, for each ragged axis from the outermost, how they fall into rows.
#include <string>
#include <vector>

#include "lower/flow/list.h"
#include "lower/idioms.h"
#include "lower/sparse/rows.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

Term index_vector(OpContext& op, size_t input) { return term(op, input).with_rank(1).to_int64(); }

struct Nesting {
  Term row_count;
  std::vector<Places> levels;

  // A row for each flat value.
  Term coordinates() const {
    Term rows = levels.back().rows;
    Values columns{levels.back().columns};
    for (auto level = levels.rbegin() + 1; level != levels.rend(); ++level) {
      columns.insert(columns.begin(), level->columns.gather(rows));
      rows = level->rows.gather(rows);
    }
    columns.insert(columns.begin(), rows);
    return rows.lift(rows.builder().stack(columns, 1));
  }

  // The least shape that holds all rows.
  Term bounds() const {
    std::vector<Operand> sizes{row_count};
    for (const Places& level : levels) sizes.push_back(extent_of(level.columns));
    return row_count.lift(row_count.builder().vector_of(sizes));
  }
};

Outputs ragged_to_sparse(OpContext& op) {
  if (op.input_count() < 2) refuse_invalid("a ragged tensor needs row splits");
  const size_t last = op.input_count() - 1;
  Nesting nesting{index_vector(op, 0).size(0) - 1, {}};
  for (size_t i = 0; i < last; ++i) nesting.levels.push_back(places_of_splits(index_vector(op, i)));
  const Term values = term(op, last);
  const Term flat = values.flatten();
  if (values->has_rank() && values->rank() == 1) return {nesting.coordinates(), flat, nesting.bounds()};
  const Term within = coordinates_of(count_to(flat.size(0)), values.shape());
  return {op.concat({nesting.coordinates().gather(within.gather(0, 1)), within.slice(1, kToEnd, 1)}, 1), flat,
          op.vector_of({nesting.bounds(), values.shape(1)})};
}

Nesting nesting_of_partitions(OpContext& op, size_t first_input) {
  const auto& kinds = op.attr<Strings>("row_partition_types");
  const bool is_counted = kinds.at(0) == "FIRST_DIM_SIZE";
  Nesting nesting{is_counted ? term(op, first_input).to_int64() : index_vector(op, first_input).size(0) - 1, {}};
  for (size_t i = is_counted ? 1 : 0; i < kinds.size(); ++i) {
    const Term partition = index_vector(op, first_input + i);
    if (kinds[i] != "ROW_SPLITS" && kinds[i] != "VALUE_ROWIDS") op.unsupported(cat("its rows are given as ", kinds[i]));
    nesting.levels.push_back(kinds[i] == "ROW_SPLITS" ? places_of_splits(partition) : places_of_rows(partition));
  }
  if (nesting.levels.empty()) refuse_invalid("a ragged tensor needs a partition into rows");
  return nesting;
}

// A size of -1 in the wanted shape, or a lone -1, means as large as the rows need. What does not fit is dropped.
Outputs ragged_to_tensor(OpContext& op) {
  const Nesting nesting = nesting_of_partitions(op, 3);
  const Term wanted = term(op, 0).to_int64().flatten().slice(0, std::ssize(nesting.levels) + 1);
  Term sizes = nesting.bounds();
  Term coordinates = nesting.coordinates();
  Term values = term(op, 1);
  if (wanted->uniform_value() != -1.0) {
    sizes = (wanted < 0).choose(sizes, wanted);
    const Term fits = (coordinates >= sizes).to(DType::i32).reduce("ReduceSum", {1}).equals(0);
    coordinates = coordinates.keep(fits);
    values = values.keep(fits);
  }
  return op.emit("ScatterND", {term(op, 2).expand(op.vector_of({sizes, values.shape(1)})), coordinates, values});
}

Outputs ragged_gather(OpContext& op) {
  const size_t values_input = op.input_count() - 2;
  const size_t index_rank = op.output_count() - values_input;
  const Term indices = term(op, values_input + 1).with_rank(static_cast<int64_t>(index_rank)).to_int64();
  Values results;
  // All axes of the indices but the last become ragged ones, with rows of one length.
  for (int64_t axis = 1; axis < indices->rank(); ++axis) {
    results.push_back(count_to(indices.lift(product_of(op, indices.shape(0, axis))) + 1) * indices.size(axis));
  }
  Term chosen = indices.flatten();
  for (size_t level = 0; level < values_input; ++level) {
    const Term splits = index_vector(op, level);
    const Term starts = splits.gather(chosen);
    const Term new_splits = splits_of_lengths(splits.gather(chosen + 1) - starts);
    const Places places = places_of_splits(new_splits);
    chosen = starts.gather(places.rows) + places.columns;
    // A scalar index takes a row out, and with it the outermost splits.
    if (level > 0 || index_rank > 0) results.push_back(new_splits);
  }
  results.push_back(term(op, values_input).gather(chosen));
  return results;
}

Term range_lengths(const Term& distances, const Term& steps) {
  if (is_floating(steps->dtype())) return (distances / steps).apply("Ceil").to_int64().at_least(0);
  return ((distances + steps - steps.apply("Sign")) / steps).at_least(0);
}

Outputs ragged_range(OpContext& op) {
  const auto operand = [&](size_t input) {
    const Term x = term(op, input).flatten();
    return is_integer(x->dtype()) ? x.to_int64() : x;
  };
  const Term lengths = range_lengths(operand(1) - operand(0), operand(2));
  const Term splits = splits_of_lengths(lengths);
  const Places places = places_of_splits(splits);
  const auto of_each_element = [&](const Term& x) {
    return x->dim(0) == Dim(1) ? x : x.expand(lengths.shape()).gather(places.rows);
  };
  return {splits, of_each_element(operand(0)) + places.columns.to(operand(0)->dtype()) * of_each_element(operand(2))};
}

constexpr std::string_view kNested = "its rows are themselves ragged";

// This is how tf.map_fn goes through rows. A row's variant is the row itself, and a vector of them is a list.
Outputs ragged_to_variant(OpContext& op) {
  const bool is_batched = op.flag("batched_input");
  if (op.input_count() > (is_batched ? 2 : 1)) op.unsupported(std::string(kNested));
  const Term values = term(op, op.input_count() - 1);
  if (!is_batched) return values;
  const ListTraits traits{.dtype = values->dtype()};
  if (op.input_count() == 1) return Lowered(list_of_rows(traits, values));
  return Lowered(list_of_pieces(op, traits, values, index_vector(op, 0)));
}

Outputs ragged_from_variant(OpContext& op) {
  const List* list = op.handle<List>(0);
  const size_t ragged_rank = op.output_count() - 1;
  if (op.attr<int64_t>("input_ragged_rank") > 0 || ragged_rank != (list != nullptr ? 1 : 0)) {
    op.unsupported(std::string(kNested));
  }
  if (list == nullptr) return op.input(0);
  ListTraits traits = list->traits();
  traits.dtype = op.output_dtype(1);
  return {splits_of_lengths({op, list->first_sizes(op, traits)}), list->concatenated(op, traits)};
}

}  // namespace

void add_ragged(Table& table) {
  constexpr std::string_view kOneLevel = "One ragged axis, as `tf.map_fn` goes through it.";
  table.add("RaggedGather", ragged_gather);
  table.add("RaggedRange", ragged_range);
  table.add("RaggedTensorFromVariant", ragged_from_variant, kOneLevel);
  table.add("RaggedTensorToSparse", ragged_to_sparse);
  table.add("RaggedTensorToTensor", ragged_to_tensor);
  table.add("RaggedTensorToVariant", ragged_to_variant, kOneLevel);
}

}  // namespace pb2onnx::lower
