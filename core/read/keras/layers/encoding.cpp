// Layers that turn numbers or words into categories.
#include <algorithm>
#include <charconv>
#include <utility>

#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {
namespace {

std::string_view output_mode(const Call& call) {
  if (call["sparse"].flag() || call["ragged"].flag()) Call::unsupported("its output is sparse or ragged");
  const std::string_view mode = call["output_mode"].text("int");
  if (!has_word("int one_hot multi_hot binary count tf_idf tf-idf", mode)) call["output_mode"].refuse_value();
  return mode;
}

// A category from `depth` on is left out.
Signal encode(const Call& call, Signal categories, int64_t depth, DType dtype) {
  const std::string_view mode = output_mode(call);
  if (mode == "int") return categories.to(dtype);
  Signal x = categories.dtype() == DType::i64 ? categories : categories.to(DType::i32);
  const Signal one = x.integer(1).to(dtype);
  if (mode == "one_hot" && x.rank() > 1 && x.size(-1) == 1) x = x.squeeze(-1);
  Ints shape = x.shape();
  if (mode == "one_hot") {
    shape.push_back(depth);
    return x.op("OneHot", {x.integer(depth), one, one.number(0)}, shape);
  }
  if (x.rank() != 1 && x.rank() != 2) Call::unsupported(cat("it counts in a tensor of rank ", x.rank()));
  shape.back() = depth;
  const Signal no_weights = x.canvas().constant(Tensor::from_bytes(dtype, {0}, ""));
  return x.op("DenseBincount", {x.integer(depth).to(x.dtype()), no_weights}, shape,
              {{"binary_output", mode == "multi_hot" || mode == "binary"}});
}

Signals category_encoding(Call& call) {
  if (output_mode(call) == "int" || output_mode(call).starts_with("tf")) call["output_mode"].refuse_value();
  return {encode(call, call.input(), call.keyword("num_tokens max_tokens").positive(), call.dtype())};
}

Signals discretisation(Call& call) {
  call.ignore("num_bins epsilon");
  const Config& list = call["bin_boundaries"].elements();
  if (!list.is_list()) Call::unsupported("it has not been adapted");
  Floats boundaries;
  for (const Config& boundary : list.items) boundaries.push_back(static_cast<float>(boundary.real()));
  const Signal x = call.input();
  const Signal bins = x.op("Bucketize", {}, x.shape(), {{"boundaries", boundaries}});
  const DType usual = output_mode(call) == "int" ? DType::i64 : DType::f32;
  const DType dtype = call.is_keras3() && usual == DType::i64 ? DType::i32 : dtype_of(call["dtype"], usual);
  return {encode(call, bins, std::ssize(boundaries) + 1, dtype)};
}

// The tokens of an IntegerLookup are kept as text too.
struct Vocabulary {
  DType dtype;
  std::optional<std::string> mask;
  std::string unknown;
  int64_t unknown_count = 1;
  Strings tokens{};  // without the two above
  int64_t first_unknown = 0;

  int64_t first_token() const { return first_unknown + unknown_count; }
  int64_t size() const { return first_token() + std::ssize(tokens); }
};

std::string token_of(const Config& token) {
  if (token["class_name"].is("__bytes__")) return token["config"]["value"].text();
  return token.kind == Config::Kind::integer ? cat(token.whole) : token.text();
}

Tensor tensor_of(const Strings& tokens, DType dtype, Ints shape) {
  if (dtype == DType::string) return Tensor::from_strings(std::move(shape), tokens);
  Ints numbers;
  for (const std::string& token : tokens) {
    int64_t number = 0;
    const char* end = token.data() + token.size();
    if (token.empty() || std::from_chars(token.data(), end, number).ptr != end)
      refuse_invalid("its vocabulary is not of integers");
    numbers.push_back(number);
  }
  return Tensor::from_ints(DType::i64, std::move(shape), numbers);
}

void read_tokens(const Call& call, Vocabulary& vocabulary) {
  call.ignore("has_input_vocabulary encoding vocabulary_dtype");
  const Config& list = call["vocabulary"].elements();
  Strings& tokens = vocabulary.tokens;
  if (list.is_list()) {
    for (const Config& token : list.items) tokens.push_back(token_of(token));
  } else if (const auto text = call.network.asset(call.layer.attribute_path() + "vocabulary.txt")) {
    for (size_t start = 0, end = 0; start < text->size(); start = end + 1) {
      end = std::min(text->find('\n', start), text->size());
      tokens.push_back(text->substr(start, end - start));
      if (tokens.back().ends_with('\r')) tokens.back().pop_back();
    }
  } else {
    Call::unsupported("its vocabulary is not in the file");
  }
  // The list may start with the special tokens.
  vocabulary.first_unknown = output_mode(call) == "int" && vocabulary.mask ? 1 : 0;
  bool has_special = std::ssize(tokens) >= vocabulary.first_token();
  for (int64_t i = 0; has_special && i < vocabulary.first_token(); ++i)
    has_special = tokens[i] == (i < vocabulary.first_unknown ? *vocabulary.mask : vocabulary.unknown);
  if (has_special) tokens.erase(tokens.begin(), tokens.begin() + vocabulary.first_token());
  const int64_t stated = call["vocabulary_size"].integer(vocabulary.size());
  if (stated != vocabulary.size())
    refuse_invalid(cat("its vocabulary has ", vocabulary.size(), " tokens, not ", stated));
}

int64_t depth_of(const Call& call, const Vocabulary& vocabulary) {
  const int64_t most = call["max_tokens"].integer(vocabulary.size());
  return call["pad_to_max_tokens"].flag() ? most : vocabulary.size();
}

Signal look_up(const Call& call, Signal x, const Vocabulary& vocabulary, bool is_inverse) {
  Strings tokens = vocabulary.tokens;
  Ints indices = count_from(vocabulary.first_token(), vocabulary.size());
  const int64_t depth = depth_of(call, vocabulary);
  if (vocabulary.mask) {
    tokens.push_back(*vocabulary.mask);
    indices.push_back(vocabulary.first_unknown == 1 ? 0 : depth);
  }
  Canvas& canvas = x.canvas();
  Signal keys = canvas.constant(tensor_of(tokens, vocabulary.dtype, {std::ssize(tokens)}));
  Signal values = canvas.constant(Tensor::from_ints(DType::i64, {std::ssize(indices)}, indices));
  Signal fallback = values.number(vocabulary.unknown_count == 1 ? static_cast<double>(vocabulary.first_unknown) : -1);
  if (is_inverse) {
    std::swap(keys, values);
    fallback = canvas.constant(tensor_of({vocabulary.unknown}, vocabulary.dtype, {}));
  }
  if ((x.dtype() == DType::string) != (keys.dtype() == DType::string))
    refuse_invalid(cat("it cannot look up a ", x.dtype()));
  x = x.to(keys.dtype());
  const Node& table = canvas.sketch.typed_op("HashTableV2", {keys.value(), values.value()}, {}, {DType::resource});
  const Signal found = canvas.lift(table.output(), {}).op("LookupTableFindV2", {x, fallback}, x.shape());
  if (is_inverse || vocabulary.unknown_count < 2) return found;
  if (vocabulary.dtype == DType::string || call["oov_method"].text("floormod") != "floormod")
    Call::unsupported("it hashes unknown tokens, which ONNX cannot");
  const Signal bucket = x.apply("FloorMod", x.integer(vocabulary.unknown_count).to(DType::i64));
  return found.apply("Equal", -1).choose(bucket + static_cast<double>(vocabulary.first_unknown), found);
}

Signal encode_tokens(const Call& call, Signal indices, const Vocabulary& vocabulary) {
  const std::string_view mode = output_mode(call);
  const int64_t depth = depth_of(call, vocabulary);
  const Config& given = call["idf_weights"];
  if (!mode.starts_with("tf"))
    return encode(call, indices, depth, mode == "int" || call.is_keras3() ? DType::i64 : DType::f32);
  if (!call.network.dialect.is_by_attribute) given.refuse_value();
  if (call.layer.kind == "TextVectorization") call.weight({"idf_weights", "lookup_layer", {}, DType::unknown, false});
  return encode(call, indices, depth, DType::f32) * call.weight({"idf_weights", "", {depth}, DType::f32, false});
}

Signals lookup(Call& call) {
  call.ignore("oov_method salt");
  Vocabulary vocabulary{dtype_named(call.entry.op).value(), std::nullopt, token_of(call["oov_token"]),
                        call["num_oov_indices"].integer(1)};
  if (vocabulary.unknown_count < 0) call["num_oov_indices"].refuse_value();
  if (!call["mask_token"].is_none()) vocabulary.mask = token_of(call["mask_token"]);
  read_tokens(call, vocabulary);
  const bool is_inverse = call["invert"].flag();
  call.ignore("idf_weights");
  const Signal found = look_up(call, call.input(), vocabulary, is_inverse);
  return {is_inverse ? found : encode_tokens(call, found, vocabulary)};
}

Signal standardise(const Config& way, Signal x) {
  if (way.is_none()) return x;
  if (!has_word("lower strip_punctuation lower_and_strip_punctuation", way.text())) way.refuse_value();
  if (!way.is("strip_punctuation")) x = x.apply("StringLower");
  if (way.is("lower")) return x;
  return x.op("StaticRegexReplace", {}, x.shape(),
              {{"pattern", R"re([!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\'])re"}, {"rewrite", ""}});
}

Signals text_vectorisation(Call& call) {
  if (!call["ngrams"].is_none()) Call::unsupported("it forms n-grams");
  Vocabulary vocabulary{DType::string, "", "[UNK]"};
  read_tokens(call, vocabulary);
  Signal x = standardise(call["standardize"], call.input());
  Signal indices;
  if (call["split"].is_none()) {
    indices = look_up(call, x, vocabulary, false);
  } else {
    if (!call["split"].is("whitespace")) call["split"].refuse_value();
    if (x.rank() == 2) x = x.squeeze(1);
    x.require_rank(1);
    const Signal separator = x.canvas().constant(Tensor::from_strings({}, {""}));
    const Signals words = x.canvas().ops("StringSplitV2", {x, separator}, {kUnknown});
    const Signal found = look_up(call, words[1], vocabulary, false);
    const Signal blank = found.number(output_mode(call) == "int" ? 0 : static_cast<double>(depth_of(call, vocabulary)));
    indices = words[0].op("SparseToDense", {words[2], found, blank}, {x.size(0), kUnknown});
  }
  if (const Config& length = call["output_sequence_length"]; !length.is_none()) {
    indices.require_rank(2);
    indices = pad(indices, {0, length.positive()}).slice(1, x.integer(0), x.integer(length.positive()));
  }
  return {encode_tokens(call, indices, vocabulary)};
}

constexpr Entry kLayers[] = {
    {"CategoryEncoding", category_encoding, kKeepsTypes, 0, "", "Without `count_weights`."},
    {"Discretization", discretisation, kKeepsTypes},
    {"IntegerLookup", lookup, kKeepsTypes, 0, "int64"},
    {"StringLookup", lookup, kKeepsTypes, 0, "string", "At most one index for unknown words."},
    {"TextVectorization", text_vectorisation, kKeepsTypes, 0, "",
     "Built-in standardisation, split at white space or not at all, and no n-grams."},
};

}  // namespace

Entries encoding_layers() { return kLayers; }

}  // namespace pb2onnx::keras
