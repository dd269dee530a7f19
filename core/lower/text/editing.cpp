// Ops that change parts of strings.
#include <algorithm>

#include "lower/table.h"
#include "lower/text/pattern.h"
#include "lower/text/pieces.h"

namespace pb2onnx::lower {
namespace {

// StringNormalizer takes a list, and not an empty one.
Term normalised(const Term& list, bool is_lower, const char* locale) {
  const Attributes attributes{
      {"case_change_action", is_lower ? "LOWER" : "UPPER"}, {"is_case_sensitive", 1}, {"locale", locale}};
  Builder& builder = list.builder();
  const Term longer = list.lift(builder.concat({list, text(builder, "a").flatten()}, 0));
  return list.lift(builder.with_dims(longer.apply("StringNormalizer", attributes).slice(0, -1), list->dims()));
}

// Some builds of ONNX Runtime change other letters too, whatever the locale. So other text goes letter by letter.
Term change_ascii_case(const Term& list, bool is_lower) {
  Replacements letters;
  for (char small = 'a'; small <= 'z'; ++small) {
    const auto capital = static_cast<char>(small - 'a' + 'A');
    letters.push_back({std::string(1, is_lower ? capital : small), std::string(1, is_lower ? small : capital)});
  }
  return list.lift(list.builder().branch(
      any_of(holds_match(list, R"([^\x00-\x7F])")), [&] { return Values{replace(list, letters)}; },
      [&] { return Values{normalised(list, is_lower, "C")}; })[0]);
}

// A runtime maps one letter to one letter. Unicode does not for these, nor for a sigma that ends a word.
Term change_unicode_case(const Term& list, bool is_lower) {
  constexpr std::string_view kFinalSigma = R"(\pL[\pM'.:\x{2019}]*\x{3A3}(?:$|[^\p{Lu}\p{Ll}]))";
  constexpr std::string_view kLongCapitals =
      R"([\x{149}\x{1F0}\x{390}\x{3B0}\x{587}\x{1E96}-\x{1E9A}\x{1F50}\x{1F52}\x{1F54}\x{1F56}\x{1F80}-\x{1FFC}\x{FB00}-\x{FB17}])";
  const Replacement common = is_lower ? Replacement{"\u0130", "i\u0307"} : Replacement{"\u00df", "SS"};
  const Term changed = normalised(replace(list, {common}), is_lower, "C.UTF-8");
  return failing_where(holds_match(list, is_lower ? kFinalSigma : kLongCapitals), changed);
}

Outputs change_case(OpContext& op) {
  const Term x = term(op, 0);
  const auto change = op.attr<std::string>("encoding").empty() ? change_ascii_case : change_unicode_case;
  return change(x.flatten(), op.node().op == "StringLower").reshape(x.shape());
}

// Keeps the delimiters that have a word on either side.
Term strip_character(const Term& list, const std::string& character) {
  const Pieces pieces = split(list, character);
  Builder& builder = list.builder();
  const Term is_word = (!pieces.words.equals(text(builder, ""))).to_int64();
  const Term words_so_far = list.lift(builder.emit("CumSum", {is_word, builder.integer(1)}));
  return pieces.joined(words_so_far > 0 && words_so_far < is_word.reduce("ReduceSum", {1}, true), character);
}

Outputs string_strip(OpContext& op) {
  const Term x = term(op, 0);
  const auto has_margin = [](const Term& list) { return any_of(holds_match(list, "^[[:space:]]|[[:space:]]$")); };
  const auto turn = [&](Value* /*index*/, const Values& now) {
    Term list{op, now[0]};
    for (const char space : kWhiteSpace) list = strip_character(list, std::string(1, space));
    return Turn{{list}, {}, has_margin(list)};
  };
  return op.reshape(op.loop(nullptr, has_margin(x.flatten()), {x.flatten()}, turn)[0], x.shape());
}

// In `rewrite`, \0 stands for the match and \1 for its first group.
std::string rewritten(const OpContext& op, const PlainPattern& pattern, std::string_view rewrite,
                      const std::string& match) {
  std::string result;
  for (size_t i = 0; i < rewrite.size(); ++i) {
    if (rewrite[i] != '\\' || (++i < rewrite.size() && rewrite[i] == '\\')) {
      result += rewrite[i];
      continue;
    }
    const bool is_match = i < rewrite.size() && (rewrite[i] == '0' || (rewrite[i] == '1' && pattern.is_group));
    if (!is_match || pattern.repeats) op.unsupported("its rewrite refers to a text that varies");
    result += match;
  }
  return result;
}

// Orders them so that none meets what an earlier one has written.
void put_in_order(const OpContext& op, Replacements& replacements) {
  for (auto next = replacements.begin(); next != replacements.end(); ++next) {
    const auto is_final = [&](const Replacement& one) {
      return std::none_of(next, replacements.end(), [&](const Replacement& other) {
        return &other != &one && one.to.find(other.from) != std::string::npos;
      });
    };
    const auto found = std::find_if(next, replacements.end(), is_final);
    if (found == replacements.end()) op.unsupported("its rewrite holds several of the characters that it replaces");
    std::iter_swap(next, found);
  }
}

// All the characters first become one. A run of those has only empty words inside it.
Term replace_runs(const Term& list, const Strings& characters, const std::string& to) {
  Replacements merged;
  for (size_t i = 1; i < characters.size(); ++i) merged.push_back({characters[i], characters[0]});
  const Pieces pieces = split(replace_rare(list, merged), characters[0]);
  const Term starts_run = !pieces.words.equals(text(list.builder(), "")) || count_to(pieces.words.size(1)).equals(0);
  return pieces.joined(starts_run && pieces.are_within(pieces.counts - 1), to);
}

Outputs regex_replace(OpContext& op) {
  const auto given = [&](size_t input, std::string_view name) {
    return op.has_attr(name) ? op.attr<std::string>(name) : op.constant_input(input, cat("the ", name)).strings().at(0);
  };
  const std::optional<PlainPattern> pattern = read_plain_pattern(given(1, "pattern"));
  if (!pattern) op.unsupported("ONNX can replace only a fixed text, or the characters of a short list");
  Replacements replacements;
  for (const std::string& match : pattern->choices)
    replacements.push_back({match, rewritten(op, *pattern, given(2, "rewrite"), match)});
  const Term x = term(op, 0);
  const Term list = x.flatten();
  if (!op.flag("replace_global")) {
    if (pattern->repeats || replacements.size() > 1)
      op.unsupported("it replaces only the first of a set of characters");
    const Pieces pieces = split(list, replacements[0].from, 1);
    return pieces.joined(pieces.are_within(pieces.counts - 1), replacements[0].to).reshape(x.shape());
  }
  if (pattern->repeats && !replacements[0].to.empty())
    return replace_runs(list, pattern->choices, replacements[0].to).reshape(x.shape());
  put_in_order(op, replacements);
  return replace(list, replacements).reshape(x.shape());
}

}  // namespace

void add_editing(Table& table) {
  table.add({"RegexReplace", "StaticRegexReplace"}, regex_replace,
            "The pattern is a constant: a literal, or a set of up to 128 characters with or without `+`.");
  table.add({"StringLower", "StringUpper"}, change_case,
            "With an encoding, the model stops at a final sigma, and at a letter other than \u00df whose capital is "
            "several letters.");
  table.add("StringStrip", string_strip);
}

}  // namespace pb2onnx::lower
