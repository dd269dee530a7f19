// OpenCV 5's dnn module. A model with an op that its new engine lacks goes to the engine of OpenCV 4 as a whole, so
// the kernels here are the new engine's alone. NonMaxSuppression and NonZero are not among them, since their results
// may be empty.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/infer/inference.h"
#include "target/cases.h"
#include "target/respell/respellings.h"
#include "target/runtimes.h"

namespace pb2onnx {
namespace {

using namespace cases;        // NOLINT(google-build-using-namespace): the tables name little else
using namespace respellings;  // NOLINT(google-build-using-namespace)
using enum DType;

constexpr uint32_t kNumbers = set_of(f32, i32, i64);
constexpr int64_t kHighestRank = 7;

constexpr Kernels kKernels[] = {
    {"Acos Acosh Asin Asinh Atan Atanh AveragePool BatchNormalization Ceil Conv ConvTranspose Cos Cosh DFT Det Einsum "
     "Elu "
     "Erf Exp Floor GRU Gemm GlobalAveragePool GlobalMaxPool GridSample HardSigmoid HardSwish Hardmax "
     "InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Log MatMul MaxPool Mean Mish "
     "PRelu Pow Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceMean ReduceSumSquare Resize Round "
     "Selu Sigmoid Sin Sinh Softmax Softsign Sqrt Sum Tan Tanh DepthToSpace SpaceToDepth",
     set_of(f32)},
    {"Add ArgMax ArgMin BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Clip CumSum Div Equal Greater GreaterOrEqual Less "
     "LessOrEqual Max Min Mod Mul Pad Range ReduceMax ReduceMin ReduceProd ReduceSum ScatterElements ScatterND Sub "
     "TopK "
     "Abs Neg Relu Sign Trilu Where GatherElements GatherND",
     kNumbers},
    {"And Concat ConstantOfShape Expand Flatten Gather If Loop Not Or Reshape Slice Split Squeeze Tile "
     "Transpose "
     "Unsqueeze Xor",
     kNumbers | set_of(boolean, u8)},
    {"Cast Identity Shape Size", kNumbers | set_of(boolean, u8, i8, f16, f64)},
};

bool pads_past_its_kernel(const Node& node) {
  if (!node.attributes.has("pads")) return false;
  const Window window = window_in(node);
  for (size_t side = 0; side < window.pads.size(); ++side) {
    if (!window.span(side % window.rank()).is_at_least(window.pads[side] + 1)) return true;
  }
  return false;
}

bool has_slopes_off_the_channels(const Node& node) {
  const Value* slopes = node.input(1);
  if (!slopes->constant()) return true;
  const int64_t channel_axis = 1 - node.input(0)->rank();
  const bool reaches_channels = channel_axis < 0 && slopes->rank() >= -channel_axis;
  return slopes->constant()->size() != (reaches_channels ? slopes->dim(channel_axis).value() : 1);
}

bool samples_off_the_corner(const Node& node) {
  const auto text = [&](std::string_view name) { return node.attributes.get<std::string>(name, ""); };
  return text("mode") != "linear" &&
         (text("coordinate_transformation_mode") != "asymmetric" || text("nearest_mode") != "floor");
}

// It multiplies by the inverse of the scale. Where that was rounded down, a pixel on a border goes to the one before.
bool may_miss_a_border(const Node& node) {
  if (node.attributes.get<std::string>("mode", "") == "linear") return false;
  const auto is_safe = [](double factor) {
    return factor == std::floor(factor) && static_cast<float>(1 / factor) * factor >= 1;
  };
  if (node.input(2) && node.input(2)->constant())
    return !std::ranges::all_of(node.input(2)->constant()->to_doubles(), is_safe);
  for (int64_t axis = 2; axis < node.output()->rank(); ++axis) {
    const auto from = node.input(0)->dim(axis).fixed();
    const auto to = node.output()->dim(axis).fixed();
    if (!from || !to) return true;
    if (std::gcd(*from, *to) > 1 && !is_safe(static_cast<double>(*to) / static_cast<double>(*from))) return true;
  }
  return false;
}

bool may_interpolate_one_pixel(const Node& node) {
  const Value* x = node.input(0);
  return node.attributes.get<std::string>("mode", "") == "linear" && x->rank() == 4 &&
         !(x->dim(2).is_at_least(2) && x->dim(3).is_at_least(2));
}

bool may_outnumber_its_rows(const Node& node) {
  const auto axis = node.attributes.get<int64_t>("axis", 0);
  return !(node.input(0)->dim(axis) - node.input(1)->dim(axis)).is_at_least(0);
}

bool is_unusual_cell(const Node& node) {
  const Attributes& attributes = node.attributes;
  const auto is_known = [&](size_t index) { return !node.input(index) || node.input(index)->constant(); };
  return has_lengths(node) || has_peepholes(node) || attributes.has("activations") || attributes.has("clip") ||
         attributes.has("input_forget") || attributes.get<std::string>("direction", "") == "reverse" || !is_known(1) ||
         !is_known(2) || !is_known(3);
}

// It multiplies by a slope of 0, which makes that NaN.
bool may_rectify_minus_infinity(const Node& node) {
  const Node* producer = node.input(0)->producer();
  return is_floating(node.output()->dtype()) && (!producer || is_among(producer->op, "Log Pad ReduceMax Where"));
}

constexpr Fault kFaultsOfEveryVersion[] = {
    {"", has_empty_tensor, "on an empty tensor"},
    {"LSTM GRU", is_unusual_cell, "backwards, or with lengths, peepholes or other activations", cell_in_a_loop},
    {"Conv Gemm MatMul", [](const Node& node) { return node.input(0)->uniform_value() == 0.0; }, "on a constant",
     layer_of_zeros},
    {"Conv ConvTranspose MaxPool AveragePool", [](const Node& node) { return node.input(0)->constant() != nullptr; },
     "on a constant"},
    {"Relu", may_rectify_minus_infinity, "on what may be minus infinity", activation_by_definition},
    {"Conv", pads_past_its_kernel, "with padding as wide as its kernel", padded_apart},
    {"ConvTranspose", has_run_time_operand, "with weights that are known only at run time"},
    {"MaxPool", gives_indices, "with indices", indices_by_taps},
    {"MaxPool", pads_after_a_pad, "with padding after a Pad", padded_apart},
    {"GlobalAveragePool GlobalMaxPool", [](const Node& node) { return node.input(0)->rank() > 4; }, "in 3-D",
     global_pool_by_reduction},
    {"MatMul", has_vector_operand, "of a vector", product_of_matrices},
    {"PRelu", has_slopes_off_the_channels, "with slopes that are not one constant a channel", activation_by_definition},
    {"Resize", resizes_more_than_an_image, "of other axes than an image's height and width", resize_by_gathers},
    {"Resize", [](const Node&) { return true; }, "before opset 11", resize_by_gathers, "", 10},
    {"Resize", samples_off_the_corner, "with this way of sampling", resize_by_gathers},
    {"Resize", may_miss_a_border, "by a factor whose inverse is rounded", resize_by_gathers},
    {"Resize", may_interpolate_one_pixel, "of an axis that may be one pixel long", resize_of_two_pixels},
    {"ScatterElements", may_outnumber_its_rows, "with more updates than rows", scatter_into_longer},
    {"Cast", may_wrap, "of integers that may not fit", cast_of_wrapped_numbers},
    {"Cast", [](const Node& node) { return has_type(node, set_of(string, bf16, u16, i16, u32, u64)); },
     "with this type"},
};

// Layers keep their channels in blocks of eight, filled up with zeros, and the ops after them keep that layout.
bool may_be_in_blocks(const Value* value, int steps) {
  const Node* node = value ? value->producer() : nullptr;
  if (!node || !value->has_rank() || value->rank() < 3) return false;
  if (!is_elementwise(node->op) && !is_among(node->op, "Concat Identity Pad Slice Split")) {
    return is_among(node->op,
                    "AveragePool BatchNormalization Conv ConvTranspose GlobalAveragePool GlobalMaxPool "
                    "InstanceNormalization MaxPool Resize");
  }
  return steps == 0 ||
         std::ranges::any_of(node->inputs(), [&](const Value* input) { return may_be_in_blocks(input, steps - 1); });
}

bool is_in_blocks(const Value* value) { return may_be_in_blocks(value, 8); }

bool spreads_one_channel(const Node& node) {
  const auto is_single = [&](const Value* input) {
    return input->rank() == node.output()->rank() && input->dim(1) == 1 && is_in_blocks(input);
  };
  return node.output()->rank() > 2 && node.output()->dim(1) != 1 && std::ranges::any_of(node.inputs(), is_single);
}

// The next layer multiplies the filling by 0, which does not undo an infinity or a NaN.
bool spoils_the_filling(const Node& node) {
  if (node.output()->rank() < 3 || floor_mod(node.output()->dim(1), 8) == 0) return false;
  if (node.op == "Div" || node.op == "Mod") return is_in_blocks(node.input(1));
  return std::ranges::any_of(node.inputs(), is_in_blocks);
}

// A body does not know of those blocks.
bool has_more_than_arithmetic(const Graph* region) {
  for (const Node* node = region->first(); node; node = node->next()) {
    if (std::ranges::any_of(node->regions(), has_more_than_arithmetic)) return true;
    if (!is_elementwise(node->op) && !is_among(node->op, "Gather Gemm Identity If MatMul Slice")) return true;
  }
  return false;
}

// A condition is tested a turn off. A variable cannot be the graph's output, and no node knows a scanned result's rank.
bool is_more_than_a_plain_loop(const Node& node) {
  const size_t variables = node.inputs().size() - 2;
  const auto is_misused = [&](const Value* result) {
    return std::ranges::any_of(result->uses(), [&](const Use& use) {
      return (use.node == &use.node->graph()->exit()) == (result->output_index() < variables);
    });
  };
  return !is_counted(node) || node.graph()->owner() || has_more_than_arithmetic(node.regions()[0]) ||
         std::ranges::any_of(node.outputs(), is_misused);
}

// Past 44 the exponential inside it overflows.
bool may_overflow_tanh(const Node& node) {
  const Range range = range_of(node.input(0));
  return range.lowest < -40 || range.highest > 40;
}

constexpr Fault kFaults[] = {
    {"Conv MaxPool AveragePool",
     [](const Node& node) { return node.attributes.get<std::string>("auto_pad", "") == "SAME_UPPER"; },
     "with SAME padding and a stride, at an unknown size", padded_apart},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare",
     [](const Node& node) { return node.output()->rank() == 0; }, "that gives a scalar", reduce_as_one_row},
    {"AveragePool", is_dilated, "with dilations", average_by_convolving},
    {"GRU", [](const Node& node) { return node.outputs().size() < 2; }, "without its last state", cell_in_a_loop},
    {"Slice", [](const Node& node) { return node.input(0)->constant() != nullptr; }, "of a constant"},
    {"Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Pow Sub Sum", spreads_one_channel,
     "that spreads one channel of a layer over several", behind_a_unit_axis},
    {"Acos Acosh Asin Atanh Div Log Mod Pow Reciprocal Sqrt", spoils_the_filling,
     "on a layer's channels, unless they come in eights", behind_a_unit_axis},
    {"Tanh", may_overflow_tanh, "on numbers past 44", bounded_tanh},
    {"Abs Neg Relu Sign", [](const Node& node) { return is_integer(node.output()->dtype()); }, "on integers",
     activation_by_definition},
    {"Transpose", [](const Node& node) { return node.output()->rank() > kHighestRank; }, "of more than 7 axes"},
    {"Loop", is_more_than_a_plain_loop, "but for a plain count of plain arithmetic", unrolled},
    {"If", [](const Node& node) { return std::ranges::any_of(node.regions(), has_more_than_arithmetic); },
     "with more than arithmetic in a branch", both_branches},
};

std::string_view end_fault(const Value& end, bool /*is_input*/) {
  if (is_empty(&end)) return "that is empty";
  return holds(kNumbers | set_of(boolean, u8, i8, f16, f64), end.dtype()) ? "" : "of this type";
}

Runtime describe() {
  Runtime runtime{.name = "opencv",
                  .title = "OpenCV 5",
                  .version = "5.0",
                  .topic = {"for_opencv"},
                  .quirks = {Quirk::no_wide_integers, Quirk::no_computed_constants},
                  .end_fault = end_fault,
                  .freezes_defaults = true};
  runtime.add(kKernels);
  runtime.add(kFaultsOfEveryVersion);
  runtime.add(kFaults);
  return runtime;
}

}  // namespace

std::span<const Fault> faults_of_every_opencv() { return kFaultsOfEveryVersion; }

const Runtime& opencv_runtime() {
  static const Runtime described = describe();
  return described;
}

}  // namespace pb2onnx
