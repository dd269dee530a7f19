#include "lower/text/pattern.h"

#include <algorithm>
#include <cctype>

namespace pb2onnx::lower {
namespace {

// Each costs the model a loop.
constexpr size_t kMostChoices = 128;

struct NamedSet {
  std::string_view name;
  std::string_view members;  // as in brackets
};

constexpr NamedSet kNamedSets[] = {
    {"\\d", "0-9"},
    {"\\s", "\t\n\f\r "},
    {"\\w", "0-9A-Za-z_"},
    {"[:digit:]", "0-9"},
    {"[:punct:]", "!-/:-@\\[-`{-~"},
    {"[:space:]", "\t-\r "},
};

bool take(std::string_view& rest, std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

// One character of UTF-8, which may be escaped. Empty for an escape that means something else.
std::string take_character(std::string_view& rest) {
  const bool is_escaped = take(rest, "\\");
  if (rest.empty()) return {};
  const auto continues = [](unsigned char byte) { return (byte & 0xC0U) == 0x80; };
  const std::string character(rest.begin(), std::find_if_not(rest.begin() + 1, rest.end(), continues));
  rest.remove_prefix(character.size());
  if (!is_escaped || std::isalnum(static_cast<unsigned char>(character[0])) == 0) return character;
  const size_t control = std::string_view("afnrtv").find(character);
  return control == std::string_view::npos ? "" : std::string(1, "\a\f\n\r\t\v"[control]);
}

bool take_member(std::string_view& rest, Strings& members);

bool take_named_set(std::string_view& rest, Strings& members) {
  for (auto [name, listed] : kNamedSets) {
    if (!take(rest, name)) continue;
    while (!listed.empty()) take_member(listed, members);
    return true;
  }
  return false;
}

// A character, a range of ASCII, or a named set.
bool take_member(std::string_view& rest, Strings& members) {
  if (take_named_set(rest, members)) return true;
  const std::string first = rest.starts_with("[:") ? "" : take_character(rest);
  if (first.empty()) return false;
  members.push_back(first);
  if (rest.starts_with("-]") || !take(rest, "-")) return true;
  const std::string last = take_character(rest);
  if (first.size() != 1 || last.size() != 1) return false;
  for (char member = first[0]; member < last[0];) members.emplace_back(1, ++member);
  return true;
}

std::optional<Strings> take_choices(std::string_view& rest) {
  Strings choices;
  if (rest.starts_with('\\') && take_named_set(rest, choices)) return choices;
  if (take(rest, "[")) {
    if (rest.starts_with('^')) return std::nullopt;
    for (bool is_first = true; is_first || !take(rest, "]"); is_first = false) {
      if (!take_member(rest, choices)) return std::nullopt;
    }
    return choices;
  }
  for (choices.emplace_back();
       !rest.empty() && std::string_view(".+*?()|[{^$").find(rest[0]) == std::string_view::npos;) {
    const std::string character = take_character(rest);
    if (character.empty()) return std::nullopt;
    choices[0] += character;
  }
  return choices[0].empty() ? std::nullopt : std::optional(choices);
}

bool is_one_character(std::string_view literal) {
  return literal.size() == 1 || (!literal.starts_with('\\') && take_character(literal).size() > 1 && literal.empty());
}

}  // namespace

std::optional<PlainPattern> read_plain_pattern(std::string_view pattern) {
  const bool is_group = take(pattern, "(");
  std::optional<Strings> choices = take_choices(pattern);
  if (!choices) return std::nullopt;
  const bool repeats = is_one_character(choices->front()) && take(pattern, "+");
  std::ranges::sort(*choices);
  choices->erase(std::ranges::unique(*choices).begin(), choices->end());
  if (pattern != (is_group ? ")" : "") || choices->size() > kMostChoices) return std::nullopt;
  return PlainPattern{*choices, repeats, is_group};
}

}  // namespace pb2onnx::lower
