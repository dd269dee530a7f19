// Keras 3 upsamples with tf.repeat, which is ExpandDims, Tile and Reshape for each axis, and the Object Detection API
// stacks copies. One nearest Resize does the work of all of them, and is what runtimes expect between convolutions.
#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "passes/passes.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kTopic{"upsampling"};
constexpr int64_t kLargestFactor = 1024;

const Attributes& nearest_attributes() {
  static const Attributes kAttributes{
      {"mode", "nearest"}, {"nearest_mode", "floor"}, {"coordinate_transformation_mode", "asymmetric"}};
  return kAttributes;
}

// Where `x` is itself upsampled by whole factors for this use alone, those factors join `scales`.
Value* absorb_earlier_resize(Value* x, std::vector<double>& scales) {
  const Node* resize = x->producer_if("Resize");
  if (resize == nullptr || resize->attributes != nearest_attributes() || resize->input(2) == nullptr) return x;
  const auto is_data_use = [](const Use& use) { return use.node->op != "Shape"; };
  if (resize->input(2)->constant() == nullptr || std::ranges::count_if(x->uses(), is_data_use) != 1) return x;
  const std::vector<double> earlier = resize->input(2)->constant()->to_doubles();
  for (size_t axis = 0; axis < scales.size(); ++axis) {
    if (scales[axis] != 1 && earlier.at(axis) != 1) return x;
  }
  for (size_t axis = 0; axis < scales.size(); ++axis) scales[axis] *= earlier.at(axis);
  return resize->input(0);
}

// The axes to unsqueeze, none or one, to get from `dims` to `wanted`. The next axis's ExpandDims has by now merged
// into this one's Reshape.
std::optional<Ints> added_unit_axes(const Dims& dims, const Dims& wanted) {
  if (dims == wanted) return Ints{};
  const auto [rest, added] = std::ranges::mismatch(dims, wanted);
  if (added == wanted.end() || *added != 1 || !std::equal(rest, dims.end(), added + 1, wanted.end())) {
    return std::nullopt;
  }
  return Ints{added - wanted.begin()};
}

Value* resized(Builder& builder, Value* x, const std::vector<double>& scales) {
  Value* factors = builder.constant(Tensor::from_doubles(DType::f32, {std::ssize(scales)}, scales));
  return builder.emit("Resize", {x, nullptr, factors}, nearest_attributes());
}

// Each stack of copies stands right behind the axis that it repeats, and the Reshape merges the two.
Outcome stacks_to_resize(Node& reshape, Rewriter& rewriter) {
  Value* x = reshape.input(0);
  if (!x->has_rank() || !reshape.output()->has_rank() || x->dtype() != DType::f32) return no_match();
  std::vector<double> scales(x->rank(), 1);
  while (const Node* stack = x->producer_if("Concat")) {
    const Node* unsqueeze = stack->input(0)->producer_if("Unsqueeze");
    const int64_t axis = normalise_axis(stack->attributes.get<int64_t>("axis"), x->rank());
    const auto copies = std::ssize(stack->inputs());
    if (!unsqueeze || unsqueeze->input(1)->ints() != Ints{axis} || axis < 2 ||
        std::ranges::count(stack->inputs(), stack->input(0)) != copies)
      break;
    scales[axis - 1] *= scales[axis] * static_cast<double>(copies);
    scales.erase(scales.begin() + axis);
    x = unsqueeze->input(0);
  }
  if (x == reshape.input(0) || x->rank() < 3 || x->rank() > 5 || scales.back() != 1) return no_match();
  Dims repeated = x->dims();
  for (size_t axis = 0; axis < scales.size(); ++axis)
    repeated[axis] = repeated[axis] * static_cast<int64_t>(scales[axis]);
  const auto unit_axes = added_unit_axes(repeated, reshape.output()->dims());
  if (!unit_axes) return no_match();
  rewriter.replace(reshape, rewriter.unsqueeze(resized(rewriter, x, scales), *unit_axes));
  return applied("Replaced the stacked copies of each pixel ({name}) by a nearest Resize");
}

Outcome repeat_to_resize(Node& reshape, Rewriter& rewriter) {
  const Node* tile = reshape.input(0)->producer_if("Tile");
  if (tile == nullptr || !tile->input(0)->has_rank() || !reshape.output()->has_rank()) return no_match();
  const auto repeats = tile->input(1)->ints();
  const int64_t rank = tile->input(0)->rank() - 1;
  if (!repeats || std::ssize(*repeats) != rank + 1 || rank < 3 || rank > 5) return no_match();
  const int64_t added_axis = std::ranges::max_element(*repeats) - repeats->begin();
  const int64_t factor = (*repeats)[added_axis];
  Value* expanded = tile->input(0);
  if (std::ranges::count(*repeats, 1) != rank || factor < 2 || factor > kLargestFactor) return no_match();
  if (added_axis < 2 || expanded->dim(added_axis) != 1) return no_match();

  Dims original = expanded->dims();
  original.erase(original.begin() + added_axis);
  Dims repeated = original;
  repeated[added_axis - 1] = repeated[added_axis - 1] * factor;
  const auto unit_axes = added_unit_axes(repeated, reshape.output()->dims());
  if (!unit_axes) return no_match();
  if (expanded->dtype() != DType::f32) return decline(cat("the image is ", expanded->dtype(), ", not float32"));

  const Node* unsqueeze = expanded->producer_if("Unsqueeze");
  const bool is_direct = unsqueeze != nullptr && unsqueeze->input(0)->type.shape == original;
  std::vector<double> scales(rank, 1);
  scales[added_axis - 1] = static_cast<double>(factor);
  Value* x = is_direct ? absorb_earlier_resize(unsqueeze->input(0), scales) : rewriter.squeeze(expanded, {added_axis});
  rewriter.replace(reshape, rewriter.unsqueeze(resized(rewriter, x, scales), *unit_axes));
  return applied(cat("Replaced the repeating of each pixel ", factor, " times ({name}) by a nearest Resize"));
}

}  // namespace

void recognise_upsampling(Rewriter& rewriter) {
  // Without convolutions a repeat is of something else, such as attention heads, which not every runtime can resize.
  const Census& census = rewriter.census();
  if (census.count("Conv") + census.count("ConvTranspose") == 0) return;
  const std::array rules{Rule{.topic = kTopic, .ops = {"Reshape"}, .apply = repeat_to_resize},
                         Rule{.topic = kTopic, .ops = {"Reshape"}, .apply = stacks_to_resize}};
  rewriter.run(rules);
}

}  // namespace pb2onnx::passes
