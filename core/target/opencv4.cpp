// OpenCV 4's dnn module. It holds every tensor in float32, so a Cast does nothing; it holds a vector as a column;
// and it works out shapes once, as it loads, with 1 for an unknown batch.
#include <algorithm>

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
constexpr double kLargestExactFloat = 0x1p24;

constexpr Kernels kKernels[] = {
    {"Acos Acosh Asin Asinh Atan Atanh AveragePool BatchNormalization Ceil Conv ConvTranspose Cos Cosh Einsum Elu Erf "
     "Exp "
     "Floor Gemm GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish InstanceNormalization LRN LSTM "
     "LayerNormalization LeakyRelu Log MatMul MaxPool Mean Mish PRelu Pow Reciprocal ReduceMean Resize Round Selu "
     "Sigmoid Sin Sinh Softmax Softsign Sqrt Sum Tan Tanh",
     set_of(f32)},
    {"Abs Add ArgMax ArgMin CumSum Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Neg ReduceMax "
     "ReduceMin "
     "Clip Pad ReduceProd ReduceSum Relu ScatterElements ScatterND Sign Sub TopK Where",
     kNumbers},
    {"Concat DepthToSpace Expand Flatten Gather GatherElements Not Slice SpaceToDepth Split Squeeze Transpose "
     "Unsqueeze",
     kNumbers | set_of(boolean)},
    {"Reshape", ~set_of(string)},
    {"Cast Identity", kNumbers | set_of(boolean, u8, i8, f16, f64)},
};

constexpr std::string_view kBroadcasting =
    "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Pow Sub Sum Where";

bool cannot_follow_unknown_sizes(const Node& node) {
  if (!has_unknown_size(node)) return false;
  const auto has_only_a_batch = [](const Value* value) {
    return !value || value->constant() ||
           (value->has_rank() && value->rank() > 0 && !value->dim(0).is_fixed() &&
            std::all_of(value->dims().begin() + 1, value->dims().end(), std::mem_fn(&Dim::is_fixed)));
  };
  if (!std::ranges::all_of(node.inputs(), has_only_a_batch) || !std::ranges::all_of(node.outputs(), has_only_a_batch)) {
    return true;
  }
  const bool keeps_batch = node.input(0)->rank() > 0 && node.input(0)->dim(0) == node.output()->dim(0);
  if (!keeps_batch && !is_among(node.op, kBroadcasting)) return true;
  return !is_elementwise(node.op) &&
         !is_among(node.op,
                   "ArgMax ArgMin AveragePool BatchNormalization Concat Conv ConvTranspose DepthToSpace Flatten Gemm "
                   "GlobalAveragePool "
                   "GlobalMaxPool Identity InstanceNormalization LRN LayerNormalization MatMul MaxPool Pad ReduceMax "
                   "ReduceMean "
                   "ReduceSum Reshape Resize Slice Softmax SpaceToDepth Split Transpose");
}

// As it loads, it computes only these in advance, and makes a layer without an input of the others.
bool is_unfolded_constant(const Node& node) {
  return std::ranges::all_of(node.inputs(), [](const Value* input) { return !input || input->constant(); }) &&
         !is_among(node.op, kBroadcasting) &&
         !is_among(node.op, "Cast Concat Expand Gather Identity MatMul Reshape Transpose");
}

bool has_bool_constant(const Node& node) {
  return std::ranges::any_of(
      node.inputs(), [](const Value* input) { return input && input->constant() && input->dtype() == boolean; });
}

bool has_unequal_pads(const Node& node) {
  const Ints pads = node.attributes.get("pads", Ints{});
  const auto* middle = pads.begin() + (pads.size() / 2);
  return !std::equal(pads.begin(), middle, middle);
}

// The quick depthwise kernel takes at most one pixel of padding, and an image wider than its window.
bool is_past_the_depthwise_kernel(const Node& node) {
  const Ints pads = node.attributes.get("pads", Ints{});
  if (all_equal(pads, 0) || node.input(1)->dim(1) != 1) return false;
  const Window window = window_in(node);
  if (!std::ranges::all_of(window.kernel, [](Dim size) { return size == 3; })) return false;
  const auto is_small = [](Dim size) { return !size.is_at_least(4); };
  return window.is_dilated() || std::ranges::max(pads) > 1 ||
         std::ranges::any_of(spatial_dims(node.input(0)), is_small);
}

bool may_leave_a_remainder(const Node& node) {
  const Node* difference = node.input(0)->producer_if("Sub");
  const Node* remainder = difference ? difference->input(1)->producer_if("Mod") : nullptr;
  const bool is_exact =
      remainder && remainder->input(0) == difference->input(0) && remainder->input(1) == node.input(1);
  return is_integer(node.output()->dtype()) && !is_exact;
}

bool mirrors_more_than_an_image(const Node& node) {
  if (node.attributes.get<std::string>("mode", "constant") == "constant") return false;
  const Ints pads = node.input(1)->ints().value_or(Ints{});
  return pads.size() != 8 || !all_equal({pads[0], pads[1], pads[4], pads[5]}, 0);
}

bool has_negative(const Value* list) {
  return list && std::ranges::any_of(list->ints().value_or(Ints{}), [](int64_t number) { return number < 0; });
}

bool reduces_all_axes(const Node& node) {
  const Value* x = node.input(0);
  const bool is_one_row = x->rank() == 2 && x->dim(0) == 1 && node.input(1) && node.input(1)->dim(0) == 1;
  return !is_one_row && node.output()->rank() > 0 && (!node.input(1) || node.input(1)->dim(0) == x->rank());
}

constexpr Fault kFaults[] = {
    {"Squeeze Unsqueeze", has_unknown_size, "at an unknown size", reshape_of_any_batch},
    {"", cannot_follow_unknown_sizes, "at an unknown size"},
    {"", needs_rows, "on a vector or a scalar", on_rows},
    {"", is_unfolded_constant, "on a constant"},
    {"", has_bool_constant, "on a constant of bools", without_bool_constants},
    {"Clip", [](const Node& node) { return is_integer(node.output()->dtype()); }, "on integers", clip_by_extremes},
    {"Pad", [](const Node& node) { return node.input(2) && is_integer(node.output()->dtype()); },
     "of integers with a filling", pad_by_choice},
    {"Clip", has_run_time_operand, "with bounds that are known only at run time", clip_by_extremes},
    {"Pad", [](const Node& node) { return node.input(2) && !node.input(2)->constant() && node.input(1)->constant(); },
     "with a filling that is known only at run time", pad_by_choice},
    {"CumSum Expand Pad ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Reshape Resize Slice Split Squeeze TopK "
     "Unsqueeze "
     "BatchNormalization InstanceNormalization",
     has_run_time_operand, "with an operand that is known only at run time"},
    {"Add Sub Mul Div Mod Equal", [](const Node& node) { return has_constant_beyond(node, kLargestExactFloat); },
     "on integers of more than 24 bits"},
    {"Div", may_leave_a_remainder, "on integers", exact_division},
    {"Cast", [](const Node& node) { return node.output()->dtype() == boolean && node.input(0)->dtype() != boolean; },
     "to bool", cast_by_comparing},
    {"Cast", [](const Node& node) { return is_integer(node.output()->dtype()) && !range_of(node.input(0)).is_whole; },
     "of fractions to integers", cast_of_whole_numbers},
    {"ConvTranspose MaxPool AveragePool", [](const Node& node) { return node.input(0)->rank() == 3; }, "in 1-D",
     with_unit_height},
    {"Conv", [](const Node& node) { return node.input(0)->rank() == 3 && has_unequal_pads(node); },
     "in 1-D with unequal pads", with_unit_height},
    {"Conv", is_past_the_depthwise_kernel, "depthwise, with this padding", padded_apart},
    {"ConvTranspose", [](const Node& node) { return node.input(0)->rank() > 4; }, "in 3-D"},
    {"ConvTranspose", has_unequal_pads, "with unequal pads", cropped_apart},
    {"ConvTranspose", is_dilated, "with dilations", with_spread_kernel},
    {"MaxPool", is_dilated, "with dilations", max_pool_by_taps},
    {"AveragePool", is_dilated, "with dilations", average_by_convolving},
    {"AveragePool", [](const Node& node) { return node.attributes.get<int64_t>("count_include_pad", 0) != 0; },
     "that counts its padding", padded_apart},
    {"Pad", [](const Node& node) { return has_negative(node.input(1)); }, "with negative pads", pad_after_cropping},
    {"Pad", mirrors_more_than_an_image, "that mirrors other axes than an image's height and width", pad_by_gathers},
    {"Slice", [](const Node& node) { return has_negative(node.input(4)); }, "backwards", slice_by_gathers},
    {"Unsqueeze", [](const Node& node) { return node.output()->rank() > node.input(0)->rank() + 1; }, "of several axes",
     unsqueeze_by_single_axes},
    {"ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum", reduces_all_axes, "over all axes", reduce_as_one_row},
    {"TopK", [](const Node& node) { return node.output()->dims() == node.input(0)->dims(); }, "of a whole axis"},
};

std::string_view end_fault(const Value& end, bool is_input) {
  if (is_input && !end.is_used()) return "that nothing uses";
  if (is_empty(&end)) return "that is empty";
  if (end.constant()) return "that is a constant";
  return holds(kNumbers | set_of(u8, i8, f16, f64), end.dtype()) || (!is_input && end.dtype() == boolean)
             ? ""
             : "of this type";
}

Runtime describe() {
  Runtime runtime{.name = "opencv4",
                  .title = "OpenCV 4",
                  .version = "4.13",
                  .topic = {"for_opencv"},
                  .quirks = {Quirk::no_wide_integers, Quirk::no_computed_constants, Quirk::no_shared_constants},
                  .end_fault = end_fault,
                  .freezes_defaults = true};
  runtime.add(kKernels);
  runtime.add(faults_of_every_opencv());
  runtime.add(kFaults);
  return runtime;
}

}  // namespace

const Runtime& opencv4_runtime() {
  static const Runtime described = describe();
  return described;
}

}  // namespace pb2onnx
