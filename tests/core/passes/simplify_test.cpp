#include "passes/passes.h"
#include "support.h"

namespace pb2onnx::testing {
namespace {

// Each graph has the input x and the output y.
std::string graph(std::string_view type, std::string_view nodes) {
  return cat("input x: ", type, "\n", nodes, "\noutput y");
}

void becomes(std::string_view type, std::string_view before, std::string_view after) {
  expect_rewrite(passes::simplify, graph(type, before), graph(type, after));
}

void stays(std::string_view type, std::string_view nodes) { expect_unchanged(passes::simplify, graph(type, nodes)); }

TEST_CASE("a neutral operand goes, unless it broadcasts or is on the wrong side") {
  becomes("float32[N,3]", "a = Mul(1.0, x)\n b = Sub(a, float32[3]{0})\n y = Relu(b)", "y = Relu(x)");
  stays("float32[N,1]", "y = Add(x, float32[3]{0})");
  stays("float32[N]", "y = Div(1.0, x)");
}

TEST_CASE("a move that moves nothing goes, but not one that only keeps the shape") {
  becomes("float32[N,3]", "a = Gather(x, [0,1,2]) axis=1\n b = Pad(a, [0,0,0,0])\n y = Relu(b)", "y = Relu(x)");
  stays("float32[N,3]", "y = Gather(x, [0,2,1]) axis=1");
  stays("float32[N,3]", "y = Slice(x, [2], [-4], [1], [-1])");
  stays("float32[3,3]", "y = Transpose(x) perm=[1,0]");
}

TEST_CASE("an operand is not spread out where the op broadcasts it anyway") {
  becomes("float32[N,3]", "s = Shape(x)\n e = Expand(float32[3]{1,2,3}, s)\n y = Add(x, e)",
          "y = Add(x, float32[3]{1,2,3})");
}

TEST_CASE("Transposes merge in the right order") {
  becomes("float32[2,3,4]", "a = Transpose(x) perm=[1,0,2]\n y = Transpose(a) perm=[0,2,1]",
          "y = Transpose(x) perm=[1,2,0]");
}

TEST_CASE("Casts merge only through a type that holds every value") {
  becomes("float32[N]", "a = Cast(x) to=11\n b = Cast(a) to=1\n y = Relu(b)", "y = Relu(x)");
  stays("float32[N]", "a = Cast(x) to=6\n y = Cast(a) to=1");
  stays("float32[N]", "a = Cast(x) to=10\n y = Cast(a) to=1");
  stays("int64[N]", "a = Cast(x) to=6\n y = Cast(a) to=7");
  stays("int32[N]", "a = Cast(x) to=1\n y = Cast(a) to=6");
  stays("int32[N]", "a = Cast(x) to=9\n y = Cast(a) to=6");
}

TEST_CASE("chains of reshapes and of Concats become one node") {
  becomes("float32[N,2,3]", "a = Unsqueeze(x, [1])\n y = Reshape(a, [-1,6])", "y = Reshape(x, [-1,6])");
  becomes("float32[N,2]", "a = Concat(x, x) axis=1\n y = Concat(a, x) axis=1", "y = Concat(x, x, x) axis=1");
  stays("float32[2,2]", "a = Concat(x, x) axis=0\n y = Concat(a, a) axis=1");
}

TEST_CASE("a Reshape that copies a size does not copy it from an earlier tensor") {
  const Rewritten result =
      rewrite(passes::simplify, graph("float32[*]", "a = Unsqueeze(x, [0])\n y = Reshape(a, [0,-1])"));
  CHECK(result.graph.find("Unsqueeze") != std::string::npos);
}

TEST_CASE("shape arithmetic goes where a constant says the same") {
  becomes("float32[N,2,3]", "s = Shape(x)\n n = Gather(s, [0])\n t = Concat(n, [6]) axis=0\n y = Reshape(x, t)",
          "y = Reshape(x, [-1,6])");
  becomes("float32[N,T,6]", "s = Shape(x) end=2\n t = Concat(s, [2,3]) axis=0\n y = Reshape(x, t)",
          "y = Reshape(x, [0,0,2,3])");
}

TEST_CASE("sizes stay in int64") {
  becomes("float32[N,T]",
          "s = Shape(x)\n a = Cast(s) to=6\n b = Mul(a, int32[]{2})\n c = Cast(b) to=7\n y = ConstantOfShape(c)",
          "s = Shape(x)\n b = Mul(s, 2)\n y = ConstantOfShape(b)");
}

TEST_CASE("duplicates merge, but not random draws or nodes with other attributes") {
  becomes("float32[N]", "a = Exp(x)\n b = Exp(x)\n y = Add(a, b)", "a = Exp(x)\n y = Add(a, a)");
  stays("float32[N]", "a = RandomUniformLike(x)\n b = RandomUniformLike(x)\n y = Sub(a, b)");
  stays("float32[N]", "a = LeakyRelu(x) alpha=0.1\n b = LeakyRelu(x) alpha=0.2\n y = Sub(a, b)");
}

}  // namespace
}  // namespace pb2onnx::testing
