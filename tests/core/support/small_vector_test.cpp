#include "support/small_vector.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

namespace pb2onnx::testing {
namespace {

using Small = SmallVector<int, 3>;

// `a`, `b` and `c` are random numbers.
template <typename List>
void edit(List& list, List& other, size_t a, size_t b, int c) {
  const size_t place = b % (list.size() + 1);
  switch (a % 12) {  // clang-format off
    case 0: list.push_back(list.empty() ? c : list[0]); break;
    case 1: list.insert(list.begin() + place, c); break;
    case 2: list.insert(list.begin() + place, b % 5, c); break;
    case 3: list.insert(list.begin() + place, other.begin(), other.end()); break;
    case 4: list.erase(list.begin() + (place / 2), list.begin() + place); break;
    case 5: list.resize(b % 8, c); break;
    case 6: list = other; break;
    case 7: std::swap(list, other); break;
    case 8: list = List(other.rbegin(), other.rend()); break;
    case 9: list = std::exchange(other, {c, c + 1}); break;
    case 10: erase(list, c); break;
    default: list.reserve(b % 10); break;
  }  // clang-format on
}

TEST_CASE("A small vector does what std::vector does, in its own room and past it") {
  std::mt19937 random(1);
  Small small;
  Small small_other;
  std::vector<int> plain;
  std::vector<int> plain_other;
  for (int turn = 0; turn < 5000; ++turn) {
    const size_t a = random();
    const size_t b = random();
    const int c = static_cast<int>(random() % 5);
    edit(small, small_other, a, b, c);
    edit(plain, plain_other, a, b, c);
    REQUIRE(std::ranges::equal(small, plain));
    REQUIRE(std::ranges::equal(small_other, plain_other));
    REQUIRE((small == small_other) == (plain == plain_other));
    REQUIRE((small < small_other) == (plain < plain_other));
  }
}

TEST_CASE("A small vector throws where std::vector does") {
  Small small{1, 2};
  CHECK_THROWS_AS(small.at(2), std::out_of_range);
  CHECK_THROWS_AS(small.resize(static_cast<size_t>(-1)), std::length_error);
  CHECK_THROWS_AS(small.insert(small.begin(), static_cast<size_t>(-1), 0), std::length_error);
  CHECK(small == Small{1, 2});
}

}  // namespace
}  // namespace pb2onnx::testing
