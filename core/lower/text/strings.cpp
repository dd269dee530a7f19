// The string ops that standard ONNX has a match for.
#include <string>

#include "lower/sparse/rows.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

Term text(Builder& builder, std::string words) {
  return {builder, builder.constant(Tensor::from_strings({}, {std::move(words)}))};
}

Term followed_by(const Term& first, const Term& second) {
  // Constants are joined here, so that they need no recent opset.
  const Tensor* head = first->constant();
  const Tensor* tail = second->constant();
  if (head && tail && head->rank() == 0 && tail->rank() == 0) {
    return text(first.builder(), head->strings().at(0) + tail->strings().at(0));
  }
  return first.lift(first.builder().emit("StringConcat", {first, second}));
}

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

// Gives a sparse tensor. An empty separator means runs of white space.
Outputs string_split(OpContext& op) {
  const std::string separator = op.constant_input(1, "the separator").strings().at(0);
  const int64_t most_splits = op.attr<int64_t>("maxsplit");
  if (separator.empty() && most_splits > 0) op.unsupported("it splits at white space only so many times");
  Attributes attributes;
  if (!separator.empty()) attributes.set("delimiter", separator);
  if (most_splits > 0) attributes.set("maxsplit", most_splits);
  const Term x = term(op, 0).with_rank(1);
  const Values split = op.emit_multi("StringSplit", {x}, attributes, 2);
  // With a separator, an empty string is one empty word to TensorFlow, and none to ONNX Runtime.
  const Term counts = separator.empty() ? x.lift(split[1]) : x.lift(split[1]).at_least(1);
  Value* words = op.concat({split[0], op.fill(op.vector_of({x.size(0), 1}), text(op, ""))}, 1);
  const Places places = places_of_splits(splits_of_lengths(counts));
  Value* indices = op.stack({places.rows, places.columns}, 1);
  return {indices, op.emit("GatherND", {words, indices}), op.vector_of({x.size(0), extent_of(places.columns)})};
}

Outputs change_case(OpContext& op) {
  const Term x = term(op, 0);
  Attributes attributes{{"case_change_action", op.node().op == "StringLower" ? "LOWER" : "UPPER"},
                        {"is_case_sensitive", 1}};
  // Without an encoding TensorFlow changes only ASCII's letters, as the C locale does.
  if (op.attr<std::string>("encoding").empty()) {
    attributes.set("locale", "C");
    op.warn_inexact("in ONNX Runtime Web, letters beyond ASCII change their case too");
  } else {
    attributes.set("locale", "C.UTF-8");
    op.warn_inexact(
        "it changes one letter at a time, by the runtime's locale C.UTF-8, so that a \u00df stays as it is");
  }
  // StringNormalizer takes a list, and not an empty one.
  const Term list = x.flatten();
  if (list->dim(0).is_at_least(1)) return list.apply("StringNormalizer", attributes).reshape(x.shape());
  const Term longer{op, op.concat({list, text(op, "a").flatten()}, 0)};
  return longer.apply("StringNormalizer", attributes).slice(0, -1).reshape(x.shape());
}

Outputs static_regex_full_match(OpContext& op) {
  return term(op, 0).apply("RegexFullMatch", {{"pattern", op.attr<std::string>("pattern")}});
}

Outputs string_to_number(OpContext& op) { return term(op, 0).to(op.output_dtype()); }

Outputs as_string(OpContext& op) {
  const Term x = term(op, 0);
  if (op.attr<int64_t>("width") > 0 || op.attr<int64_t>("precision") >= 0 || op.flag("scientific")) {
    op.unsupported("ONNX cannot write a number with a chosen width, precision or notation");
  }
  const auto& fill = op.attr<std::string>("fill");
  if (fill == "+" || fill == " ") op.unsupported("ONNX cannot put a sign before a positive number");
  op.ignore({"shortest"});
  if (x->dtype() == DType::boolean) return x.choose(text(op, "true"), text(op, "false"));
  if (is_floating(x->dtype()))
    op.warn_inexact("the runtime chooses the digits: it may write 1.5 for TensorFlow's 1.500000");
  return x.to(DType::string);
}

}  // namespace

void add_strings(Table& table) {
  table.add("AsString", as_string, "No width, precision or notation. A float may get other digits (a warning).");
  table.add("ReduceJoin", reduce_join, "Along one constant axis.");
  table.add("StringSplitV2", string_split, "A constant separator; `maxsplit` only if that is not empty.");
  table.add("StaticRegexFullMatch", static_regex_full_match);
  table.add("StringJoin", string_join);
  table.add({"StringLower", "StringUpper"}, change_case,
            "Beyond ASCII, the result depends on the runtime (a warning).");
  table.add("StringToNumber", string_to_number);
}

}  // namespace pb2onnx::lower
