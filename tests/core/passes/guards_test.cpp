// Where guards go. tests/ops/cases/rare_inputs.py has what they compute.
#include "passes/passes.h"
#include "support.h"

namespace pb2onnx::testing {
namespace {

bool is_guarded(std::string_view graph) {
  return rewrite([](Rewriter& rewriter) { passes::add_guards(rewriter); }, graph).log.find("applied guards") !=
         std::string::npos;
}

TEST_CASE("a layer norm is centred on raw data, and not after a layer or an embedding") {
  const auto norm_of = [](std::string_view source) {
    return cat("input x: float32[N,4]\n input ids: int64[N]\n h = ", source,
               "\n y = LayerNormalization(h, float32[4]{1})\n output y");
  };
  CHECK(is_guarded(norm_of("Log(x)")));
  CHECK(!is_guarded(norm_of("MatMul(x, float32[4,4])")));
  CHECK(!is_guarded(norm_of("Gather(float32[9,4], ids)")));
}

TEST_CASE("a sigmoid is spelled out only where its tail is magnified") {
  const auto after_sigmoid = [](std::string_view nodes) {
    return cat("input x: float32[N,4]\n s = Sigmoid(x)\n", nodes, "\n output y");
  };
  CHECK(is_guarded(after_sigmoid("m = Sub(1.0, s)\n y = Log(m)")));
  CHECK(is_guarded(after_sigmoid("y = Div(x, s)")));
  CHECK(!is_guarded(after_sigmoid("y = Div(s, x)")));
  CHECK(!is_guarded(after_sigmoid("m = MatMul(s, float32[4,4])\n y = Log(m)")));
  CHECK(!is_guarded(after_sigmoid("m = ReduceSum(s, [1])\n y = Sqrt(m)")));
}

TEST_CASE("TopK gets a spare row where the caller or a selection may leave none, and not after a layer") {
  const auto top_of = [](std::string_view nodes) {
    return cat("input x: float32[N,4]\n input keep: bool[N]\n p = MatMul(x, float32[4,4])\n", nodes,
               "\n y, i = TopK(h, [2])\n output y, i");
  };
  CHECK(is_guarded(top_of("h = Relu(x)")));
  CHECK(is_guarded(top_of("h = Compress(p, keep) axis=0")));
  CHECK(!is_guarded(top_of("h = Relu(p)")));
}

TEST_CASE("a Reshape that cannot take an empty batch stays before a layer") {
  constexpr std::string_view kFlatten = "input x: float32[N,T,4]\n r = Reshape(x, [0,-1,2])\n";
  CHECK(is_guarded(cat(kFlatten, "output r")));
  CHECK(!is_guarded(cat(kFlatten, "y = MatMul(r, float32[2,3])\n output y")));
}

}  // namespace
}  // namespace pb2onnx::testing
