// ONNX can split strings at a fixed text, and join them. All other editing is made of those two.
#pragma once

#include <string>
#include <vector>

#include "lower/term.h"

namespace pb2onnx::lower {

inline constexpr std::string_view kWhiteSpace = " \t\n\v\f\r";

bool is_ascii(std::string_view words);

// A scalar.
Term text(Builder& builder, std::string words);
Term followed_by(const Term& first, const Term& second);
// Whether each string holds a match of the regular expression.
Term holds_match(const Term& strings, std::string_view pattern);
// The strings; but the model stops with an error if any is `bad`.
Term failing_where(const Term& bad, const Term& strings);

// A row for each string of a vector, filled up with empty words.
struct Pieces {
  Term words;
  Term counts;

  // Whether each word is among the first `limits` of its row.
  Term are_within(const Term& limits) const;
  // Joins each row, with `gap` after the words that `has_gap` marks.
  Term joined(const Term& has_gap, const std::string& gap) const;
};

// No more than `most_splits` times, if that is positive.
Pieces split(const Term& strings, const std::string& delimiter, int64_t most_splits = 0);

struct Replacement {
  std::string from;
  std::string to;
};
using Replacements = std::vector<Replacement>;

// These work on a vector, with one replacement after the other. The second first looks whether there is any to make.
Term replace(Term strings, const Replacements& replacements);
Term replace_rare(const Term& strings, const Replacements& replacements);

}  // namespace pb2onnx::lower
