#include "passes/passes.h"
#include "support.h"

namespace pb2onnx::testing {
namespace {

using passes::fold_into_layers;

// The lines make y from the image x, the matrix m or the sequence s.
std::string graph(std::string_view lines) {
  return cat("input x: float32[N,2,H,W]\n input m: float32[N,2]\n input s: float32[N,T,2]\n input n: int64[8]\n",
             "w = float32[2,2,1,1]{1,2,3,4}\n", lines, "\n output y");
}

void folds(std::string_view before, std::string_view after) {
  expect_rewrite(fold_into_layers, graph(before), graph(after));
}
void stays(std::string_view lines) { expect_unchanged(fold_into_layers, graph(lines)); }
void declines(std::string_view lines, std::string_view reason) {
  expect_declined(fold_into_layers, graph(lines), reason);
}

TEST_CASE("a Pad folds into a Conv") {
  folds("p = Pad(x, [0,0,1,2,0,0,3,4])\n y = Conv(p, w) pads=[1,0,0,1]", "y = Conv(x, w) pads=[2,2,3,5]");
  declines("p = Pad(x, [0,0,1,1,0,0,1,1], 1.0)\n y = Conv(p, w)", "zeros");
  declines("p = Pad(x, [0,0,1,1,0,0,1,1]) mode=\"reflect\"\n y = Conv(p, w)", "constant");
  declines("p = Pad(x, [1,0,1,1,0,0,1,1])\n y = Conv(p, w)", "batch or the channels");
  declines("p = Pad(x, [0,0,-1,1,0,0,1,1])\n y = Conv(p, w)", "crops");
  declines("p = Pad(x, n)\n y = Conv(p, w)", "the padding is known only at run time");
  declines("p = Pad(x, [0,0,1,1,0,0,1,1])\n y = Conv(p, w) auto_pad=\"SAME_UPPER\" strides=[2,2]", "own padding");
}

TEST_CASE("a Pad folds into a MaxPool if it is never the maximum") {
  folds("p = Pad(x, [0,0,0,0,0,0,1,1], float32[]{-inf})\n y = MaxPool(p) kernel_shape=[2,2]",
        "y = MaxPool(x) kernel_shape=[2,2] pads=[0,0,1,1]");
  folds("r = Relu(x)\n p = Pad(r, [0,0,1,1,0,0,1,1])\n y = MaxPool(p) kernel_shape=[3,3]",
        "r = Relu(x)\n y = MaxPool(r) kernel_shape=[3,3] pads=[1,1,1,1]");
  declines("p = Pad(x, [0,0,1,1,0,0,1,1])\n y = MaxPool(p) kernel_shape=[3,3]", "maximum");
  declines("r = Relu(x)\n p = Pad(r, [0,0,1,1,0,0,1,1])\n y = MaxPool(p) kernel_shape=[2,2] dilations=[3,3]",
           "maximum");
  declines("r = Relu(x)\n p = Pad(r, [0,0,2,0,0,0,0,0])\n y = MaxPool(p) kernel_shape=[2,2]",
           "smaller than its kernel");
  declines("r = Relu(x)\n p = Pad(r, [0,0,1,0,0,0,0,0])\n y = MaxPool(p) kernel_shape=[2,2] ceil_mode=1", "rounds");
  declines("r = Relu(x)\n p = Pad(r, [0,0,1,0,0,0,0,0])\n v, y = MaxPool(p) kernel_shape=[2,2]", "indices");
}

TEST_CASE("an AveragePool counts a Pad's zeros") {
  folds("p = Pad(x, [0,0,1,1,0,0,0,0])\n y = AveragePool(p) kernel_shape=[3,3]",
        "y = AveragePool(x) kernel_shape=[3,3] pads=[1,1,0,0] count_include_pad=1");
  declines("p = Pad(x, [0,0,1,1,0,0,0,0])\n y = AveragePool(p) kernel_shape=[3,3] pads=[1,1,1,1]", "own padding");
}

TEST_CASE("biases, scales and batch norms fold into a Conv") {
  folds(R"(c = Conv(x, w)
           a = Add(c, float32[2,1,1]{1,2})
           b = Div(a, float32[1,2,1,1]{0.5,0.25})
           y = Sub(1.0, b))",
        "y = Conv(x, float32[2,2,1,1]{-2,-4,-12,-16}, float32[2]{-1,-7})");
  folds(R"(c = Conv(x, w)
           y = BatchNormalization(c, float32[2]{4,6}, float32[2]{1,1}, float32[2]{1,2}, float32[2]{3,3}) epsilon=1.0)",
        "y = Conv(x, float32[2,2,1,1]{2,4,9,12}, float32[2]{-1,-5})");
}

TEST_CASE("a scale follows the groups of a ConvTranspose") {
  folds("c = ConvTranspose(x, w)\n y = Mul(c, float32[2,1,1]{1,10})",
        "y = ConvTranspose(x, float32[2,2,1,1]{1,20,3,40})");
  folds("c = ConvTranspose(x, w) group=2\n y = Mul(c, float32[4,1,1]{1,10,100,1000})",
        "y = ConvTranspose(x, float32[2,2,1,1]{1,20,300,4000}) group=2");
}

TEST_CASE("a MatMul takes a scale, and a bias as a Gemm") {
  folds("p = MatMul(m, float32[2,2]{1,2,3,4})\n a = Add(p, float32[2]{1,2})\n y = Mul(a, float32[2]{1,10})",
        "y = Gemm(m, float32[2,2]{1,20,3,40}, float32[2]{1,20})");
  folds("p = Gemm(m, float32[2,2]{1,2,3,4}) transB=1\n y = Mul(p, float32[2]{1,10})",
        "y = Gemm(m, float32[2,2]{1,2,30,40}) transB=1");
  folds(R"(p = MatMul(s, float32[2,2]{1,2,3,4})
           a = Add(p, float32[2]{1,2})
           b = Mul(a, float32[2]{1,10})
           y = Add(b, 1.0))",
        "p = MatMul(s, float32[2,2]{1,20,3,40})\n y = Add(p, float32[2]{2,21})");
}

TEST_CASE("attention's bias and scale pass the split into heads") {
  folds(R"(p = MatMul(s, float32[2,4]{1})
           r = Reshape(p, [0,0,2,2])
           a = Add(r, float32[2,2]{1,2,3,4})
           y = Relu(a))",
        R"(p = MatMul(s, float32[2,4]{1})
           a = Add(p, float32[4]{1,2,3,4})
           r = Reshape(a, [0,0,2,2])
           y = Relu(r))");
  folds("p = MatMul(s, float32[2,4]{1})\n r = Reshape(p, [0,0,2,2])\n y = Mul(r, float32[2,1]{2,3})",
        "p = MatMul(s, float32[2,4]{2,2,3,3,2,2,3,3})\n y = Reshape(p, [0,0,2,2])");
}

TEST_CASE("with mixed precision, a batch norm folds through its Casts") {
  constexpr std::string_view kHalf = "h = Cast(x) to=10\n";
  folds(cat(kHalf, R"(c = Conv(h, float16[2,2,1,1]{1})
                      f = Cast(c) to=1
                      a = Mul(f, float32[2,1,1]{2,3})
                      b = Add(a, 1.0)
                      y = Cast(b) to=10)"),
        cat(kHalf, "y = Conv(h, float16[2,2,1,1]{2,2,3,3}, float16[2]{1})"));
}

TEST_CASE("a scale and a shift after an activation fold into the next layer") {
  folds("a = Mul(m, float32[2]{1,10})\n b = Add(a, float32[2]{1,2})\n y = Gemm(b, float32[2,2]{1,2,3,4})",
        "y = Gemm(m, float32[2,2]{1,2,30,40}, float32[2]{7,10})");
  folds("a = Add(x, float32[2,1,1]{1,2})\n y = Conv(a, w)", "y = Conv(x, w, float32[2]{5,11})");
  stays("a = Add(x, float32[2,1,1]{1,2})\n y = Conv(a, w) pads=[0,0,1,1]");
  stays("a = Add(x, float32[2,1,1]{1000,2})\n y = Conv(a, w)");
}

TEST_CASE("a norm takes its scale and shift") {
  folds("l = LayerNormalization(s, float32[2]{1}) axis=-1\n a = Mul(l, float32[2]{2,3})\n y = Add(a, float32[2]{4,5})",
        "y = LayerNormalization(s, float32[2]{2,3}, float32[2]{4,5}) axis=-1");
}

TEST_CASE("a reader of the layer's shape does not stop a fold") {
  folds("c = Conv(x, w)\n z = Shape(c)\n a = Add(c, 1.0)\n y = Expand(a, z)",
        "c = Conv(x, w, float32[2]{1})\n z = Shape(c)\n y = Expand(c, z)");
}

TEST_CASE("a scale stays where folding would be wrong or costly") {
  stays("c = Conv(x, w)\n y = Div(1.0, c)");
  expect_unchanged(fold_into_layers,
                   "input x: float32[1,2,2]\n c = Conv(x, float32[2,2,1]{1})\n y = Mul(c, float32[2]{1,2})\n output y");
  declines("c = Conv(x, w)\n a = Mul(c, 2.0)\n y = Add(a, c)", "other nodes use");
  declines("c = Conv(x, w)\n y = Div(c, float32[2,1,1]{1,0})", "scale is not finite");
  declines("c = Conv(x, w)\n y = Add(c, float32[]{inf})", "shift is not finite");
  declines("k = ReduceSum(m, [0]) keepdims=0\n c = Conv(x, w, k)\n y = Mul(c, 2.0)", "bias is not a constant");
  declines("k = float32[2,20000]\n a = MatMul(m, k)\n b = Mul(a, 2.0)\n c = MatMul(s, k)\n y = Add(b, c)",
           "share the weights");
  declines("h = Cast(m) to=10\n p = MatMul(h, float16[2,2]{1})\n y = Mul(p, float16[]{1000})", "float16");
  expect_declined(fold_into_layers,
                  "input a: float32[3,2]\n input b: float32[2,2]\n p = MatMul(a, b)\n y = Mul(p, 2.0)\n output y",
                  "not constants");
  expect_declined(fold_into_layers, R"(
    input a: float32[3,2]
    input q: int8[2,2]
    b = DequantizeLinear(q, 0.5)
    p = MatMul(a, b)
    y = Mul(p, 2.0)
    output y)",
                  "quantisation");
}

TEST_CASE("scales and shifts with no layer merge") {
  folds("a = Sub(s, float32[2]{1,2})\n b = Div(a, float32[2]{2,4})\n c = Mul(b, 8.0)\n y = Add(c, 1.0)",
        "a = Mul(s, float32[2]{4,2})\n y = Add(a, float32[2]{-3,-3})");
  stays("a = Div(s, 255.0)\n y = Mul(a, 255.0)");
  declines("a = Sub(s, float32[2]{10000,2})\n b = Mul(a, 3.0)\n y = Add(b, 1.0)", "lose digits");
}

TEST_CASE("a mean over the image is a global pool") {
  folds("r = ReduceMean(x, [2,3]) keepdims=0\n y = Unsqueeze(r, [2,3])", "y = GlobalAveragePool(x)");
  stays("y = ReduceMean(x, [2,3]) keepdims=0");
  stays("y = ReduceMean(x, [1,2]) keepdims=1");
}

}  // namespace
}  // namespace pb2onnx::testing
