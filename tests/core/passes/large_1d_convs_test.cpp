#include <string>
#include <string_view>

#include "passes/passes.h"
#include "support.h"

namespace pb2onnx::testing {
namespace {

using passes::tune_large_1d_convs;

std::string one_layer(std::string_view type, std::string_view weights, std::string_view attributes = "") {
  return cat("input x: ", type, "[N,512,T]\ny = Conv(x, ", type, weights, "{0.5}) ", attributes, "\noutput y");
}

TEST_CASE("conv_as_2d: a stretch of layers has one Unsqueeze and one Squeeze") {
  expect_rewrite(tune_large_1d_convs, R"(
    input x: float32[N,512,T]
    a = Conv(x, float32[512,512,16]{0.5}, float32[512]{1}) kernel_shape=[16] strides=[2] pads=[7,8]
    b = PRelu(a, float32[512,1]{0.25})
    c = MaxPool(b) kernel_shape=[3] pads=[1,1]
    d = Concat(b, c) axis=-1
    y = Conv(d, float32[2,512,3]{0.5}) dilations=[2]
    output y)",
                 R"(
    input x: float32[N,512,T]
    u = Unsqueeze(x, [2])
    a = Conv(u, float32[512,512,1,16]{0.5}, float32[512]{1}) kernel_shape=[1,16] strides=[1,2] pads=[0,7,0,8]
    b = PRelu(a, float32[512,1,1]{0.25})
    c = MaxPool(b) kernel_shape=[1,3] pads=[0,1,0,1]
    d = Concat(b, c) axis=3
    e = Conv(d, float32[2,512,1,3]{0.5}) dilations=[1,2]
    y = Squeeze(e, [2])
    output y)");
}

TEST_CASE("conv_as_2d: other operands get the axis, and other users lose it") {
  expect_rewrite(tune_large_1d_convs, R"(
    input x: float32[N,512,T]
    input mask: float32[N,1,T]
    input ramp: float32[T]
    a = Conv(x, float32[8192,512,1]{0.5})
    b = Mul(mask, a)
    c = Add(b, ramp)
    y = Softmax(c) axis=2
    output y)",
                 R"(
    input x: float32[N,512,T]
    input mask: float32[N,1,T]
    input ramp: float32[T]
    u = Unsqueeze(x, [2])
    a = Conv(u, float32[8192,512,1,1]{0.5})
    m = Unsqueeze(mask, [2])
    b = Mul(m, a)
    c = Add(b, ramp)
    s = Squeeze(c, [2])
    y = Softmax(s) axis=2
    output y)");
}

TEST_CASE("conv_as_2d: the stretch ends at an operand that is shared, of unknown rank, or of higher rank") {
  for (const std::string_view operand : {"table", "unranked", "batches"}) {
    const std::string ends = R"(
      input x: float32[N,512,4]
      input unranked: float32[*]
      input batches: float32[2,N,8192,4]
      table = float32[8192,4]
      other = Add(batches, table)
    )";
    const std::string rest = cat("\ny = Add(a, ", operand, ")\noutput y, other");
    expect_rewrite(
        tune_large_1d_convs, cat(ends, "a = Conv(x, float32[8192,512,1]{0.5})", rest),
        cat(ends, "u = Unsqueeze(x, [2])\nc = Conv(u, float32[8192,512,1,1]{0.5})\na = Squeeze(c, [2])", rest));
  }
}

TEST_CASE("conv_as_2d: a smaller network, another type and shared weights stay 1-D") {
  expect_unchanged(tune_large_1d_convs, one_layer("float32", "[512,512,15]", "dilations=[3] pads=[21,21]"));
  expect_unchanged(tune_large_1d_convs, one_layer("float16", "[512,512,16]"));
  expect_unchanged(tune_large_1d_convs, R"(
    input x: float32[N,512,T]
    w = float32[512,512,16]{0.5,0.25}
    a = Conv(x, w)
    y = Conv(a, w)
    output y)");
}

TEST_CASE("wide_padding: a Conv that only copies pads a heavy layer") {
  expect_rewrite(tune_large_1d_convs, one_layer("float32", "[512,512,17]", "dilations=[2] pads=[15,17]"), R"(
    input x: float32[N,512,T]
    u = Unsqueeze(x, [2])
    p = Conv(u, float32[512,1,1,1]{1}) group=512 kernel_shape=[1,1] pads=[0,15,0,17]
    c = Conv(p, float32[512,512,1,17]{0.5}) dilations=[1,2]
    y = Squeeze(c, [2])
    output y)");
}

TEST_CASE("wide_padding: narrow padding, groups and light layers keep their pads") {
  const std::string light = R"(
    input x: float32[N,2048,T]
    y = Conv(x, float32[1024,2048,2]{0.5}) dilations=[64] pads=[64,0]
    output y)";
  for (const std::string& graph : {one_layer("float32", "[512,512,17]", "dilations=[2] pads=[15,16]"),
                                   one_layer("float32", "[512,256,33]", "group=2 pads=[16,16]"), light}) {
    const std::string log = rewrite(tune_large_1d_convs, graph).log;
    CHECK(log.find("conv_as_2d") != std::string::npos);
    CHECK(log.find("wide_padding") == std::string::npos);
  }
}

}  // namespace
}  // namespace pb2onnx::testing
