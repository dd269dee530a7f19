#include <string>
#include <string_view>

#include "passes/passes.h"
#include "support.h"

namespace pb2onnx::testing {
namespace {

using passes::merge_dilations;

constexpr std::string_view kStart = R"(
  input x: float32[1,12,3]
  w = float32[3,3,3]{0.5}
)";

// `middle` takes the channels-first `t` to `c`.
std::string between(std::string_view middle, std::string_view paddings = "2,2", std::string_view crops = "0,0") {
  return cat(kStart, "s = SpaceToBatchND(x, int64[1,2]{", paddings, "}) block_shape=[2]\n",
             "t = Transpose(s) perm=[0,2,1]\n", middle, "\nu = Transpose(c) perm=[0,2,1]\n",
             "y = BatchToSpaceND(u, int64[1,2]{", crops, "}) block_shape=[2]\noutput y");
}

std::string merged(std::string_view middle) {
  return cat(kStart, "t = Transpose(x) perm=[0,2,1]\n", middle, "\ny = Transpose(c) perm=[0,2,1]\noutput y");
}

constexpr std::string_view kConv = "c = Conv(t, w)";
constexpr std::string_view kDilated = "c = Conv(t, w) kernel_shape=[3] dilations=[2] pads=[2,2]";

TEST_CASE("dilated_conv: the pads are the paddings less the crops") {
  expect_rewrite(merge_dilations, between(kConv), merged(kDilated));
  expect_rewrite(merge_dilations, between(kConv, "3,3", "0,1"),
                 merged("c = Conv(t, w) kernel_shape=[3] dilations=[2] pads=[3,2]"));
  CHECK(rewrite(merge_dilations, between(kConv)).log.find("into one Conv with dilations 2") != std::string::npos);
}

TEST_CASE("dilated_conv: the part of the paddings that follows the input's size cancels") {
  expect_rewrite(merge_dilations, R"(
    input x: float32[N,T,3]
    size = Shape(x) start=1 end=2
    odd = Mod(size, [2])
    back = Add(odd, [2])
    both = Concat([2], back) axis=0
    paddings = Unsqueeze(both, [0])
    cut = Concat([0], odd) axis=0
    crops = Unsqueeze(cut, [0])
    s = SpaceToBatchND(x, paddings) block_shape=[2]
    t = Transpose(s) perm=[0,2,1]
    c = Conv(t, float32[3,3,3]{0.5})
    u = Transpose(c) perm=[0,2,1]
    y = BatchToSpaceND(u, crops) block_shape=[2]
    output y)",
                 R"(
    input x: float32[N,T,3]
    t = Transpose(x) perm=[0,2,1]
    c = Conv(t, float32[3,3,3]{0.5}) kernel_shape=[3] dilations=[2] pads=[2,2]
    y = Transpose(c) perm=[0,2,1]
    output y)");
}

TEST_CASE("dilated_conv: two convolutions, a bias and a gate share the pair") {
  constexpr std::string_view kGate = "\ne = Add(a, float32[3,1]{1,2,3})\ng = Sigmoid(b)\nc = Mul(e, g)";
  constexpr std::string_view kWindow = " kernel_shape=[3] dilations=[2] pads=[2,2]";
  expect_rewrite(merge_dilations, between(cat("a = Conv(t, w)\nb = Conv(t, float32[3,3,3]{2})", kGate)),
                 merged(cat("a = Conv(t, w)", kWindow, "\nb = Conv(t, float32[3,3,3]{2})", kWindow, kGate)));
}

TEST_CASE("dilated_conv: padding inside") {
  expect_rewrite(merge_dilations, between("c = Conv(t, w) pads=[1,1]", "0,0"), merged(kDilated));
  expect_rewrite(merge_dilations, between("a = Conv(t, w)\nc = Pad(a, [0,0,0,0,0,1])", "2,2", "0,2"), merged(kDilated));
}

TEST_CASE("dilated_conv: a transposed convolution is cut by the crops") {
  expect_rewrite(merge_dilations, between("c = ConvTranspose(t, w)", "0,0", "2,2"),
                 merged("c = ConvTranspose(t, w) kernel_shape=[3] dilations=[2] pads=[2,2]"));
}

TEST_CASE("dilated_conv: a pool keeps the zeros as a Pad") {
  const std::string graph = rewrite(merge_dilations, between("c = MaxPool(t) kernel_shape=[3]")).graph;
  CHECK(graph.find("Pad(") != std::string::npos);
  CHECK(graph.find("pads=") == std::string::npos);
  CHECK(graph.find("dilations=[2]") != std::string::npos);
}

TEST_CASE("dilated_conv: pools at opsets that lack their dilations") {
  expect_rewrite(merge_dilations, between("c = AveragePool(t) kernel_shape=[2]", "0,0"),
                 merged("c = Conv(t, float32[3,1,2]{0.5}) kernel_shape=[2] dilations=[2] group=3"), 18);
  const std::string graph = rewrite(merge_dilations, between("c = MaxPool(t) kernel_shape=[2]", "0,0"), 9).graph;
  CHECK(graph.find("Max(") != std::string::npos);
  CHECK(graph.find("MaxPool") == std::string::npos);
}

TEST_CASE("dilated_conv: look-alikes are left, with the reason") {
  expect_declined(merge_dilations, between("c = Conv(t, w) strides=[2]"), "has a stride");
  expect_declined(merge_dilations, between("c = Softmax(t) axis=2"), "mixes positions");
  expect_declined(merge_dilations, between("c = CumSum(t, 2)"), "may mix positions");
  expect_declined(merge_dilations, between("c = Add(t, float32[8])"), "treats positions differently");
  expect_declined(merge_dilations, between("c = Add(t, float32[2,3,8])"), "not from SpaceToBatchND");
  expect_declined(merge_dilations, between("a = Conv(t, w)\nc = Pad(a, [0,0,0,0,0,1])"), "shows in the result");
  expect_declined(merge_dilations, between("a = Conv(t, w)\nc = Conv(a, w) pads=[1,1]"), "shows in the result");
  expect_declined(merge_dilations, between("c = MaxPool(t) kernel_shape=[3] pads=[1,1]"), "shows in the result");
  expect_declined(merge_dilations, between("c = Pad(t, [0,1,0,0,0,0])"), "changes the batch or the channels");
  expect_declined(merge_dilations, between("c, i = MaxPool(t) kernel_shape=[2]"), "indices");
  expect_declined(merge_dilations, between(kConv) + ", c", "used elsewhere too");
}

TEST_CASE("dilated_conv: the two ops must match") {
  expect_declined(merge_dilations, R"(
    input x: float32[1,12,3]
    s = SpaceToBatchND(x, int64[1,2]{0}) block_shape=[4]
    y = BatchToSpaceND(s, int64[1,2]{0}) block_shape=[2]
    output y)",
                  "the blocks differ");
  expect_declined(merge_dilations, R"(
    input x: float32[1,12,3]
    input paddings: int64[1,2]
    s = SpaceToBatchND(x, paddings) block_shape=[2]
    y = BatchToSpaceND(s, int64[1,2]{0}) block_shape=[2]
    output y)",
                  "run");
}

TEST_CASE("expand_space_to_batch: no pseudo-op is left") {
  const std::string graph = rewrite(passes::expand_space_to_batch, between(kConv)).graph;
  CHECK(graph.find("SpaceToBatchND") == std::string::npos);
  CHECK(graph.find("BatchToSpaceND") == std::string::npos);
}

std::string repeated(std::string_view type, std::string_view result_shape) {
  return cat("input x: float32[1,2,3,4]\nc = Conv(x, float32[2,2,1,1]{1})\ni = Cast(c) to=", type,
             "\ne = Unsqueeze(i, [3])\nt = Tile(e, [1,1,1,2,1])\ny = Reshape(t, ", result_shape, ")\noutput y");
}

TEST_CASE("upsampling: repeats of each pixel become a Resize") {
  expect_rewrite(passes::recognise_upsampling, repeated("1", "[1,2,6,4]"), R"(
    input x: float32[1,2,3,4]
    c = Conv(x, float32[2,2,1,1]{1})
    i = Cast(c) to=1
    y = Resize(i, _, float32[4]{1,1,2,1}) mode="nearest" nearest_mode="floor" coordinate_transformation_mode="asymmetric"
    output y)");
  expect_unchanged(passes::recognise_upsampling, repeated("1", "[1,2,3,8]"));
  expect_declined(passes::recognise_upsampling, repeated("7", "[1,2,6,4]"), "not float32");
}

}  // namespace
}  // namespace pb2onnx::testing
