#include <catch2/matchers/catch_matchers_string.hpp>

#include "export/export.h"
#include "support.h"
#include "target/faults.h"

namespace pb2onnx::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

void legalise(Rewriter& rewriter) {
  legalise_ops(rewriter);
  apply_last_workarounds(rewriter);
  legalise_forms(rewriter);
}

Rewritten at_opset(int opset, std::string_view type, std::string_view nodes) {
  return rewrite(legalise, cat("input x: ", type, "\n", nodes, "\noutput y"), opset);
}

std::string refusal_at(int opset, std::string_view type, std::string_view nodes) {
  try {
    return "accepted: " + at_opset(opset, type, nodes).graph;
  } catch (const Refusal& refusal) {
    return cat(refusal.problems()[0].code, ": ", refusal.problems()[0].message, " ", refusal.problems()[0].hint);
  }
}

TEST_CASE("a MaxPool after a Pad of zeros is written so that the runtime does not merge them") {
  const std::string padded = "p = Pad(x, [0,0,1,0,0,1])\ny = MaxPool(p) kernel_shape=[2]";
  CHECK_THAT(at_opset(18, "float32[1,1,4]", padded).graph, ContainsSubstring("auto_pad=\"VALID\""));
  CHECK_THAT(at_opset(18, "float32[1,1,4]", padded + " pads=[0,1]").graph, ContainsSubstring("v2, v3 = MaxPool"));
}

TEST_CASE("a Resize names no axes") {
  const std::string graph = at_opset(18, "float32[1,3,H,W]", "y = Resize(x, _, _, [8,8]) axes=[2,3]").graph;
  CHECK_THAT(graph, ContainsSubstring("int64[4]{1,3,8,8}") && !ContainsSubstring("axes"));
}

TEST_CASE("an input becomes an attribute just before the opset that has it") {
  const auto check = [](int first_opset, std::string_view nodes, const std::string& attribute) {
    CHECK_THAT(at_opset(first_opset - 1, "float32[N,1,4]", nodes).graph, ContainsSubstring(attribute));
    CHECK_THAT(at_opset(first_opset, "float32[N,1,4]", nodes).graph, !ContainsSubstring(attribute));
  };
  check(18, "y = ReduceMean(x, [2])", "axes=[2]");
  check(13, "y = ReduceSum(x, [2])", "axes=[2]");
  check(13, "y = Squeeze(x, [1])", "axes=[1]");
  check(13, "y, z = Split(x, [1,3]) axis=2", "split=[1,3]");
  check(11, "y = Pad(x, [0,0,1,0,0,2])", "pads=[0,0,1,0,0,2]");
  check(10, "y = Slice(x, [1], [3], [2])", "starts=[1]");
  check(10, "y, z = TopK(x, [2])", "k=2");
}

TEST_CASE("an op that the opset lacks is spelled out") {
  CHECK_THAT(at_opset(20, "float32[N]", "y = Gelu(x)").graph, ContainsSubstring("Gelu"));
  CHECK_THAT(at_opset(19, "float32[N]", "y = Gelu(x)").graph, ContainsSubstring("Erf") && !ContainsSubstring("Gelu"));
  CHECK_THAT(at_opset(13, "float32[3,3]", "y = Trilu(x)").graph, !ContainsSubstring("Trilu"));
  // Not(Greater) would be true of NaN.
  CHECK_THAT(at_opset(11, "float32[N]", "y = LessOrEqual(x, 1.0)").graph,
             ContainsSubstring("Equal(") && !ContainsSubstring("Not("));
}

TEST_CASE("a refusal names the opsets that work") {
  CHECK_THAT(refusal_at(16, "float32[N,8,1]", "y = DFT(x, _, 1)"),
             ContainsSubstring("opset: Cannot write DFT at opset 16") && ContainsSubstring("try --opset 17"));
  CHECK_THAT(refusal_at(17, "float32[N,4]", "input axes: int64[1]\n y = ReduceMean(x, axes)"),
             ContainsSubstring("needs a constant") && ContainsSubstring("try --opset 18"));
}

TEST_CASE("a missing kernel gets Casts or another spelling, and never a narrower type") {
  const Rewritten exact = at_opset(18, "uint16[N]", "y = CumSum(x, 0)");
  CHECK_THAT(exact.graph, ContainsSubstring("Cast"));
  CHECK_THAT(exact.log, !ContainsSubstring("warning"));
  const Rewritten spelled = at_opset(18, "float64[1,1,4]", "y = Conv(x, float64[1,1,2]{1,2})");
  CHECK_THAT(spelled.graph, ContainsSubstring("MatMul") && !ContainsSubstring("float32"));
  CHECK_THAT(refusal_at(18, "float64[2,2]", "y = Det(x)"), ContainsSubstring("cannot have the type float64"));
  CHECK_THAT(at_opset(18, "float64[N]", "y = Sqrt(x)").graph, !ContainsSubstring("Cast"));
}

TEST_CASE("an op that ONNX Runtime cannot run at the opset gets a warning") {
  CHECK_THAT(at_opset(22, "float32[N]", "y = RandomUniformLike(x)").log, ContainsSubstring("warning runtime_support"));
  CHECK(at_opset(21, "float32[N]", "y = RandomUniformLike(x)").log.empty());
}

TEST_CASE("only a large constant of one value becomes an Expand") {
  CHECK_THAT(at_opset(18, "float32[N,1024]", "y = MatMul(x, float32[1024,1024]{2})").graph,
             ContainsSubstring("Expand"));
  CHECK_THAT(at_opset(18, "float32[N,8]", "y = MatMul(x, float32[8,8]{2})").graph, !ContainsSubstring("Expand"));
}

}  // namespace
}  // namespace pb2onnx::testing
