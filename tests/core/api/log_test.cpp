#include "api/log.h"

#include <catch2/catch_test_macros.hpp>

#include "support/strings.h"

namespace pb2onnx::testing {
namespace {

TEST_CASE("A warning stands once, with each of its nodes, until it is forgotten") {
  constexpr Topic kTopic{"inexact"};
  Log log;
  log.note(kTopic, "noted");
  log.warn(kTopic, "inexact", {"a"});
  log.warn(kTopic, "inexact", {"b", "a"});
  REQUIRE(log.entries().size() == 2);
  CHECK(log.entries()[1].origins == Strings{"a", "b"});

  log.truncate(1);
  log.warn(kTopic, "inexact", {"b"});
  REQUIRE(log.entries().size() == 2);
  CHECK(log.entries()[1].origins == Strings{"b"});
}

}  // namespace
}  // namespace pb2onnx::testing
