#include "lower/table.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

namespace pb2onnx::lower {
namespace {

// A line an op, by family.
std::string table_as_text() {
  std::vector<std::string_view> titles;
#define FAMILY(name, title) \
  if (std::ranges::count(titles, title) == 0) titles.emplace_back(title);
#include "lower/families.inc"
#undef FAMILY
  std::string text;
  for (const std::string_view title : titles) {
    for (const auto& [op, entry] : translators().entries()) {
      if (entry.family == title) text += cat(op, "\t", title, "\t", entry.limits, "\n");
    }
  }
  return text;
}

// The tests of tests/ops, and docs/ops.md, know the table through this file.
TEST_CASE("the list of ops is current") {
  const std::string path = PB2ONNX_FIXTURES "/ops/table.gen.tsv";
  const std::string text = table_as_text();
  REQUIRE(std::ranges::count(text, '\n') == std::ssize(translators().entries()));
  if (std::getenv("PB2ONNX_UPDATE") != nullptr) std::ofstream(path) << text;
  std::ifstream file(path);
  INFO("Run this test with PB2ONNX_UPDATE=1, then node tests/ops/docs.mjs.");
  const bool is_current = std::string(std::istreambuf_iterator<char>(file), {}) == text;
  CHECK(is_current);
}

}  // namespace
}  // namespace pb2onnx::lower
