#include "target/onnxruntime.h"

#include <algorithm>

#include "ir/build/all_axes.h"
#include "target/onnxruntime_optimiser.h"

namespace pb2onnx::onnxruntime {
namespace {

constexpr Kernel kLesserKernels[] = {
#define KERNEL(op, since, exists, ...) {#op, since, exists, {__VA_ARGS__}},
#include "target/onnxruntime_kernels.gen.inc"
#undef KERNEL
};

// Of each block of strings, Gather copies only the first. So gather their places, and then each string.
Outcome gather_single_strings(Node& node, Rewriter& rewriter) {
  Value* x = node.input(0);
  const auto axis = node.attributes.get<int64_t>("axis", 0);
  if (x->dtype() != DType::string || axis == -1 || (x->has_rank() && axis == x->rank() - 1)) return no_match();
  Value* places = rewriter.reshape(rewriter.range(0, rewriter.element_count(x)), rewriter.shape(x));
  rewriter.replace(node, rewriter.gather(rewriter.flatten(x), rewriter.gather(places, node.input(1), axis), -1));
  return applied("Gathered the strings of {name} one by one, as ONNX Runtime needs");
}

// The optimiser moves a Transpose through a Resize as if it had no `axes`, and the model then fails to load.
// It adds Transposes of its own, round quantised layers for one, so no Resize is safe.
Outcome resize_all_axes(Node& node, Rewriter& rewriter) {
  Value* result = resize_on_all_axes(node, rewriter);
  if (!result) return no_match();
  rewriter.replace(node, result);
  return applied("Gave Resize ({name}) the size of every axis, as ONNX Runtime needs");
}

// The optimiser takes a Pad of zeros for a MaxPool's own padding, which is wrong where values are negative.
// An AveragePool then does not load if the Pad is as wide as its window.
// It leaves a pool alone that has `auto_pad`, or that gives its indices too.
Outcome keep_apart_from_pad(Node& pool, Rewriter& rewriter) {
  const Node* cast = pool.input(0)->producer_if("Cast");
  if (!(cast ? cast : &pool)->input(0)->producer_if("Pad") || pool.attributes.has("auto_pad")) return no_match();
  const Ints pads = pool.attributes.get("pads", Ints{});
  if (std::ranges::count(pads, 0) == std::ssize(pads) && pool.attributes.get<int64_t>("ceil_mode", 0) == 0) {
    rewriter.set_op(pool, pool.op, Attributes(pool.attributes).erase("pads").set("auto_pad", "VALID"));
  } else if (pool.op == "MaxPool" && pool.outputs().size() == 1) {
    const Type& type = pool.output()->type;
    const std::vector<Type> with_indices{type, {DType::i64, type.shape}};
    rewriter.replace(pool, rewriter.emit_typed(pool.op, pool.inputs(), pool.attributes, with_indices).output());
  } else {
    return no_match();
  }
  return applied(
      cat("Wrote ", pool.op, " ({name}) so that ONNX Runtime does not take the Pad before it for its own padding"));
}

Runtime describe() {
  using enum Quirk;
  Runtime runtime{
      .name = "onnxruntime",
      .title = "ONNX Runtime",
      .version = "1.26",
      .quirks = {empty_mean_is_zero, narrow_pool_padding, resizes_only_images, no_float64_cells, alpha_by_direction,
                 no_steps_give_zeros},
      .preferences = {quick_only_in_2d},
      .workarounds = {{kTopic, {"Resize"}, resize_all_axes}, {kTopic, {"Gather"}, gather_single_strings}},
      .last_workarounds = {{kTopic, {"AveragePool", "MaxPool"}, keep_apart_from_pad}},
  };
  add_optimiser_workarounds(runtime.workarounds);
  return runtime;
}

}  // namespace

const Runtime& runtime() {
  static const Runtime described = [] {
    Runtime all = describe();
    add_quantised_workarounds(all.last_workarounds);
    return all;
  }();
  return described;
}

const Kernel* lesser_kernel(const OpVersion& version) {
  static const std::vector<const Kernel*> by_version = [] {
    std::vector<const Kernel*> kernels;
    // The two tables are in one order.
    std::span<const Kernel> rest = kLesserKernels;
    for (const OpVersion& each : all_op_versions()) {
      const bool is_listed = !rest.empty() && rest[0].op == each.op && rest[0].since == each.since;
      kernels.push_back(is_listed ? rest.data() : nullptr);
      if (is_listed) rest = rest.subspan(1);
    }
    return kernels;
  }();
  return by_version[&version - all_op_versions().data()];
}

}  // namespace pb2onnx::onnxruntime
