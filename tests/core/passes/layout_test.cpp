#include <algorithm>
#include <array>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>

#include "ir/model.h"
#include "passes/layout/min_cut.h"
#include "passes/passes.h"
#include "support.h"

namespace pb2onnx::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using passes::sweep_layout;

// `before` makes b from a, with channels last, between two layers. `after` makes it with channels first.
void expect_follows(std::string_view before, std::string_view after, int opset = kDefaultOpset) {
  constexpr std::string_view kHead = "input x: float32[N,4,H,W]\n input n: int64[8]\n";
  expect_rewrite(sweep_layout,
                 cat(kHead, "p = LRN(x) size=3\n a = Transpose(p) perm=[0,2,3,1]\n", before,
                     "\n t = Transpose(b) perm=[0,3,1,2]\n y = LRN(t) size=3\n output y"),
                 cat(kHead, "a = LRN(x) size=3\n", after, "\n y = LRN(b) size=3\n output y"), opset);
}

TEST_CASE("elementwise ops follow the layout, and their constants with them") {
  expect_follows("b = Relu(a)", "b = Relu(a)");
  expect_follows("b = Clip(a, 0.0, 6.0)", "b = Clip(a, 0.0, 6.0)");
  expect_follows("b = Sub(float32[4]{1,2,3,4}, a)", "b = Sub(float32[4,1,1]{1,2,3,4}, a)");
  expect_follows("b = PRelu(a, float32[1,1,4]{1,2,3,4})", "b = PRelu(a, float32[4,1,1]{1,2,3,4})");
  expect_follows("s = Sigmoid(a)\n b = Mul(a, s)", "s = Sigmoid(a)\n b = Mul(a, s)");
}

TEST_CASE("ops with axes follow the layout") {
  expect_follows("u, v = Split(a, [1,3]) axis=3\n b = Concat(v, u) axis=-1",
                 "u, v = Split(a, [1,3]) axis=1\n b = Concat(v, u) axis=1");
  expect_follows("b = Slice(a, [1,0], [9,2], [1,3])", "b = Slice(a, [1,0], [9,2], [2,1])");
  expect_follows("b = Gather(a, [0,0,1]) axis=2", "b = Gather(a, [0,0,1]) axis=3");
  expect_follows("b = Softmax(a) axis=3", "b = Softmax(a) axis=1");
  expect_follows("b = ReduceMax(a, [3]) keepdims=1", "b = ReduceMax(a, [1]) keepdims=1");
  expect_follows("b = Pad(a, [0,1,2,0,0,3,4,0])", "b = Pad(a, [0,0,1,2,0,0,3,4])");
  expect_follows("b = Pad(a, n)", "m = Gather(n, [0,3,1,2,4,7,5,6]) axis=0\n b = Pad(a, m)");
  expect_follows("b = Tile(a, [1,2,3,1])", "b = Tile(a, [1,1,2,3])");
  expect_follows("b = Resize(a, _, float32[4]{1,2,3,1})", "b = Resize(a, _, float32[4]{1,1,2,3})");
  expect_follows("q = QuantizeLinear(a, float32[4]{1,2}) axis=3\n b = DequantizeLinear(q, float32[4]{1,2}) axis=3",
                 "q = QuantizeLinear(a, float32[4]{1,2}) axis=1\n b = DequantizeLinear(q, float32[4]{1,2}) axis=1");
}

TEST_CASE("squeeze-and-excite with a dense layer needs no Transpose") {
  expect_follows(R"(m = ReduceMean(a, [1,2]) keepdims=0
                    d = MatMul(m, float32[4,4]{1})
                    e = Reshape(d, [-1,1,1,4])
                    b = Mul(a, e))",
                 R"(m = ReduceMean(a, [2,3]) keepdims=0
                    d = MatMul(m, float32[4,4]{1})
                    e = Unsqueeze(d, [2,3])
                    b = Mul(a, e))");
}

TEST_CASE("a channel shuffle keeps only its own Transpose") {
  expect_rewrite(sweep_layout, R"(
    input x: float32[N,6,4,5]
    a = Transpose(x) perm=[0,2,3,1]
    b = Reshape(a, [-1,4,5,2,3])
    c = Transpose(b) perm=[0,1,2,4,3]
    d = Reshape(c, [-1,4,5,6])
    y = Transpose(d) perm=[0,3,1,2]
    output y)",
                 R"(
    input x: float32[N,6,4,5]
    b = Reshape(x, [-1,2,3,4,5])
    c = Transpose(b) perm=[0,2,1,3,4]
    y = Reshape(c, [-1,6,4,5])
    output y)");
}

TEST_CASE("a Reshape that splits the channels reads the other sizes at run time") {
  expect_rewrite(sweep_layout, R"(
    input x: float32[N,4,H,W]
    a = Transpose(x) perm=[0,2,3,1]
    b = Reshape(a, [0,0,0,2,2])
    y = Transpose(b) perm=[0,3,4,1,2]
    output y)",
                 R"(
    input x: float32[N,4,H,W]
    s = Shape(x)
    n = Gather(s, [0]) axis=0
    h = Gather(s, [2]) axis=0
    w = Gather(s, [3]) axis=0
    c = Concat(n, [2], [2], h, w) axis=0
    y = Reshape(x, c)
    output y)");
}

TEST_CASE("a 1-D network gets 1-D layers and two Transposes") {
  expect_rewrite(sweep_layout, R"(
    input x: float32[N,T,2]
    a = Pad(x, [0,2,0,0,0,0])
    b = Unsqueeze(a, [1])
    c = Transpose(b) perm=[0,3,1,2]
    d = Conv(c, float32[2,2,1,3]{1,2}) dilations=[1,2] pads=[0,1,0,2]
    e = Transpose(d) perm=[0,2,3,1]
    f = Squeeze(e, [1])
    g = Relu(f)
    h = Unsqueeze(g, [2])
    i = Transpose(h) perm=[0,3,1,2]
    j = MaxPool(i) kernel_shape=[2,1]
    k = Transpose(j) perm=[0,2,3,1]
    y = Squeeze(k, [2])
    output y)",
                 R"(
    input x: float32[N,T,2]
    a = Transpose(x) perm=[0,2,1]
    c = Pad(a, [0,0,2,0,0,0])
    d = Conv(c, float32[2,2,3]{1,2}) dilations=[2] pads=[1,2]
    g = Relu(d)
    j = MaxPool(g) kernel_shape=[2]
    y = Transpose(j) perm=[0,2,1]
    output y)");
}

TEST_CASE("a layer that pads the added axis stays 2-D") {
  expect_unchanged(sweep_layout, R"(
    input x: float32[N,2,T]
    a = Unsqueeze(x, [2])
    b = Conv(a, float32[2,2,3,1]{1,2}) pads=[1,0,1,0]
    y = Squeeze(b, [2])
    output y)");
}

TEST_CASE("branches of an input share one Transpose") {
  expect_rewrite(sweep_layout, R"(
    input x: float32[N,H,W,3]
    a = Relu(x)
    b = Tanh(x)
    c = Transpose(a) perm=[0,3,1,2]
    d = Transpose(b) perm=[0,3,1,2]
    output c, d)",
                 R"(
    input x: float32[N,H,W,3]
    t = Transpose(x) perm=[0,3,1,2]
    a = Relu(t)
    b = Tanh(t)
    output a, b)");
}

TEST_CASE("a Transpose does not pass a fork that would double it") {
  expect_declined(sweep_layout, R"(
    input x: float32[N,4,H,W]
    p = LRN(x) size=3
    a = Transpose(p) perm=[0,2,3,1]
    u, v = Split(a, [1,3]) axis=3
    output u, v)",
                  "Split needs the axes in another order than LRN gives them");
}

TEST_CASE("Softmax keeps the last axis before opset 13") {
  expect_unchanged(sweep_layout, R"(
    input x: float32[N,4,T]
    a = Transpose(x) perm=[0,2,1]
    b = Softmax(a) axis=2
    y = Transpose(b) perm=[0,2,1]
    output y)",
                   12);
}

TEST_CASE("Shape needs no Transpose") {
  expect_rewrite(sweep_layout, "input x: float32[N,C,H,W]\n a = Transpose(x) perm=[0,2,3,1]\n y = Shape(a)\n output y",
                 "input x: float32[N,C,H,W]\n s = Shape(x)\n y = Gather(s, [0,2,3,1]) axis=0\n output y");
}

TEST_CASE("a Transpose of unit axes inside a network is a Reshape") {
  expect_rewrite(sweep_layout, R"(
    input x: float32[N,4,H,W]
    p = GlobalMaxPool(x)
    a = Transpose(p) perm=[0,2,3,1]
    y = MatMul(a, float32[4,2]{1})
    output y)",
                 R"(
    input x: float32[N,4,H,W]
    p = GlobalMaxPool(x)
    a = Reshape(p, [-1,1,1,4])
    y = MatMul(a, float32[4,2]{1})
    output y)");
}

TEST_CASE("a dense layer between spatial layers is a Conv") {
  expect_follows("b = MatMul(a, float32[4,2]{1,2,3,4,5,6,7,8})",
                 "b = Conv(a, float32[2,4,1,1]{1,3,5,7,2,4,6,8}) kernel_shape=[1,1]");
}

TEST_CASE("dropout's noise is drawn in the layers' layout") {
  constexpr std::string_view kDropout =
      "s = Shape(a)\n z = ConstantOfShape(s)\n r = RandomUniformLike(z)\n b = Mul(a, r)";
  expect_follows(kDropout, kDropout);
}

TEST_CASE("an If follows the layout") {
  constexpr std::string_view kBranches = "region\n u = Relu(a)\n output u\n end\n region\n output a\n end";
  constexpr std::string_view kTest = "m = ReduceMax(n) keepdims=0\n c = Greater(m, 0)\n";
  expect_follows(cat(kTest, "b: float32[N,H,W,4] = If(c)\n", kBranches),
                 cat(kTest, "b: float32[N,4,H,W] = If(c)\n", kBranches));
}

TEST_CASE("a loop's body is swept") {
  const auto graph = [](std::string_view body) {
    return cat(
        "input x: float32[2,3]\n input n: int64[]\n t = Transpose(x) perm=[1,0]\n",
        "y: float32[2,3] = Loop(n, _, x)\n region\n input i: int64[]\n input c: bool[]\n input h: float32[2,3]\n", body,
        "\n output c, r\n end\n output y");
  };
  expect_rewrite(sweep_layout, graph("a = Transpose(h) perm=[1,0]\n b = Add(a, t)\n r = Transpose(b) perm=[1,0]"),
                 graph("r = Add(h, x)"));
}

TEST_CASE("the weights after a flattening take the Transpose") {
  expect_rewrite(sweep_layout, R"(
    input x: float32[N,2,3]
    a = Transpose(x) perm=[0,2,1]
    f = Reshape(a, [-1,6])
    s = Mul(f, float32[6]{1,2,3,4,5,6})
    y = MatMul(s, float32[6,2]{1,2,3,4,5,6,7,8,9,10,11,12})
    output y)",
                 R"(
    input x: float32[N,2,3]
    f = Reshape(x, [-1,6])
    s = Mul(f, float32[6]{1,3,5,2,4,6})
    y = MatMul(s, float32[6,2]{1,2,5,6,9,10,3,4,7,8,11,12})
    output y)");
}

TEST_CASE("a flattening keeps its Transpose where the order shows or the weights are shared") {
  constexpr std::string_view kHead = R"(
    input x: float32[N,20,30]
    input other: float32[N,600]
    w = float32[600,100]
    a = Transpose(x) perm=[0,2,1]
    f = Reshape(a, [-1,600])
    y = MatMul(f, w)
  )";
  expect_unchanged(sweep_layout, cat(kHead, "output y, f"));
  expect_declined(sweep_layout, cat(kHead, "z = MatMul(other, w)\n output y, z"), "share the weights");
}

TEST_CASE("Gemm reads a transposed matrix") {
  constexpr std::string_view kHead = "input a: float32[2,3]\n input b: float32[4,3]\n";
  expect_rewrite(sweep_layout, cat(kHead, "t = Transpose(b) perm=[1,0]\n y = MatMul(a, t)\n output y"),
                 cat(kHead, "y = Gemm(a, b) transB=1\n output y"));
}

// Cubes, so that any two values can be added whatever their order of axes.
std::string random_graph(std::mt19937& random) {
  constexpr int kValues = 14;
  constexpr std::array kOrders{"[0,2,1]", "[1,0,2]", "[1,2,0]", "[2,0,1]"};
  std::string text = "input v0: float32[3,3,3]\n input v1: float32[3,3,3]\n";
  for (int i = 2; i < kValues; ++i) {
    const std::string a = cat("v", i - 1 - random() % std::min(i, 3));
    const std::string b = cat("v", random() % i);
    const std::string transpose = cat("Transpose(", a, ") perm=", kOrders.at(random() % kOrders.size()));
    const std::array choices{transpose,
                             transpose,
                             cat("Relu(", a, ")"),
                             cat("Add(", a, ", ", b, ")"),
                             cat("Softmax(", a, ") axis=1"),
                             cat("MaxPool(", a, ") kernel_shape=[1]")};
    text += cat("v", i, " = ", choices.at(random() % choices.size()), "\n");
  }
  return cat(text, "output v", kValues - 1, ", v", random() % kValues);
}

TEST_CASE("the sweep never adds to the Transposes") {
  std::mt19937 random(1);
  int64_t removed = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const std::string text = random_graph(random);
    CAPTURE(text);
    rewrite(
        [&](Rewriter& rewriter) {
          Graph& graph = rewriter.main_graph();
          const auto count = [&] { return std::ranges::count(graph.nodes(), "Transpose", &Node::op); };
          graph.erase_dead_nodes();
          const int64_t before = count();
          sweep_layout(rewriter);
          REQUIRE(count() <= before);
          removed += before - count();
        },
        text);
  }
  CHECK(removed > 100);
}

Pass channels_first(const Strings& inputs, const Strings& outputs) {
  return [=](Rewriter& rewriter) {
    Model model{&rewriter.main_graph(), {{"x:0", "x:0"}}, {{"y:0", "y:0"}}, {}};
    Options options;
    options.inputs_as_nchw = inputs;
    options.outputs_as_nchw = outputs;
    passes::put_channels_first(model, options, rewriter);
    sweep_layout(rewriter);
  };
}

TEST_CASE("the model's ends can have their channels first") {
  constexpr std::string_view kNetwork = R"(
    input x: float32[N,H,W,3]
    s = Mul(x, float32[3]{1,2,3})
    a = Transpose(s) perm=[0,3,1,2]
    b = LRN(a) size=3
    y = Transpose(b) perm=[0,2,3,1]
    output y)";
  expect_rewrite(channels_first({"x:0", "x"}, {"y:0"}), kNetwork,
                 "input x: float32[N,3,H,W]\n s = Mul(x, float32[3,1,1]{1,2,3})\n y = LRN(s) size=3\n output y");
  expect_rewrite(channels_first({"x"}, {}),
                 "input x: float32[1,5,7,3]\n y = Mul(x, float32[7,1]{1,2})\n z = LRN(y) size=3\n output z",
                 "input x: float32[1,3,5,7]\n t = Transpose(x) perm=[0,2,3,1]\n y = Mul(t, float32[7,1]{1,2})\n z = "
                 "LRN(y) size=3\n output z");
  CHECK_THROWS_WITH(rewrite(channels_first({"image"}, {}), kNetwork), ContainsSubstring("no input named image"));
  CHECK_THROWS_WITH(rewrite(channels_first({}, {"y"}), "input x: float32[N,3]\n y = Relu(x)\n output y"),
                    ContainsSubstring("has 2 axes"));
}

TEST_CASE("the minimum cut is as cheap as the best of all answers") {
  using passes::layout::MinCut;
  constexpr int kChoices = 9;
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    MinCut cut;
    for (int i = 2; i < kChoices; ++i) cut.add_choice();
    std::vector<std::array<int, 3>> prices(20);
    for (auto& [yes, no, price] : prices) {
      yes = static_cast<int>(random() % kChoices);
      no = static_cast<int>(random() % kChoices);
      price = static_cast<int>(random() % 9);
      cut.add_price(yes, no, price);
    }
    const auto total = [&](const auto& is_yes) {
      int sum = 0;
      for (const auto& [yes, no, price] : prices) sum += is_yes(yes) && !is_yes(no) ? price : 0;
      return sum;
    };
    int best = MinCut::kForbidden;
    for (int bits = 1; bits < 1 << kChoices; bits += 4) {
      best = std::min(best, total([&](int choice) { return (bits >> choice & 1) != 0; }));
    }
    const std::vector<bool> answers = cut.solve({2, 3});
    REQUIRE((answers[MinCut::kYes] && !answers[MinCut::kNo]));
    REQUIRE(total([&](int choice) { return answers[choice]; }) == best);
  }
}

}  // namespace
}  // namespace pb2onnx::testing
