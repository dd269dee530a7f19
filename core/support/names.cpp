#include "support/names.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "support/strings.h"

namespace pb2onnx {
namespace {

constexpr size_t kNamesShown = 12;
constexpr size_t kLongestCompared = 200;

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// Levenshtein's, ignoring case; `bound` where it is at least that.
size_t distance(std::string_view a, std::string_view b, size_t bound) {
  if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) >= bound) return bound;
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (lower(letter) == lower(b[j]) ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
    }
    if (std::ranges::min(row) >= bound) return bound;
  }
  return row.back();
}

// As when "import/" is added, or a scope is forgotten.
bool differs_by_scope(std::string_view longer, std::string_view shorter) {
  return longer.size() > shorter.size() && longer.ends_with(shorter) &&
         longer[longer.size() - shorter.size() - 1] == '/';
}

}  // namespace

std::string some_of(std::span<const std::string> names) {
  if (names.size() <= kNamesShown) return in_words(names);
  return cat(join(names.first(kNamesShown), ", "), " and ", names.size() - kNamesShown, " more");
}

std::string nearest_name(std::string_view given, std::span<const std::string_view> names) {
  if (given.size() > kLongestCompared) return "";
  size_t bound = std::min<size_t>(2 + (given.size() / 4), 6);
  std::string_view nearest;
  for (const std::string_view name : names) {
    const size_t found =
        differs_by_scope(name, given) || differs_by_scope(given, name) ? 1 : distance(given, name, bound);
    if (found < bound) {
      bound = found;
      nearest = name;
    }
  }
  return std::string(nearest);
}

}  // namespace pb2onnx
