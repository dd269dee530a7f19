// The numbers that fused cells give are compared with TensorFlow's in tests/ops/cases/recurrent.py.
#include "passes/passes.h"
#include "support.h"

namespace pb2onnx::testing {
namespace {

using passes::fuse_recurrent;

constexpr std::string_view kInputs = R"(input x: float32[5,N,1]
                                        input first: float32[N,2]
                                        input lengths: int64[N]
                                        input mask: bool[5,N,1]
                                        input keep: float32[*]
                                        w = float32[1,2]{1,2}
                                        r = float32[2,2]{3,4,5,6}
                                        )";

// The lines make `next` from `sum`, which is row @ w + h @ r.
std::string loop(std::string_view lines, std::string_view go_on = "go") {
  return cat(kInputs, R"(last: float32[N,2], all: float32[5,N,2] = Loop(5, _, first)
                         region
                           input i: int64[]
                           input go: bool[]
                           input h: float32[N,2]
                           row = Gather(x, i) axis=0
                           a = MatMul(row, w)
                           b = MatMul(h, r)
                           sum = Add(a, b)
                           )",
             lines, "\n output ", go_on, ", next, next\n end\n output all");
}

std::string layer(std::string_view name, std::string_view x, std::string_view direction = "forward") {
  return cat(name, "_y: float32[5,1,N,2], ", name, "_h: float32[1,N,2] = RNN(", x,
             ", float32[1,2,1]{1}, float32[1,2,2]{2}) hidden_size=2 direction=\"", direction, "\"\n", name,
             " = Squeeze(", name, "_y, [1])\n");
}

std::string reversed(std::string_view name, std::string_view x) {
  return cat(name, " = Slice(", x, ", [-1], [-9223372036854775807], [0], [-1])\n");
}

bool holds(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

TEST_CASE("a loop of a plain cell becomes an RNN with transposed weights") {
  expect_rewrite(fuse_recurrent, loop("next = Tanh(sum)"), cat(kInputs, R"(
    h = Unsqueeze(first, [0])
    y: float32[5,1,N,2], last: float32[1,N,2] = RNN(x, float32[1,2,1]{1,2}, float32[1,2,2]{3,5,4,6}, _, _, h) hidden_size=2
    all = Squeeze(y, [1])
    output all)"));
}

TEST_CASE("a loop that ONNX's cells cannot express stays, and the log says why") {
  expect_declined(fuse_recurrent, loop("next = Sin(sum)"), "equations");
  expect_declined(fuse_recurrent, loop("t = Tanh(sum)\n next = MatMul(t, r)"), "projects");
  expect_declined(fuse_recurrent, loop("t = Tanh(sum)\n next = Max(t, -0.5)"), "clips");
  expect_declined(fuse_recurrent, loop("t = Tanh(sum)\n m = Less(t, 0.5)\n next = Where(m, t, h)"), "more than a mask");
  expect_declined(fuse_recurrent, loop("t = Tanh(sum)\n m = Gather(mask, i) axis=0\n next = Where(m, t, h)"),
                  "opset 11", 10);
  expect_declined(fuse_recurrent, loop("s = Sin(h)\n t = Add(sum, s)\n next = Tanh(t)"), "uses its state");
  expect_declined(fuse_recurrent, loop("s = Softmax(a) axis=0\n t = Add(s, b)\n next = Tanh(t)"), "Softmax");
  expect_declined(fuse_recurrent, loop("next = Tanh(b)"), "no input");
  expect_declined(fuse_recurrent, loop("t = Div(sum, keep)\n next: float32[N,2] = Tanh(t)"), "unknown rank");
  expect_declined(fuse_recurrent, loop("next = Tanh(sum)\n m = ReduceMax(next) keepdims=0\n on = Less(m, 0.5)", "on"),
                  "how many turns");
  expect_declined(fuse_recurrent, loop(R"(t = Tanh(sum)
                                          runs = Less(i, lengths)
                                          column = Unsqueeze(runs, [1])
                                          next = Where(column, t, h))"),
                  "not zero past the end");
}

TEST_CASE("a mask along the units is not taken for sequence lengths") {
  expect_declined(fuse_recurrent, loop("t = Tanh(sum)\n runs = Less(i, [1,4])\n next = Where(runs, t, h)"), "mask");
}

TEST_CASE("a layer between two reversals runs backwards") {
  expect_rewrite(fuse_recurrent,
                 cat(kInputs, reversed("back", "x"), layer("y", "back"), reversed("z", "y"), "output z"),
                 cat(kInputs, layer("z", "x", "reverse"), "output z"));
}

TEST_CASE("two directions merge only where they share their input and neither needs the other") {
  const std::string forward = cat(kInputs, layer("a", "x"));
  const auto merges = [](const std::string& graph) {
    return holds(rewrite(fuse_recurrent, graph).graph, "bidirectional");
  };
  CHECK(merges(cat(forward, layer("b", "x", "reverse"), "output a, b")));
  CHECK_FALSE(merges(cat(forward, "n = Neg(x)\n", layer("b", "n", "reverse"), "output a, b")));
  CHECK_FALSE(merges(cat(
      forward,
      R"(b: float32[5,1,N,2], c: float32[1,N,2] = RNN(x, float32[1,2,1], float32[1,2,2], _, _, a_h) hidden_size=2 direction="reverse"
                                     output b)")));
}

TEST_CASE("a loop drops the variables that only feed themselves") {
  const auto trim = [](Rewriter& rewriter) { passes::trim_control_flow(rewriter); };
  expect_rewrite(trim, R"(input x: float32[2]
                          a: float32[2], b: float32[2], c: float32[2], d: float32[3,2] = Loop(3, _, x, x, x)
                          region
                            input i: int64[]
                            input go: bool[]
                            input p: float32[2]
                            input q: float32[2]
                            input r: float32[2]
                            p2 = Sin(p)
                            q2 = Cos(q)
                            r2 = Add(r, q)
                            output go, p2, q2, r2, p2
                          end
                          output c)",
                 R"(input x: float32[2]
                    b: float32[2], c: float32[2] = Loop(3, _, x, x)
                    region
                      input i: int64[]
                      input go: bool[]
                      input q: float32[2]
                      input r: float32[2]
                      q2 = Cos(q)
                      r2 = Add(r, q)
                      output go, q2, r2
                    end
                    output c)");
}

}  // namespace
}  // namespace pb2onnx::testing
