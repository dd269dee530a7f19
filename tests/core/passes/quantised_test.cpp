#include "passes/passes.h"
#include "support.h"

namespace pb2onnx::testing {

TEST_CASE("quantised weights are transposed in advance, and their channels follow") {
  expect_rewrite(passes::simplify, R"(
    w = DequantizeLinear(int8[2,3]{1,2,3,4,5,6}, float32[3]{1,2,4}, int8[3]{0}) axis=1
    t = Transpose(w) perm=[1,0]
    output t)",
                 R"(
    t = DequantizeLinear(int8[3,2]{1,4,2,5,3,6}, float32[3]{1,2,4}, int8[3]{0}) axis=0
    output t)");
}

TEST_CASE("a Reshape that merges the channels of quantised weights stays") {
  expect_declined(passes::simplify, R"(
    w = DequantizeLinear(int8[2,3]{1,2,3,4,5,6}, float32[3]{1,2,4}, int8[3]{0}) axis=1
    r = Reshape(w, [6])
    output r)",
                  "their own scales");
}

TEST_CASE("a Clip goes where QuantizeLinear saturates within its bounds") {
  expect_rewrite(passes::simplify, R"(
    input x: float32[N]
    c = Clip(x, 0.0, 6.0)
    q = QuantizeLinear(c, 0.02, uint8[]{0})
    output q)",
                 R"(
    input x: float32[N]
    q = QuantizeLinear(x, 0.02, uint8[]{0})
    output q)");
}

TEST_CASE("an activation stays where the quantised range is wider") {
  expect_declined(passes::simplify, R"(
    input x: float32[N]
    c = Clip(x, 0.0, 6.0)
    q = QuantizeLinear(c, 0.03, uint8[]{0})
    output q)",
                  "reaches past");
  expect_declined(passes::simplify, R"(
    input x: float32[N]
    r = Relu(x)
    q = QuantizeLinear(r, 0.02, uint8[]{1})
    output q)",
                  "reaches past");
}

}  // namespace pb2onnx::testing
