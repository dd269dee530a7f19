#include "lower/text/pieces.h"

#include <algorithm>

namespace pb2onnx::lower {
namespace {

std::string as_pattern(std::string_view literal) {
  constexpr std::string_view kSpecial = "\\.+*?()|[]{}^$";
  std::string pattern;
  for (const char letter : literal) {
    if (kSpecial.find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

}  // namespace

bool is_ascii(std::string_view words) {
  return std::ranges::all_of(words, [](unsigned char letter) { return letter < 0x80; });
}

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

Term holds_match(const Term& strings, std::string_view pattern) {
  return strings.apply("RegexFullMatch", {{"pattern", cat("(?s).*(?:", pattern, ").*")}});
}

Term failing_where(const Term& bad, const Term& strings) {
  return followed_by(strings, text(bad.builder(), "").flatten().gather(bad.to_int64()));
}

Term Pieces::are_within(const Term& limits) const { return count_to(words.size(1)) < limits.unsqueeze({1}); }

Term Pieces::joined(const Term& has_gap, const std::string& gap) const {
  Builder& builder = words.builder();
  const Term nothing = text(builder, "");
  const Term all = gap.empty() ? words : followed_by(words, has_gap.choose(text(builder, gap), nothing));
  const auto append = [&](Value* index, const Values& now) {
    return Turn{{builder.with_dims(followed_by(all.lift(now[0]), all.gather(index, 1)), now[0]->dims())}};
  };
  return all.lift(builder.loop(words.size(1), nullptr, {builder.fill(counts.shape(), nothing)}, append)[0]);
}

Pieces split(const Term& strings, const std::string& delimiter, int64_t most_splits) {
  Builder& builder = strings.builder();
  Attributes attributes{{"delimiter", delimiter}};
  if (most_splits > 0) attributes.set("maxsplit", most_splits);
  const Values results = builder.emit_multi("StringSplit", {strings}, attributes, 2);
  return {strings.lift(builder.with_dims(results[0], {strings->dim(0), builder.symbols().fresh_size()})),
          strings.lift(builder.with_dims(results[1], strings->dims()))};
}

Term replace(Term strings, const Replacements& replacements) {
  for (const auto& [from, to] : replacements) {
    const Pieces pieces = split(strings, from);
    strings = pieces.joined(pieces.are_within(pieces.counts - 1), to);
  }
  return strings;
}

Term replace_rare(const Term& strings, const Replacements& replacements) {
  if (replacements.size() < 2) return replace(strings, replacements);
  std::string pattern;
  for (const Replacement& each : replacements) pattern += cat(pattern.empty() ? "" : "|", as_pattern(each.from));
  return strings.lift(strings.builder().branch(
      any_of(holds_match(strings, pattern)), [&] { return Values{replace(strings, replacements)}; },
      [&] { return Values{strings}; })[0]);
}

}  // namespace pb2onnx::lower
