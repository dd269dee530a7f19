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

// A dense table is saved with its unused buckets, which hold one of two keys that are set aside for them.
Ints used_buckets(const Tensor& keys, const Tensor& empty_key, const Tensor& deleted_key) {
  const auto used_among = [](const auto& all, const auto& empty, const auto& deleted) {
    Ints buckets = identity_permutation(std::ssize(all));
    erase_if(buckets, [&](int64_t bucket) { return all[bucket] == empty.at(0) || all[bucket] == deleted.at(0); });
    return buckets;
  };
  if (keys.dtype() == DType::string) return used_among(keys.strings(), empty_key.strings(), deleted_key.strings());
  return used_among(keys.to_ints(), empty_key.to_ints(), deleted_key.to_ints());
}

Outputs hash_table(OpContext& op) {
  op.ignore({"container", "shared_name", "use_node_name_sharing", "key_dtype", "value_dtype"});
  if (op.input_count() < 2) {
    op.unsupported("nothing in the model fills it", "Convert the SavedModel, which holds the table's initialiser.");
  }
  const Tensor& keys = op.constant_input(0, "the list of keys");
  const Tensor& values = op.constant_input(1, "the list of values");
  Ints shape = op.has_attr("value_shape") ? op.attr<DeclaredShape>("value_shape").sizes.value_or(Ints{}) : Ints{};
  if (op.input_count() > 2 && op.constant_input(2, "the empty key").rank() > 0) op.unsupported("its keys are vectors");
  shape.insert(shape.begin(), keys.size());
  if (element_count(shape) != values.size()) refuse_invalid("the table has more keys than values, or fewer");
  Value* key_list = op.constant(keys.reshaped({keys.size()}));
  Value* value_list = op.constant(values.reshaped(shape));
  if (op.input_count() > 2) {
    const Ints used =
        used_buckets(keys, op.constant_input(2, "the empty key"), op.constant_input(3, "the deleted key"));
    key_list = op.gather(key_list, used);
    value_list = op.gather(value_list, used);
  }
  if (!key_list->constant() || !value_list->constant()) op.unsupported("it is too large");
  return Lowered(std::make_shared<LookupTable>(*key_list->constant(), *value_list->constant()));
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

// The default is one value for all; or, for a mutable table, one for each key that is asked for.
Outputs lookup_table_find(OpContext& op) {
  const LookupTable& table = table_of(op);
  const Term queries = term(op, 1);
  const Term fallback = term(op, 2);
  const int64_t size = table.keys.size();
  const Term values{op, op.constant(table.values)};
  if (size == 0) return fallback.expand(op.vector_of({queries.shape(), values.shape(1)}));
  if (!fits_encoder(queries->dtype())) op.unsupported(cat("its keys are of type ", queries->dtype()));
  const bool is_one_number = values->rank() == 1 && fallback->constant() && fallback->constant()->size() == 1;
  if (is_one_number && fits_encoder(values->dtype()))
    return encode(queries, table.keys, table.values, *fallback->constant());
  const Term places = encode(queries, table.keys, Tensor::from_ints(DType::i64, {size}, identity_permutation(size)),
                             Tensor::from_ints(DType::i64, {}, Ints{-1}));
  const Term is_missing = (places < 0).unsqueeze(values->rank() == 1 ? Ints{} : Ints{-1});
  return is_missing.choose(fallback, values.gather(places));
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
  table.add({"LookupTableFind", "LookupTableFindV2"}, lookup_table_find, "Uses the ai.onnx.ml domain.");
  table.add({"LookupTableSize", "LookupTableSizeV2"}, lookup_table_size);
}

}  // namespace pb2onnx::lower
