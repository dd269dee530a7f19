// Tests of rewrites: text in, text out.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <functional>
#include <string>
#include <string_view>

#include "api/options.h"
#include "ir/rewriter.h"
#include "text/text.h"

namespace pb2onnx::testing {

using Pass = std::function<void(Rewriter&)>;

struct Rewritten {
  std::string graph;  // printed
  std::string log;    // a line an entry: "applied dilated_conv: Merged ..."
};

Rewritten rewrite(const Pass& pass, std::string_view before, int opset = kDefaultOpset);

// Both graphs are parsed and printed, so their names and the order of their lines do not matter.
void expect_rewrite(const Pass& pass, std::string_view before, std::string_view after, int opset = kDefaultOpset);
void expect_unchanged(const Pass& pass, std::string_view graph, int opset = kDefaultOpset);
// The log must hold a declined entry whose message contains `reason`.
void expect_declined(const Pass& pass, std::string_view graph, std::string_view reason, int opset = kDefaultOpset);

}  // namespace pb2onnx::testing
