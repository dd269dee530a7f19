#include "ir/sizes/dim.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <random>
#include <vector>

namespace pb2onnx::testing {
namespace {

// A symbolic integer, and what plain arithmetic gives for it at each of some settings of the variables.
struct Sampled {
  Dim dim;
  Ints values;
};

int64_t rounded_down(int64_t a, int64_t b) {
  return static_cast<int64_t>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
}

Sampled combine(uint32_t kind, const Sampled& a, const Sampled& b) {
  const auto with = [&](Dim dim, auto plain) {
    Sampled result{dim, Ints(a.values.size())};
    std::ranges::transform(a.values, b.values, result.values.begin(), plain);
    return result;
  };
  const bool can_divide = std::ranges::count(b.values, 0) == 0;
  if (kind == 0) return with(a.dim - b.dim, std::minus());
  if (kind == 1) return with(a.dim * b.dim, std::multiplies());
  if (kind == 2) return with(min(a.dim, b.dim), [](int64_t x, int64_t y) { return std::min(x, y); });
  if (kind == 3) return with(max(a.dim, b.dim), [](int64_t x, int64_t y) { return std::max(x, y); });
  if (kind == 4 && can_divide) return with(floor_div(a.dim, b.dim), rounded_down);
  if (kind == 5 && can_divide) {
    return with(floor_mod(a.dim, b.dim), [](int64_t x, int64_t y) { return x - y * rounded_down(x, y); });
  }
  if (kind == 6 && can_divide) {
    return with(ceil_div(a.dim, b.dim), [](int64_t x, int64_t y) { return -rounded_down(-x, y); });
  }
  return with(a.dim + b.dim, std::plus());
}

std::vector<Sampled> leaves(Symbols& symbols, std::mt19937& random) {
  constexpr size_t kSettings = 24;
  const auto draws = [&](int64_t least) {
    Ints values(kSettings);
    for (int64_t& value : values) value = least + static_cast<int64_t>(random() % 13);
    return values;
  };
  std::vector<Sampled> all{
      {symbols.input_size("H"), draws(0)}, {symbols.fresh_size(), draws(0)}, {symbols.fresh_integer(), draws(-6)}};
  for (const int64_t number : {-2, 1, 2, 3, 4, 6}) all.push_back({number, Ints(kSettings, number)});
  return all;
}

bool keeps_its_bounds(const Sampled& x) {
  const auto [least, most] = std::ranges::minmax(x.values);
  return x.dim.lower_bound().value_or(least) <= least && x.dim.upper_bound().value_or(most) >= most;
}

TEST_CASE("what is proved of random expressions holds in plain arithmetic") {
  std::mt19937 random(1);
  int proofs = 0;
  for (int round = 0; round < 400; ++round) {
    Symbols symbols;
    std::vector<Sampled> pool = leaves(symbols, random);
    for (int step = 0; step < 30; ++step) {
      const Sampled& a = pool[random() % pool.size()];
      const Sampled& b = pool[random() % pool.size()];
      const uint32_t kind = random() % 8;
      const Sampled made = combine(kind, a, b);
      INFO(cat("kind ", kind, " of ", a.dim, " and ", b.dim, " gives ", made.dim));
      REQUIRE(keeps_its_bounds(made));
      if (made.dim.is_fixed()) REQUIRE(made.values == Ints(made.values.size(), made.dim.value()));
      for (const Sampled& other : pool) {
        if (other.dim != made.dim) continue;
        REQUIRE(other.values == made.values);
        proofs += made.dim.is_fixed() ? 0 : 1;
      }
      if (std::ranges::all_of(made.values, [](int64_t x) { return std::abs(x) < 10000; })) pool.push_back(made);
    }
  }
  CHECK(proofs > 100);
}

TEST_CASE("the size-dependent padding of a dilated layer cancels") {
  Symbols symbols;
  const Dim height = symbols.input_size("H");
  const Dim padded = height + 4 + floor_mod(3 - floor_mod(height + 4, 3), 3);
  CHECK(floor_mod(padded, 3) == Dim(0));
  CHECK(floor_div(padded, 3) * 3 == padded);
  CHECK(floor_div(height, 3) * 3 != height);
}

TEST_CASE("only sizes of one name are equal, and only an input's follow from inputs") {
  Symbols symbols;
  const Dim batch = symbols.input_size("N");
  const uint32_t mark = symbols.mark();
  const Dim count = symbols.fresh_size();
  CHECK(batch == symbols.input_size("N"));
  CHECK(count != symbols.fresh_size());
  CHECK((batch * 2).follows_from_inputs());
  CHECK_FALSE((batch * count).follows_from_inputs());
  CHECK(floor_div(count + batch, 2).is_newer_than(mark));
  CHECK_FALSE(batch.is_newer_than(mark));
}

}  // namespace
}  // namespace pb2onnx::testing
