// TensorRT, from its ONNX parser's list of operators and that parser's source. No model was run on it.
#include <algorithm>

#include "target/cases.h"
#include "target/respell/respellings.h"
#include "target/runtimes.h"

namespace pb2onnx {
namespace {

using namespace cases;        // NOLINT(google-build-using-namespace): the tables name little else
using namespace respellings;  // NOLINT(google-build-using-namespace)
using enum DType;

constexpr uint32_t kFloats = set_of(f32, f16, bf16);
constexpr uint32_t kNumbers = kFloats | set_of(i32, i64);
constexpr uint32_t kNarrow = set_of(u8, i8, u16, i16);
constexpr int64_t kHighestRank = 8;
constexpr int64_t kLargestK = 3839;

constexpr Kernels kKernels[] = {
    {"GridSample Mish NonMaxSuppression NonZero", set_of(f32, f16)},
    {"Acos Acosh Asin Asinh Atan Atanh AveragePool BatchNormalization Ceil Clip Conv ConvTranspose Cos Cosh CumSum "
     "Einsum Elu "
     "Erf Exp Floor GRU Gelu Gemm GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish Hardmax InstanceNormalization "
     "IsInf "
     "IsNaN LRN LSTM LayerNormalization LeakyRelu Log LogSoftmax LpNormalization MatMul MaxPool PRelu Pow "
     "QuantizeLinear RNN "
     "RandomNormal RandomNormalLike RandomUniform RandomUniformLike Reciprocal Resize Round Selu Sigmoid Sin Sinh "
     "Softmax "
     "Softplus Softsign Sqrt Tan Tanh",
     kFloats},
    {"Abs Add ArgMax ArgMin DepthToSpace Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Neg "
     "Pad Range "
     "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare Relu "
     "ScatterElements ScatterND Sign SpaceToDepth Sub Sum TopK",
     kNumbers},
    {"And Concat ConstantOfShape Expand EyeLike Flatten Gather GatherElements GatherND Identity If Loop Not OneHot Or "
     "Reshape "
     "ReverseSequence Shape Size Slice Split Squeeze Tile Transpose Trilu Unsqueeze Where Xor",
     kNumbers | set_of(boolean)},
    {"DequantizeLinear", set_of(i8)},
    {"Cast", kNumbers | set_of(boolean, u8, f64)},
};

bool is_not_symmetric_int8(const Node& node) {
  const Value* stored = node.op == "QuantizeLinear" ? node.output() : node.input(0);
  return stored->dtype() != i8 || (node.input(2) && node.input(2)->uniform_value() != 0.0);
}

bool makes_a_type_it_lacks(const Node& node) {
  const Value& result = *node.output();
  if (result.dtype() == u8) return !is_graph_output(result) || result.uses().size() > 1;
  return !holds(kNumbers | set_of(boolean, f64), result.dtype());
}

bool has_unlike_directions(const Node& node) {
  const auto halves_differ = [](const auto& list) {
    const auto middle = list.begin() + (std::ssize(list) / 2);
    return !std::equal(list.begin(), middle, middle, list.end());
  };
  return node.attributes.get<std::string>("direction", "") == "bidirectional" &&
         (halves_differ(node.attributes.get("activations", Strings{})) ||
          halves_differ(node.attributes.get("activation_alpha", Floats{})) ||
          halves_differ(node.attributes.get("activation_beta", Floats{})));
}

// The parser gives scanned results the length of the trip count, or else 1024.
bool scans_an_unknown_count(const Node& node) {
  return !is_counted(node) && node.outputs().size() + 2 > node.inputs().size();
}

bool changes_a_shape(const Node& node) {
  const Graph& body = *node.regions()[0];
  for (size_t i = 2; i < body.inputs().size(); ++i) {
    if (body.inputs()[i]->type != body.outputs()[i - 1]->type) return true;
  }
  return false;
}

template <size_t Index>
bool has_run_time_input(const Node& node) {
  return node.input(Index) && !node.input(Index)->constant();
}

constexpr Fault kFaults[] = {
    {"", [](const Node& node) { return node.output()->rank() > kHighestRank; }, "on more than 8 axes"},
    {"QuantizeLinear DequantizeLinear", is_not_symmetric_int8, "but for int8 with a zero point of 0",
     quantisation_on_floats},
    {"Cast",
     [](const Node& node) { return holds(kNarrow, node.input(0)->dtype()) && node.input(0)->producer_if("Cast"); },
     "of a narrow integer inside the graph", cast_without_narrow_type},
    {"Cast", [](const Node& node) { return node.input(0)->dtype() == u8 && !is_floating(node.output()->dtype()); },
     "of uint8 to anything but a float", cast_through_float},
    {"Cast", makes_a_type_it_lacks, "to this type inside the graph"},
    {"MaxPool", gives_indices, "with indices", indices_by_taps},
    {"MaxPool", pads_after_a_pad, "with padding after a Pad", padded_apart},
    {"MaxPool", is_dilated, "with dilations", max_pool_by_taps},
    {"AveragePool", is_dilated, "with dilations", average_by_convolving},
    {"Conv ConvTranspose",
     [](const Node& node) { return !node.input(1)->fixed_shape() || !node.input(0)->dim(1).is_fixed(); },
     "on an unknown number of channels"},
    {"Clip", has_run_time_operand, "with bounds that are known only at run time", clip_by_extremes},
    {"Resize",
     [](const Node& node) {
       return node.attributes.get<std::string>("mode", "") == "cubic" || node.attributes.has("antialias");
     },
     "with this way of sampling"},
    {"LSTM GRU RNN", has_unlike_directions, "with other activations in each direction", cell_in_a_loop},
    {"LSTM", [](const Node& node) { return node.attributes.get<int64_t>("input_forget", 0) != 0; },
     "with coupled gates", cell_in_a_loop},
    {"Loop", scans_an_unknown_count, "that scans until a condition ends it", unrolled},
    {"Loop", changes_a_shape, "whose variables change their shape", unrolled},
    {"ScatterND", has_reduction, "with a reduction"},
    {"CumSum ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare "
     "Squeeze Unsqueeze",
     has_run_time_input<1>, "with axes that are known only at run time"},
    {"Slice Pad", has_run_time_input<3>, "with axes that are known only at run time"},
    {"OneHot", has_run_time_input<1>, "with a depth that is known only at run time", one_hot_by_comparing},
    {"TopK", [](const Node& node) { return node.input(1)->uniform_value() > kLargestK; }, "of 3,840 or more"},
    {"EyeLike Hardmax", has_unknown_size, "at an unknown size"},
};

std::string_view end_fault(const Value& end, bool /*is_input*/) {
  return holds(kNumbers | set_of(boolean, u8, f64), end.dtype()) ? "" : "of this type";
}

Runtime describe() {
  Runtime runtime{.name = "tensorrt",
                  .title = "TensorRT",
                  .version = "10.1",
                  .topic = {"for_tensorrt"},
                  // The first with LayerNormalization, and the last that TensorRT 8.6 reads too.
                  .default_opset = 17,
                  .lowest_opset = 9,
                  .highest_opset = 20,
                  .end_fault = end_fault,
                  .freezes_defaults = true};
  runtime.add(kKernels);
  runtime.add(kFaults);
  return runtime;
}

}  // namespace

const Runtime& tensorrt_runtime() {
  static const Runtime described = describe();
  return described;
}

}  // namespace pb2onnx
