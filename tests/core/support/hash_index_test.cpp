#include "support/hash_index.h"

#include <catch2/catch_test_macros.hpp>
#include <set>

#include "support/strings.h"

namespace pb2onnx::testing {
namespace {

TEST_CASE("A hash index finds each item as it grows, also among equal hashes") {
  constexpr uint32_t kItems = 500;
  const auto hash = [](uint32_t item) { return hash_of(cat(item / 3)); };
  HashIndex index;
  for (uint32_t item = 0; item < kItems; ++item) {
    REQUIRE_FALSE(index.find(hash(item), [&](uint32_t other) { return other == item; }));
    index.add(hash(item), item);
  }
  for (uint32_t item = 0; item < kItems; ++item) {
    REQUIRE(index.find(hash(item), [&](uint32_t other) { return other == item; }) == item);
  }
}

TEST_CASE("Numbered names spread over a hash index as random ones would") {
  constexpr uint32_t kSlots = 4096;
  for (const char* ending : {"", "/kernel", "/BiasAdd/ReadVariableOp"}) {
    std::set<uint32_t> slots;
    for (uint32_t i = 0; i < kSlots; ++i) slots.insert(hash_of(cat("conv2d_", i, ending)) % kSlots);
    // Chance fills 63%.
    CHECK(slots.size() > kSlots * 60 / 100);
  }
}

}  // namespace
}  // namespace pb2onnx::testing
