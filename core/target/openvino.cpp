// OpenVINO on the CPU. It computes int64 in 32 bits, and saturates where narrow integers should wrap.
#include <algorithm>

#include "target/cases.h"
#include "target/respell/respellings.h"
#include "target/runtimes.h"

namespace pb2onnx {
namespace {

using namespace cases;        // NOLINT(google-build-using-namespace): the tables name little else
using namespace respellings;  // NOLINT(google-build-using-namespace)
using enum DType;

constexpr uint32_t kFloats = set_of(f32, f16);
constexpr uint32_t kNumbers = kFloats | set_of(i32, i64);
constexpr uint32_t kMovable = kNumbers | set_of(boolean, u8, i8);

constexpr Kernels kKernels[] = {
    {"Acos Acosh Asin Asinh Atan Atanh AveragePool BatchNormalization Ceil Conv ConvTranspose Cos Cosh DFT Einsum Elu "
     "Erf "
     "Exp Floor GRU Gelu Gemm GlobalAveragePool GlobalMaxPool GridSample HardSigmoid HardSwish Hardmax "
     "InstanceNormalization IsNaN LRN LSTM LayerNormalization LeakyRelu Log LogSoftmax LpNormalization MatMul MaxPool "
     "Mean "
     "Mish Multinomial NonMaxSuppression PRelu Pow QuantizeLinear RNN Reciprocal ReduceL1 ReduceL2 ReduceLogSum "
     "ReduceMean "
     "ReduceSumSquare Relu Resize Round Selu Sigmoid Sin Sinh Softmax Softplus Softsign Sqrt Sum Tan Tanh",
     kFloats},
    {"Abs Add ArgMax ArgMin Clip CumSum Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Neg OneHot "
     "Pad "
     "Range ReduceMax ReduceMin ReduceProd ReduceSum ScatterElements ScatterND Sign Sub TopK Trilu Unique Where "
     "BitwiseAnd BitwiseNot BitwiseOr BitwiseXor",
     kNumbers},
    {"And Compress Concat ConstantOfShape DepthToSpace DequantizeLinear Expand EyeLike Flatten Gather GatherElements "
     "GatherND If Loop NonZero Not Or RandomNormal RandomNormalLike RandomUniform RandomUniformLike Reshape "
     "ReverseSequence Slice SpaceToDepth Split Squeeze Tile Transpose Unsqueeze Xor",
     kMovable},
    {"Cast Identity Shape Size", ~set_of(string)},
};

bool has_other_activations(const Node& node) {
  const Strings names = node.attributes.get("activations", Strings{});
  const auto is_known = [](const std::string& name) { return is_among(name, "Sigmoid Tanh Relu"); };
  // Both directions get the first one's.
  const auto middle = names.begin() + (std::ssize(names) / 2);
  const bool has_two = node.attributes.get<std::string>("direction", "") == "bidirectional";
  return !std::ranges::all_of(names, is_known) || (has_two && !std::equal(names.begin(), middle, middle));
}

constexpr Fault kFaults[] = {
    {"LSTM GRU RNN", has_other_activations, "with these activations", cell_in_a_loop},
    {"LSTM GRU RNN", [](const Node& node) { return has_lengths(node) && has_unknown_size(node); },
     "with lengths, at an unknown size", cell_in_a_loop},
    {"LSTM", has_peepholes, "with peepholes", cell_in_a_loop},
    {"DFT", [](const Node& node) { return node.input(0)->dim(-1) == 1; }, "of real numbers", complex_dft},
    {"HardSigmoid", [](const Node& node) { return node.attributes.get("beta", 0.5F) == 0; }, "with a beta of 0",
     activation_by_definition},
    {"PRelu", [](const Node& node) { return node.input(1)->rank() == 1 && node.input(0)->rank() > 2; },
     "with slopes along the last axis", activation_by_definition},
    {"Pad", [](const Node& node) { return node.input(2) && !node.input(2)->constant(); },
     "with a filling that is known only at run time", pad_by_choice},
    {"MaxPool", pads_after_a_pad, "with padding after a Pad", padded_apart},
    {"Conv ConvTranspose", [](const Node& node) { return !node.input(1)->fixed_shape(); },
     "with weights of an unknown size"},
    {"Resize", [](const Node& node) { return node.attributes.get<std::string>("mode", "") == "cubic"; },
     "in the mode cubic"},
    {"ScatterND", has_reduction, "with a reduction"},
    {"NonMaxSuppression", [](const Node& node) { return !node.input(0)->dim(2).is_fixed(); },
     "on boxes whose last size is unknown"},
    {"Add Sub Mul Div Mod Equal Less LessOrEqual Greater GreaterOrEqual BitwiseAnd BitwiseOr BitwiseXor",
     has_wide_constant, "on integers of more than 32 bits"},
    {"TopK", [](const Node& node) { return node.output(1)->is_used(); }, "for its indices", nullptr,
     "may give equal values in another order than TensorFlow does"},
};

std::string_view end_fault(const Value& end, bool /*is_input*/) { return end.dtype() == string ? "of strings" : ""; }

Runtime describe() {
  Runtime runtime{.name = "openvino",
                  .title = "OpenVINO",
                  .version = "2026.2",
                  .topic = {"for_openvino"},
                  .quirks = {Quirk::no_wide_integers},
                  .end_fault = end_fault,
                  .freezes_defaults = true};
  runtime.add(kKernels);
  runtime.add(kFaults);
  return runtime;
}

}  // namespace

const Runtime& openvino_runtime() {
  static const Runtime described = describe();
  return described;
}

}  // namespace pb2onnx
