#include <array>

#include "support.h"

namespace pb2onnx::testing {
namespace {

Pass pass_of(Topic topic, Outcome (*apply)(Node&, Rewriter&)) {
  return [=](Rewriter& rewriter) { rewriter.run(std::array{Rule{topic, {"Relu"}, apply}}); };
}

Outcome needs_size(Node& node, Rewriter& /*rewriter*/) { return decline(cat(node.input(0)->dim(0).value())); }
Outcome takes_wrong_axis(Node& node, Rewriter& /*rewriter*/) { return decline(cat(node.input(0)->dim(5))); }

constexpr std::string_view kGraph = "input x: float32[n]\ny = Relu(x)\noutput y";

TEST_CASE("rewriter: an optional rule that needs an unknown size declines, and says so") {
  expect_declined(pass_of(Topic{"chains"}, needs_size), kGraph, "a size is known only at run time");
}

TEST_CASE("rewriter: any other refusal in a rule ends the conversion") {
  CHECK_THROWS_AS(rewrite(pass_of(Topic{"chains"}, takes_wrong_axis), kGraph), Refusal);
  CHECK_THROWS_AS(rewrite(pass_of(Topic{"opset"}, needs_size), kGraph), Refusal);
}

}  // namespace
}  // namespace pb2onnx::testing
