#include "ir/sizes/atoms.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace pb2onnx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kSlack = 1e-7;        // for the rounding of thirds and the like
constexpr double kLargestBound = 1e9;  // past it a double's rounding could exceed the slack
constexpr int kMostExpansions = 32;

struct Interval {
  double low;
  double high;

  void add(double weight, const Bounds& bounds) {
    const double lower = bounds.lower ? static_cast<double>(*bounds.lower) : -kInfinity;
    const double upper = bounds.upper ? static_cast<double>(*bounds.upper) : kInfinity;
    low += weight * (weight > 0 ? lower : upper);
    high += weight * (weight > 0 ? upper : lower);
  }
};

// Writes floor(x / k) as (x - r) / k with r in [0, k), so that x cancels in x - k * floor(x / k).
Interval expanded_interval(Dim dim) {
  Interval interval{0, 0};
  std::map<uint32_t, std::pair<const Atom*, double>> weights;
  const auto add_sum = [&](Dim sum, double weight) {
    interval.low += weight * static_cast<double>(AtomTable::offset(sum));
    interval.high += weight * static_cast<double>(AtomTable::offset(sum));
    for (const Summand& summand : AtomTable::summands(sum)) {
      auto& entry = weights[summand.atom->id];
      entry = {summand.atom, entry.second + (weight * static_cast<double>(summand.coefficient))};
    }
  };
  add_sum(dim, 1);
  for (int expansions = 0; !weights.empty();) {
    const auto [atom, weight] = weights.extract(std::prev(weights.end())).mapped();
    if (std::abs(weight) < 1e-13) continue;
    if (atom->kind != Atom::Kind::quotient || !atom->operands[1].is_fixed() || ++expansions > kMostExpansions) {
      interval.add(weight, atom->bounds);
      continue;
    }
    const int64_t divisor = atom->operands[1].value();
    add_sum(atom->operands[0], weight / static_cast<double>(divisor));
    interval.add(-weight / static_cast<double>(divisor), {0, divisor - 1});
  }
  return interval;
}

}  // namespace

Bounds bounds_of(Dim dim) {
  if (dim.is_fixed()) return {dim.value(), dim.value()};
  const auto offset = static_cast<double>(AtomTable::offset(dim));
  Interval interval{offset, offset};
  bool has_quotient = false;
  for (const Summand& summand : AtomTable::summands(dim)) {
    interval.add(static_cast<double>(summand.coefficient), summand.atom->bounds);
    has_quotient |= summand.atom->kind == Atom::Kind::quotient;
  }
  if (has_quotient) {
    const Interval expanded = expanded_interval(dim);
    interval = {std::max(interval.low, expanded.low), std::min(interval.high, expanded.high)};
  }
  Bounds bounds;
  if (interval.low > -kLargestBound)
    bounds.lower = std::llround(std::ceil(std::min(interval.low, kLargestBound) - kSlack));
  if (interval.high < kLargestBound)
    bounds.upper = std::llround(std::floor(std::max(interval.high, -kLargestBound) + kSlack));
  return bounds;
}

const Summands& AtomTable::summands(Dim dim) {
  static const Summands none;
  return dim.sum_ ? dim.sum_->summands : none;
}

Dim AtomTable::with_offset(Dim dim, int64_t offset) {
  dim.offset_ = offset;
  return dim;
}

AtomTable& AtomTable::of(Dim a, Dim b) { return *(a.sum_ ? a.sum_ : b.sum_)->table; }

Dim AtomTable::sum(Summands summands, int64_t offset) {
  erase_if(summands, [](const Summand& summand) { return summand.coefficient == 0; });
  Dim dim(offset);
  if (summands.empty()) return dim;
  Ints key;
  for (const Summand& summand : summands) key.insert(key.end(), {summand.atom->id, summand.coefficient});
  const LinearSum*& known = sums_by_terms_[key];
  if (!known)
    known = &sums_.emplace_back(LinearSum{this, std::move(summands), static_cast<uint32_t>(sums_.size() + 1)});
  dim.sum_ = known;
  return dim;
}

Dim AtomTable::add(Atom atom) {
  atom.id = atom_count() + 1;
  if (atom.kind == Atom::Kind::variable) atom.newest_variable = atom.id;
  return sum({{&atoms_.emplace_back(std::move(atom)), 1}}, 0);
}

Dim AtomTable::variable(Bounds bounds) {
  return add({.bounds = bounds, .follows_from_sizes = bounds.lower.has_value()});
}

Dim AtomTable::input_size(const std::string& name) {
  const auto [entry, is_new] = input_sizes_.try_emplace(name);
  if (is_new)
    entry->second =
        add({.bounds = {.lower = 0}, .name = name, .follows_from_inputs = true, .follows_from_sizes = true});
  return entry->second;
}

Dim AtomTable::function(Atom::Kind kind, Dims operands, Bounds bounds) {
  Ints key{static_cast<int64_t>(kind)};
  Atom atom{.kind = kind, .bounds = bounds, .follows_from_inputs = true, .follows_from_sizes = true};
  for (const Dim operand : operands) {
    key.insert(key.end(), {operand.sum_ ? operand.sum_->id : 0, operand.offset_});
    for (const Summand& summand : summands(operand)) {
      atom.newest_variable = std::max(atom.newest_variable, summand.atom->newest_variable);
      atom.follows_from_inputs &= summand.atom->follows_from_inputs;
      atom.follows_from_sizes &= summand.atom->follows_from_sizes;
    }
  }
  atom.operands = std::move(operands);
  const auto [entry, is_new] = functions_.try_emplace(key);
  if (is_new) entry->second = add(std::move(atom));
  return entry->second;
}

Symbols::Symbols() : table_(std::make_unique<AtomTable>()) {}
Symbols::~Symbols() = default;
Dim Symbols::input_size(const std::string& name) { return table_->input_size(name); }
Dim Symbols::fresh_size() { return table_->variable({.lower = 0}); }
Dim Symbols::fresh_integer() { return table_->variable({}); }
uint32_t Symbols::mark() const { return table_->atom_count(); }

Dims Symbols::fresh_sizes(int64_t count) {
  Dims dims;
  for (int64_t i = 0; i < count; ++i) dims.push_back(fresh_size());
  return dims;
}

}  // namespace pb2onnx
