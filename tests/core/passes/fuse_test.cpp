#include "passes/passes.h"
#include "support.h"

namespace pb2onnx::testing {
namespace {

using passes::fuse_spelled_out;

// The lines make y from x.
std::string graph(std::string_view lines) { return cat("input x: float32[N,T,2]\n", lines, "\n output y"); }

void fuses(std::string_view before, std::string_view after, int opset = 21) {
  expect_rewrite(fuse_spelled_out, graph(before), graph(after), opset);
}
void stays(std::string_view lines) { expect_unchanged(fuse_spelled_out, graph(lines), 21); }

std::string deviation(std::string_view axes) {
  return cat("m = ReduceMean(x, ", axes, ") keepdims=1\n d = Sub(x, m)\n q = Mul(d, d)\n v = ReduceMean(q, ", axes,
             ") keepdims=1\n e = Add(v, 0.5)\n s = Sqrt(e)\n");
}

constexpr std::string_view kLayerNorm = "y = LayerNormalization(x, float32[2]{1}) axis=-1 epsilon=0.5";

TEST_CASE("layer norms are recognised in any spelling") {
  fuses(deviation("[2]") + "y = Div(d, s)", kLayerNorm);
  fuses(deviation("[-1]") + R"(r = Reciprocal(s)
                               i = Mul(r, float32[2]{2,3})
                               a = Mul(x, i)
                               b = Mul(m, i)
                               c = Sub(float32[2]{4,5}, b)
                               y = Add(a, c))",
        R"(l = LayerNormalization(x, float32[2]{1}) axis=-1 epsilon=0.5
           a = Mul(l, float32[2]{2,3})
           y = Add(a, float32[2]{4,5}))");
  fuses(R"(m = ReduceMean(x, [2]) keepdims=1
           q = Mul(x, x)
           a = ReduceMean(q, [2]) keepdims=1
           b = Mul(m, m)
           v = Sub(a, b)
           e = Add(v, 0.5)
           s = Sqrt(e)
           d = Sub(x, m)
           y = Div(d, s))",
        kLayerNorm);
}

TEST_CASE("Keras 2's batch norm over rows is a layer norm") {
  const auto keras = [](std::string_view scale) {
    return cat(R"(input x: float32[3,4,2]
                  r = Reshape(x, [1,12,2,1])
                  m = ReduceMean(r, [0,2,3]) keepdims=1
                  d = Sub(r, m)
                  q = Mul(d, d)
                  v = ReduceMean(q, [0,2,3]) keepdims=0
                  u = Squeeze(m, [0,2,3])
                  y = BatchNormalization(r, )",
               scale, ", float32[12]{0}, u, v) epsilon=0.5\n output y");
  };
  expect_rewrite(fuse_spelled_out, keras("float32[12]{1}"), R"(
    input x: float32[3,4,2]
    l = LayerNormalization(x, float32[2]{1}) axis=-1 epsilon=0.5
    y = Reshape(l, [1,12,2,1])
    output y)");
  expect_unchanged(fuse_spelled_out, keras("float32[12]{1,2}"));
}

TEST_CASE("statistics for each image and channel are an instance norm") {
  fuses(deviation("[1]") + "y = Div(d, s)", R"(
    t = Transpose(x) perm=[0,2,1]
    n = InstanceNormalization(t, float32[2]{1}, float32[2]{0}) epsilon=0.5
    y = Transpose(n) perm=[0,2,1])");
}

TEST_CASE("what only resembles a norm stays") {
  stays(deviation("[2]") + "y = Div(x, s)");
  stays(deviation("[2]") + "p = Add(x, m)\n y = Div(p, s)");
  expect_declined(fuse_spelled_out, graph(deviation("[0,1]") + "y = Div(d, s)"), "no normalisation over axes [0,1]");
  expect_declined(fuse_spelled_out, graph(deviation("[2]") + "y = Div(d, s)"), "opset 13 has no LayerNormalization",
                  13);
}

TEST_CASE("a sum over its count is a mean") {
  fuses("s = ReduceSum(x, [2]) keepdims=1\n y = Div(s, 2.0)", "y = ReduceMean(x, [2]) keepdims=1");
  stays("s = ReduceSum(x, [2]) keepdims=1\n y = Div(s, 3.0)");
  const auto masked = [](std::string_view weight) {
    return cat("z = Shape(x)\n k = Expand(", weight, R"(, z)
               w = Mul(k, x)
               s = ReduceSum(w, [1]) keepdims=1
               n = ReduceSum(k, [1]) keepdims=1
               q = Div(s, n)
               e = Equal(n, 0.0)
               y = Where(e, 0.0, q))");
  };
  fuses(masked("1.0"), "y = ReduceMean(x, [1]) keepdims=1");
  stays(masked("0.0"));
}

TEST_CASE("bounds in a row are one Clip") {
  fuses("a = Relu(x)\n b = Min(a, 6.0)\n y = Max(b, 0.0)", "y = Clip(x, 0.0, 6.0)");
  fuses("a = Min(x, 1.0)\n y = Max(a, 2.0)", "y = Clip(x, 2.0, 2.0)");
  fuses("y = Max(0.0, x)", "y = Relu(x)");
  stays("a = Relu(x)\n y = Min(a, float32[2]{1,2})");
  stays("a = Relu(x)\n b = Min(a, 6.0)\n y = Mul(a, b)");
}

TEST_CASE("hard sigmoid and hard swish") {
  fuses("a = Mul(x, 0.25)\n b = Add(a, 0.5)\n c = Min(b, 1.0)\n y = Max(c, 0.0)",
        "y = HardSigmoid(x) alpha=0.25 beta=0.5");
  constexpr std::string_view kSwish = "a = Add(x, 3.0)\n c = Clip(a, 0.0, 6.0)\n p = Mul(x, c)\n";
  fuses(cat(kSwish, "y = Div(p, 6.0)"), "y = HardSwish(x)");
  fuses(cat(kSwish, "y = Div(p, 6.0)"), "g = HardSigmoid(x) alpha=0.16666667 beta=0.5\n y = Mul(x, g)", 13);
  stays(cat(kSwish, "y = Mul(p, 0.167)"));
}

TEST_CASE("Gelu in its three forms") {
  constexpr std::string_view kErf =
      "a = Div(x, 1.4142135)\n e = Erf(a)\n b = Add(e, 1.0)\n h = Mul(0.5, x)\n y = Mul(h, b)";
  constexpr std::string_view kErfc =
      "n = Neg(x)\n a = Mul(n, 0.70710678)\n e = Erf(a)\n b = Sub(1.0, e)\n h = Mul(0.5, x)\n y = Mul(h, b)";
  const auto by_tanh = [](std::string_view cubic) {
    return cat("p = Pow(x, 3.0)\n a = Mul(p, ", cubic, R"()
               b = Add(x, a)
               c = Mul(b, 0.7978845608)
               t = Tanh(c)
               d = Add(1.0, t)
               e = Mul(d, 0.5)
               y = Mul(x, e))");
  };
  fuses(kErf, "y = Gelu(x)");
  fuses(kErfc, "y = Gelu(x)");
  fuses(by_tanh("0.044715"), "y = Gelu(x) approximate=\"tanh\"");
  stays(by_tanh("0.045"));
  fuses(kErfc, "a = Div(x, 1.41421356)\n e = Erf(a)\n b = Add(e, 1.0)\n h = Mul(x, b)\n y = Mul(h, 0.5)", 18);
  expect_declined(fuse_spelled_out, graph(kErf), "opset 18 has no Gelu", 18);
}

TEST_CASE("Mish") { fuses("s = Softplus(x)\n t = Tanh(s)\n y = Mul(x, t)", "y = Mish(x)"); }

TEST_CASE("PRelu and LeakyRelu are told by their slopes") {
  constexpr std::string_view kPRelu = "y = PRelu(x, float32[2]{0.5,3})";
  fuses("p = Relu(x)\n n = Neg(x)\n r = Relu(n)\n s = Mul(float32[2]{-0.5,-3}, r)\n y = Add(p, s)", kPRelu);
  fuses("p = Relu(x)\n a = Abs(x)\n d = Sub(x, a)\n m = Mul(float32[2]{0.5,3}, d)\n h = Mul(m, 0.5)\n y = Add(p, h)",
        kPRelu);
  fuses("c = Less(x, 0.0)\n m = Mul(x, float32[2]{0.5,3})\n y = Where(c, m, x)", kPRelu);
  fuses("m = Mul(x, 0.25)\n y = Max(m, x)", "y = LeakyRelu(x) alpha=0.25");
  stays("m = Mul(x, 2.0)\n y = Max(m, x)");
  stays("c = Greater(x, 1.0)\n m = Mul(x, 0.5)\n y = Where(c, x, m)");
  stays("c = Greater(x, 0.0)\n y = Where(c, x, 0.0)");
}

TEST_CASE("a tensordot is one MatMul") {
  const auto dot = [](std::string_view shape) {
    return cat("input x: float32[3,4,2]\n f = Reshape(x, [12,2])\n p = MatMul(f, float32[2,5]{1})\n y = Reshape(p, ",
               shape, ")\n output y");
  };
  expect_rewrite(fuse_spelled_out, dot("[3,4,5]"),
                 "input x: float32[3,4,2]\n y = MatMul(x, float32[2,5]{1})\n output y");
  expect_unchanged(fuse_spelled_out, dot("[4,3,5]"));
}

TEST_CASE("pairs that ONNX has one op for") {
  fuses("q = Mul(x, x)\n s = ReduceSum(q, [2]) keepdims=1\n r = Sqrt(s)\n i = Reciprocal(r)\n y = Mul(i, x)",
        "r = ReduceL2(x, [2]) keepdims=1\n y = Div(x, r)");
  const auto softmax = [](std::string_view axes) {
    return cat("m = ReduceMax(x, [2]) keepdims=1\n d = Sub(x, m)\n e = Exp(d)\n s = ReduceSum(e, ", axes,
               ") keepdims=1\n y = Div(e, s)");
  };
  fuses(softmax("[2]"), "y = Softmax(x) axis=2");
  stays(softmax("[1]"));
}

}  // namespace
}  // namespace pb2onnx::testing
