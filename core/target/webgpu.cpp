// ONNX Runtime Web's WebGPU provider, from its list of operators. A node that it lacks runs on the CPU, which costs a
// copy each way.
#include "target/cases.h"
#include "target/respell/respellings.h"
#include "target/runtimes.h"

namespace pb2onnx {
namespace {

using namespace cases;        // NOLINT(google-build-using-namespace): the tables name little else
using namespace respellings;  // NOLINT(google-build-using-namespace)
using enum DType;

constexpr uint32_t kFloats = set_of(f32, f16);
constexpr uint32_t kNumbers = kFloats | set_of(i32, u32);

constexpr Kernels kKernels[] = {
    {"Abs Acos Acosh ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization Ceil Clip Conv ConvTranspose "
     "Cos Cosh "
     "DFT DepthToSpace Einsum Elu Erf Exp Floor Gelu Gemm GlobalAveragePool GlobalMaxPool GridSample HardSigmoid "
     "HardSwish "
     "InstanceNormalization LayerNormalization LeakyRelu Log MatMul MaxPool Neg Pad Reciprocal ReduceL1 ReduceL2 "
     "ReduceLogSum "
     "ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Resize Sigmoid Sin Sinh "
     "Softmax Sqrt Tan Tanh",
     kFloats},
    {"Add Concat CumSum Div Equal Expand GatherElements GatherND Greater GreaterOrEqual Less LessOrEqual Mul Pow Range "
     "ScatterND Slice Split Sub Tile Transpose Where",
     kNumbers},
    {"Cast Flatten Gather If Not Reshape Squeeze Unsqueeze", kNumbers | set_of(boolean)},
    {"DequantizeLinear", set_of(i8, u8, i32)},
    {"Identity Shape", ~0U},
};

bool may_shrink_with_aligned_corners(const Node& node) {
  if (node.attributes.get<std::string>("coordinate_transformation_mode", "") != "align_corners") return false;
  for (int64_t axis = 0; axis < node.output()->rank(); ++axis) {
    if ((node.output()->dim(axis) - node.input(0)->dim(axis)).is_at_most(-1)) return true;
  }
  return false;
}

constexpr Fault kFaults[] = {
    {"Conv ConvTranspose", [](const Node& node) { return node.input(0)->rank() > 4; }, "in 3-D"},
    {"MaxPool", gives_indices, "with indices"},
    {"MaxPool", pads_after_a_pad, "with padding after a Pad", padded_apart},
    {"MaxPool", is_dilated, "with dilations", max_pool_by_taps},
    {"Resize", may_shrink_with_aligned_corners, "that shrinks with aligned corners", resize_by_gathers},
};

Runtime describe() {
  Runtime runtime{.name = "webgpu", .title = "WebGPU", .version = "1.30", .topic = {"for_webgpu"}, .falls_back = true};
  runtime.add(kKernels);
  runtime.add(kFaults);
  return runtime;
}

}  // namespace

const Runtime& webgpu_runtime() {
  static const Runtime described = describe();
  return described;
}

}  // namespace pb2onnx
