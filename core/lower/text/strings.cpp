// The string ops that standard ONNX has a match for.
#include <string>

#include "lower/sparse/rows.h"
#include "lower/table.h"
#include "lower/text/pieces.h"

namespace pb2onnx::lower {
namespace {

Outputs string_join(OpContext& op) {
  const auto& separator = op.attr<std::string>("separator");
  Term joined = term(op, 0);
  for (size_t i = 1; i < op.input_count(); ++i) {
    if (!separator.empty()) joined = followed_by(joined, text(op, separator));
    joined = followed_by(joined, term(op, i));
  }
  return joined;
}

Outputs reduce_join(OpContext& op) {
  const Ints axes = op.constant_ints(1, "the axis");
  if (axes.size() != 1) op.unsupported("it does not join along exactly one axis");
  const Term x = term(op, 0);
  const int64_t axis = normalise_axis(axes[0], x->rank());
  const Term separator = text(op, op.attr<std::string>("separator"));
  const Term nothing = text(op, "");
  Value* empty = op.fill(op.vector_of({x.shape(0, axis), x.shape(axis + 1)}), nothing);
  const Values joined = op.loop(x.size(axis), nullptr, {empty}, [&](Value* index, const Values& now) {
    const Term gap = (Term(op, index) > 0).choose(separator, nothing);
    return Turn{{followed_by(followed_by({op, now[0]}, gap), x.gather(index, axis))}};
  });
  return op.flag("keep_dims") ? op.unsqueeze(joined[0], {axis}) : joined[0];
}

// A sparse tensor of the pieces that are `kept`.
Outputs sparse_words(const Pieces& pieces, const Term& kept) {
  Builder& builder = kept.builder();
  const Term found = kept.apply("NonZero").with_rank(2);
  const Places places = places_of_rows(found.gather(0));
  return {builder.stack({places.rows, places.columns}, 1),
          builder.emit("GatherND", {pieces.words, found.transpose({1, 0})}),
          builder.vector_of({kept.size(0), extent_of(places.columns)})};
}

// Any of the characters parts two words.
Outputs split_at_any(const Term& x, std::string_view separators, bool skips_empty) {
  const std::string first(separators.substr(0, 1));
  Replacements others;
  for (const char other : separators.substr(1)) {
    if (other != first[0]) others.push_back({std::string(1, other), first});
  }
  const Pieces pieces = split(replace_rare(x, others), first);
  return sparse_words(pieces,
                      skips_empty ? !pieces.words.equals(text(x.builder(), "")) : pieces.are_within(pieces.counts));
}

Outputs first_string_split(OpContext& op) {
  const std::string separators = op.constant_input(1, "the delimiter").strings().at(0);
  if (separators.empty() || !is_ascii(separators))
    op.unsupported("it splits a string into bytes, which ONNX cannot reach");
  return split_at_any(term(op, 0).with_rank(1), separators, op.flag("skip_empty"));
}

// An empty separator means runs of white space.
Outputs string_split(OpContext& op) {
  const std::string separator = op.constant_input(1, "the separator").strings().at(0);
  const int64_t most_splits = op.attr<int64_t>("maxsplit");
  const Term x = term(op, 0).with_rank(1);
  if (separator.empty() && most_splits > 0) op.unsupported("it splits at white space only so many times");
  if (separator.empty()) return split_at_any(x, kWhiteSpace, true);
  // An empty string is one empty word to TensorFlow, and none to ONNX Runtime.
  Pieces pieces = split(x, separator, most_splits);
  pieces.words = x.lift(op.concat({pieces.words, op.fill(op.vector_of({x.size(0), 1}), text(op, ""))}, 1));
  return sparse_words(pieces, pieces.are_within(pieces.counts.at_least(1)));
}

// With one bucket there is nothing to hash.
Outputs hash_bucket(OpContext& op) {
  op.ignore({"key"});
  if (op.attr<int64_t>("num_buckets") == 1) return op.fill(op.shape(op.input(0)), op.integer(0));
  refuse("unsupported-op", cat("The op ", op.node().op, " is not supported: ONNX cannot hash a string."),
         "Cut the graph around it with --inputs or --outputs, or keep it as a custom op with --custom-ops.");
}

Outputs static_regex_full_match(OpContext& op) {
  return term(op, 0).apply("RegexFullMatch", {{"pattern", op.attr<std::string>("pattern")}});
}

Outputs string_to_number(OpContext& op) { return term(op, 0).to(op.output_dtype()); }

}  // namespace

void add_strings(Table& table) {
  table.add("ReduceJoin", reduce_join, "Along one constant axis.");
  table.add("StringSplitV2", string_split, "A constant separator; `maxsplit` only if that is not empty.");
  table.add("StaticRegexFullMatch", static_regex_full_match);
  table.add("StringJoin", string_join);
  table.add("StringSplit", first_string_split, "A constant delimiter of ASCII characters.");
  table.add({"StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong"}, hash_bucket,
            "Only into one bucket.");
  table.add("StringToNumber", string_to_number);
}

}  // namespace pb2onnx::lower
