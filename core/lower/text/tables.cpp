// Lookup tables. core/read has given each table its keys and values; a look-up is ai.onnx.ml's LabelEncoder.
#include <algorithm>
#include <memory>
#include <string>

#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

struct LookupTable final : Handle {
  LookupTable(Tensor all_keys, Tensor all_values) : keys(std::move(all_keys)), values(std::move(all_values)) {}

  Tensor keys;
  Tensor values;
};

Outputs hash_table(OpContext& op) {
  op.ignore({"container", "shared_name", "use_node_name_sharing", "key_dtype", "value_dtype"});
  if (op.input_count() != 2) {
    op.unsupported("nothing in the model fills it", "Convert the SavedModel, which holds the table's initialiser.");
  }
  const Tensor& keys = op.constant_input(0, "the list of keys");
  const Tensor& values = op.constant_input(1, "the list of values");
  if (keys.size() != values.size()) refuse_invalid("the table has more keys than values, or fewer");
  return Lowered(std::make_shared<LookupTable>(keys, values));
}

const LookupTable& table_of(OpContext& op) {
  const auto* table = op.handle<LookupTable>(0);
  if (table == nullptr) op.unsupported("its table is not a constant one");
  return *table;
}

// LabelEncoder knows strings, int64 and float32.
bool fits_encoder(DType dtype) { return dtype == DType::string || dtype == DType::f32 || is_integer(dtype); }

// `role` is "keys" or "values".
void set_list(Attributes& attributes, std::string_view role, const Tensor& list) {
  if (list.dtype() == DType::string) {
    attributes.set(cat(role, "_strings"), list.strings());
  } else if (is_integer(list.dtype())) {
    attributes.set(cat(role, "_int64s"), list.to_ints());
  } else {
    const std::vector<double> numbers = list.to_doubles();
    attributes.set(cat(role, "_floats"), Floats(numbers.begin(), numbers.end()));
  }
}

Term encode(const Term& queries, const Tensor& keys, const Tensor& values, const Tensor& fallback) {
  Attributes attributes;
  set_list(attributes, "keys", keys);
  set_list(attributes, "values", values);
  if (values.dtype() == DType::string) {
    attributes.set("default_string", fallback.strings().at(0));
  } else if (is_integer(values.dtype())) {
    attributes.set("default_int64", fallback.to_ints().at(0));
  } else {
    attributes.set("default_float", fallback.to_doubles().at(0));
  }
  return (is_integer(queries->dtype()) ? queries.to_int64() : queries).apply("LabelEncoder", std::move(attributes));
}

Outputs lookup_table_find(OpContext& op) {
  const LookupTable& table = table_of(op);
  const Term queries = term(op, 1);
  const Term fallback = term(op, 2).flatten().slice(0, 1);
  const int64_t size = table.keys.size();
  if (size == 0) return op.fill(queries.shape(), fallback.as_scalar());
  if (!fits_encoder(queries->dtype())) op.unsupported(cat("its keys are of type ", queries->dtype()));
  if (fallback->constant() && fits_encoder(table.values.dtype())) {
    return encode(queries, table.keys, table.values, *fallback->constant());
  }
  // The fallback becomes one more value, after the last.
  const Term places = encode(queries, table.keys, Tensor::from_ints(DType::i64, {size}, identity_permutation(size)),
                             Tensor::from_ints(DType::i64, {}, Ints{size}));
  return op.gather(op.concat({op.constant(table.values.reshaped({size})), fallback}, 0), places);
}

// A key may be listed twice, with the same value.
template <typename Keys>
int64_t distinct_count(Keys keys) {
  std::ranges::sort(keys);
  return std::ranges::unique(keys).begin() - keys.begin();
}

Outputs lookup_table_size(OpContext& op) {
  const Tensor& keys = table_of(op).keys;
  return op.integer(keys.dtype() == DType::string ? distinct_count(keys.strings()) : distinct_count(keys.to_ints()));
}

}  // namespace

void add_tables(Table& table) {
  table.add("HashTableV2", hash_table, "Filled once, from constants or a file.");
  table.add("LookupTableFindV2", lookup_table_find, "Uses the ai.onnx.ml domain.");
  table.add("LookupTableSizeV2", lookup_table_size);
}

}  // namespace pb2onnx::lower
