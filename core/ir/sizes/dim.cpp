#include "ir/sizes/dim.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "api/problem.h"
#include "ir/sizes/atoms.h"

namespace pb2onnx {
namespace {

// Past these an expression proves nothing that is worth its cost, and becomes a new variable.
constexpr size_t kMostTerms = 32;
constexpr size_t kMostFactors = 8;
constexpr int64_t kLargestNumber = int64_t{1} << 31;

using Kind = Atom::Kind;

const Summands& summands(Dim dim) { return AtomTable::summands(dim); }
int64_t offset(Dim dim) { return AtomTable::offset(dim); }
bool is_small(int64_t number) { return number > -kLargestNumber && number < kLargestNumber; }

bool is_tame(Dim dim) {
  return is_small(offset(dim)) && summands(dim).size() <= kMostTerms &&
         std::ranges::all_of(summands(dim), [](const Summand& summand) { return is_small(summand.coefficient); });
}

Bounds sign_of(Dim a, Dim b) { return a.is_at_least(0) && b.is_at_least(0) ? Bounds{.lower = 0} : Bounds{}; }

int64_t wrapped(uint64_t number) { return static_cast<int64_t>(number); }

int64_t floor_quotient(int64_t a, int64_t b) {
  if (b == -1) return wrapped(-static_cast<uint64_t>(a));
  return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Dim scaled(Dim dim, int64_t factor) {
  Summands result = summands(dim);
  for (Summand& summand : result) summand.coefficient *= factor;
  return AtomTable::of(dim).sum(std::move(result), offset(dim) * factor);
}

Dims factors(AtomTable& table, const Atom* atom) {
  return atom->kind == Kind::product ? atom->operands : Dims{table.sum({{atom, 1}}, 0)};
}

Dim monomial(AtomTable& table, Dims parts) {
  if (parts.size() < 2) return parts.empty() ? Dim(1) : parts[0];
  const bool is_size = std::ranges::all_of(parts, [](Dim part) { return part.is_at_least(0); });
  const Bounds bounds = is_size ? Bounds{.lower = 0} : Bounds{};
  if (parts.size() > kMostFactors) return table.variable(bounds);
  std::ranges::sort(parts, {}, [](Dim part) { return summands(part)[0].atom->id; });
  return table.function(Kind::product, std::move(parts), bounds);
}

// a / b, where b is one summand that divides each of a's.
std::optional<Dim> exact_quotient(Dim a, Dim b) {
  if (offset(a) != 0 || offset(b) != 0 || summands(b).size() != 1) return std::nullopt;
  AtomTable& table = AtomTable::of(b);
  const Summand divisor = summands(b)[0];
  Dim result;
  for (const Summand& summand : summands(a)) {
    if (summand.coefficient % divisor.coefficient != 0) return std::nullopt;
    Dims left = factors(table, summand.atom);
    for (const Dim factor : factors(table, divisor.atom)) {
      const auto found = std::ranges::find(left, factor);
      if (found == left.end()) return std::nullopt;
      left.erase(found);
    }
    result = result + monomial(table, left) * (summand.coefficient / divisor.coefficient);
  }
  return result;
}

// Takes the whole multiples of `divisor` out, so that quotients that differ by a constant share one atom.
Dim quotient_by_positive(Dim a, int64_t divisor) {
  AtomTable& table = AtomTable::of(a);
  Summands whole = summands(a);
  Summands rest = summands(a);
  int64_t common = divisor;
  for (size_t i = 0; i < whole.size(); ++i) {
    whole[i].coefficient = floor_quotient(whole[i].coefficient, divisor);
    rest[i].coefficient -= whole[i].coefficient * divisor;
    common = std::gcd(common, rest[i].coefficient);
  }
  const int64_t whole_offset = floor_quotient(offset(a), divisor);
  const Dim outside = table.sum(std::move(whole), whole_offset);
  for (Summand& summand : rest) summand.coefficient /= common;
  const Dim inside = table.sum(std::move(rest), (offset(a) - (whole_offset * divisor)) / common);
  divisor /= common;
  if (inside.is_fixed()) return outside;

  if (const Summand only = summands(inside)[0]; summands(inside).size() == 1 && only.coefficient == 1) {
    const Dims& inner = only.atom->operands;
    if (only.atom->kind == Kind::quotient && inner[1].is_fixed() && is_small(inner[1].value() * divisor)) {
      return outside + floor_div(inner[0] + inner[1] * offset(inside), inner[1] * divisor);
    }
  }
  Bounds bounds = bounds_of(inside);
  if (bounds.lower) bounds.lower = floor_quotient(*bounds.lower, divisor);
  if (bounds.upper) bounds.upper = floor_quotient(*bounds.upper, divisor);
  if (bounds.lower && bounds.lower == bounds.upper) return outside + *bounds.lower;
  return outside + table.function(Kind::quotient, {inside, divisor}, bounds);
}

void append_dim(std::string& out, Dim dim, int depth);

void append_atom(std::string& out, const Atom& atom, int depth) {
  constexpr int kDeepest = 3;
  if (atom.kind == Kind::variable || depth > kDeepest) {
    out += atom.name.empty() ? cat("size", atom.id) : atom.name;
    return;
  }
  if (atom.kind == Kind::quotient) out += "div(";
  if (atom.kind == Kind::minimum) out += "min(";
  if (atom.kind == Kind::maximum) out += "max(";
  if (atom.kind == Kind::broadcast) out += "broadcast(";
  for (size_t i = 0; i < atom.operands.size(); ++i) {
    if (i > 0) out += atom.kind == Kind::product ? "*" : ",";
    append_dim(out, atom.operands[i], depth + 1);
  }
  if (atom.kind != Kind::product) out += ")";
}

void append_dim(std::string& out, Dim dim, int depth) {
  bool is_first = true;
  for (const Summand& summand : summands(dim)) {
    if (!std::exchange(is_first, false) && summand.coefficient > 0) out += "+";
    if (summand.coefficient != 1) out += summand.coefficient == -1 ? "-" : cat(summand.coefficient, "*");
    append_atom(out, *summand.atom, depth);
  }
  if (!is_first && offset(dim) > 0) out += "+";
  if (is_first || offset(dim) != 0) append_text(out, offset(dim));
}

}  // namespace

int64_t Dim::value() const {
  if (!is_fixed()) {
    refuse("unknown-size", "A size that ONNX needs in advance is known only at run time.",
           "Give the input's shape, as in --inputs 'x:0[1,224,224,3]'.");
  }
  return offset_;
}

std::optional<int64_t> Dim::lower_bound() const { return bounds_of(*this).lower; }
std::optional<int64_t> Dim::upper_bound() const { return bounds_of(*this).upper; }

bool Dim::is_at_least(int64_t bound) const {
  const auto lower = lower_bound();
  return lower && *lower >= bound;
}

bool Dim::is_at_most(int64_t bound) const {
  const auto upper = upper_bound();
  return upper && *upper <= bound;
}

bool Dim::is_newer_than(uint32_t mark) const {
  return std::ranges::any_of(summands(*this),
                             [&](const Summand& summand) { return summand.atom->newest_variable > mark; });
}

bool Dim::follows_from_inputs() const {
  return std::ranges::all_of(summands(*this), [](const Summand& summand) { return summand.atom->follows_from_inputs; });
}

bool Dim::follows_from_sizes() const {
  return std::ranges::all_of(summands(*this), [](const Summand& summand) { return summand.atom->follows_from_sizes; });
}

Dim operator+(Dim a, Dim b) {
  const int64_t constant = wrapped(static_cast<uint64_t>(offset(a)) + static_cast<uint64_t>(offset(b)));
  if (a.is_fixed() && b.is_fixed()) return constant;
  AtomTable& table = AtomTable::of(a, b);
  if (!is_tame(a) || !is_tame(b)) return table.variable(sign_of(a, b));
  if (a.is_fixed() || b.is_fixed()) return AtomTable::with_offset(a.is_fixed() ? b : a, constant);
  Summands sum = summands(a);
  for (const Summand& summand : summands(b)) {
    const auto place = std::ranges::lower_bound(sum, summand.atom->id, {}, [](const Summand& t) { return t.atom->id; });
    if (place != sum.end() && place->atom == summand.atom) {
      place->coefficient += summand.coefficient;
    } else {
      sum.insert(place, summand);
    }
  }
  return table.sum(std::move(sum), constant);
}

Dim operator-(Dim a) { return a * -1; }
Dim operator-(Dim a, Dim b) { return a == b ? Dim(0) : a + -b; }

Dim operator*(Dim a, Dim b) {
  if (a.is_fixed() && b.is_fixed()) return wrapped(static_cast<uint64_t>(offset(a)) * static_cast<uint64_t>(offset(b)));
  if (a.is_fixed()) std::swap(a, b);
  if (b == 1) return a;
  AtomTable& table = AtomTable::of(a);
  if (!is_tame(a) || !is_tame(b) || summands(a).size() * summands(b).size() > kMostTerms) {
    return table.variable(sign_of(a, b));
  }
  if (b.is_fixed()) return scaled(a, offset(b));
  Dim result = scaled(a, offset(b)) + scaled(AtomTable::with_offset(b, 0), offset(a));
  for (const Summand& left : summands(a)) {
    for (const Summand& right : summands(b)) {
      Dims parts = factors(table, left.atom);
      for (const Dim part : factors(table, right.atom)) parts.push_back(part);
      result = result + monomial(table, std::move(parts)) * (left.coefficient * right.coefficient);
    }
  }
  return result;
}

Dim floor_div(Dim a, Dim b) {
  if (b == 0) refuse_invalid("A size is divided by zero.");
  if (a.is_fixed() && b.is_fixed()) return floor_quotient(offset(a), offset(b));
  if (a == b) return 1;
  AtomTable& table = AtomTable::of(a, b);
  if (!is_tame(a) || !is_tame(b)) return table.variable(sign_of(a, b));
  if (b.is_fixed()) return offset(b) > 0 ? quotient_by_positive(a, offset(b)) : floor_div(-a, -b);
  if (const auto exact = exact_quotient(a, b)) return *exact;
  return table.function(Kind::quotient, {a, b}, sign_of(a, b));
}

Dim floor_mod(Dim a, Dim b) { return a - b * floor_div(a, b); }
Dim ceil_div(Dim a, Dim b) { return b.is_at_least(0) ? floor_div(a + b - 1, b) : -floor_div(-a, b); }

Dim min(Dim a, Dim b) {
  if (a.is_fixed() && b.is_fixed()) return std::min(offset(a), offset(b));
  if ((a - b).is_at_most(0)) return a;
  if ((a - b).is_at_least(0)) return b;
  const Bounds left = bounds_of(a);
  const Bounds right = bounds_of(b);
  const auto upper = left.upper && right.upper ? std::min(left.upper, right.upper) : std::max(left.upper, right.upper);
  return AtomTable::of(a, b).function(Kind::minimum, {a, b}, {std::min(left.lower, right.lower), upper});
}

Dim max(Dim a, Dim b) {
  if (a.is_fixed() && b.is_fixed()) return std::max(offset(a), offset(b));
  if ((a - b).is_at_least(0)) return a;
  if ((a - b).is_at_most(0)) return b;
  const Bounds left = bounds_of(a);
  const Bounds right = bounds_of(b);
  const auto upper = left.upper && right.upper ? std::max(left.upper, right.upper) : std::nullopt;
  return AtomTable::of(a, b).function(Kind::maximum, {a, b}, {std::max(left.lower, right.lower), upper});
}

Dim broadcast(Dim a, Dim b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (a.is_fixed() && b.is_fixed()) refuse_invalid(cat("The sizes ", a, " and ", b, " do not broadcast."));
  if (a.is_fixed() || b.is_fixed()) return a.is_fixed() ? a : b;
  const auto absorbs = [](Dim outer, Dim inner) {
    const Atom& atom = *summands(outer)[0].atom;
    return offset(outer) == 0 && summands(outer).size() == 1 && summands(outer)[0].coefficient == 1 &&
           atom.kind == Kind::broadcast && std::ranges::count(atom.operands, inner) > 0;
  };
  if (absorbs(a, b)) return a;
  if (absorbs(b, a)) return b;
  if (summands(a).back().atom->id > summands(b).back().atom->id) std::swap(a, b);
  return AtomTable::of(a).function(Kind::broadcast, {a, b}, {.lower = 0});
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim dim : dims) result = result * dim;
  return result;
}

std::optional<Ints> fixed_values(std::span<const Dim> dims) {
  if (!std::ranges::all_of(dims, &Dim::is_fixed)) return std::nullopt;
  Ints values(dims.size());
  std::ranges::transform(dims, values.begin(), &Dim::value);
  return values;
}

Dims to_dims(std::span<const int64_t> numbers) { return {numbers.begin(), numbers.end()}; }

void append_text(std::string& out, const Dim& dim) { append_dim(out, dim, 0); }

void append_text(std::string& out, const Dims& dims) {
  Strings parts;
  for (const Dim dim : dims) parts.push_back(cat(dim));
  out += cat("[", join(parts, ","), "]");
}

}  // namespace pb2onnx
