// TensorFlow spells a dilated convolution as SpaceToBatchND, a plain one, and BatchToSpaceND. Translated as they stand,
// the two cost dozens of nodes a layer and several copies of the image. Once dilated_region.h has proved that it may,
// this pass emits the nodes between them again on the whole image, with each window dilated by the block.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>

#include "ir/build/window.h"
#include "ir/op_traits.h"
#include "passes/dilated_region.h"
#include "passes/passes.h"

namespace pb2onnx::passes {
namespace {

using Role = RegionStep::Role;

constexpr Topic kTopic{"dilated_conv"};

// The part of a batched value's image that a new value holds.
struct Image {
  Value* value;
  Ints trim;
};

Ints difference(Ints minuend, const Ints& subtrahend) {
  for (size_t side = 0; side < minuend.size(); ++side) minuend[side] -= subtrahend[side];
  return minuend;
}

// Pads with zeros where an amount is positive, and cuts where it is negative.
Value* change_ends(Builder& builder, Value* x, const Ints& axes, const Ints& amounts) {
  const size_t count = axes.size() - 1;
  Ints pads(2 * x->rank(), 0);
  Ints starts;
  Ints ends;
  Ints cut_axes;
  for (size_t i = 0; i < count; ++i) {
    const int64_t front = amounts[i];
    const int64_t back = amounts[i + count];
    pads[axes[i + 1]] = std::max<int64_t>(front, 0);
    pads[axes[i + 1] + x->rank()] = std::max<int64_t>(back, 0);
    if (front >= 0 && back >= 0) continue;
    starts.push_back(std::max<int64_t>(-front, 0));
    ends.push_back(back < 0 ? back : kToEnd);
    cut_axes.push_back(axes[i + 1]);
  }
  x = builder.pad(x, pads);
  return cut_axes.empty() ? x : builder.slice(x, starts, ends, cut_axes);
}

class Rebuilder {
 public:
  Rebuilder(Rewriter& rewriter, const Ints& block) : rewriter_(&rewriter), block_(&block) {}

  void rebuild(const RegionStep& step) {
    const Node& node = *step.node;
    if (step.role == Role::source) {
      record(node, {node.input(0)}, step.padding);
    } else if (step.role == Role::padding) {
      Image image = images_.at(node.input(0));
      for (size_t side = 0; side < image.trim.size(); ++side) image.trim[side] += step.padding[side];
      record(node, {image.value}, image.trim);
    } else if (step.role == Role::movement) {
      const Image image = images_.at(node.input(0));
      Values inputs = node.inputs();
      inputs[0] = image.value;
      record(node, rewriter_->emit_like(node, inputs), image.trim);
    } else if (step.role == Role::window) {
      record(node, {dilate(step)}, step.needed);
    } else {
      Values inputs = node.inputs();
      for (const size_t i : step.batched_inputs) inputs[i] = trimmed(node.input(i), step.axes, step.needed);
      record(node, rewriter_->emit_like(node, inputs), step.needed);
    }
  }

  Value* trimmed(const Value* batched, const Ints& axes, const Ints& trim) {
    const Image& image = images_.at(batched);
    return change_ends(*rewriter_, image.value, axes, difference(image.trim, trim));
  }

 private:
  void record(const Node& node, const Values& values, const Ints& trim) {
    for (size_t i = 0; i < values.size(); ++i) images_[node.output(i)] = {.value = values[i], .trim = trim};
  }

  Value* dilate(const RegionStep& step) {
    const Node& node = *step.node;
    const bool is_pool = kind_of(node.op) == OpKind::pool;
    const bool is_transposed = node.op == "ConvTranspose";
    const Image& image = images_.at(node.input(0));
    Window window = window_of(node.attributes, is_pool ? nullptr : node.input(1));
    const size_t count = block_->size();
    for (size_t i = 0; i < count; ++i) window.dilations[step.axes[i + 1] - 2] *= (*block_)[i];

    // A convolution's own pads supply the zeros that it needs around the image. A pool's pads are not zeros.
    Ints zeros = difference(image.trim, step.needed_of_input());
    const bool absorbs = !is_pool && std::ranges::none_of(zeros, [](int64_t amount) { return amount < 0; });
    for (size_t side = 0; side < 2 * count; ++side) {
      const auto axis = static_cast<size_t>(step.axes[1 + (side % count)] - 2);
      const int64_t reach = is_transposed ? window.span(axis).value() - 1 : zeros[side];
      const int64_t absorbed = absorbs ? std::min(zeros[side], reach) : 0;
      window.pads[axis + (side / count * window.rank())] = is_transposed ? reach - absorbed : absorbed;
      zeros[side] -= absorbed;
    }
    Values inputs = node.inputs();
    inputs[0] = change_ends(*rewriter_, image.value, step.axes, zeros);
    if (node.op == "MaxPool") return max_pool(*rewriter_, inputs[0], window);
    if (node.op == "AveragePool") return average_pool(*rewriter_, inputs[0], window);

    Attributes attributes = attributes_of(window);
    for (const char* name : {"group", "output_padding"}) {
      if (const Attribute* kept = node.attributes.find(name)) attributes.set(name, *kept);
    }
    return rewriter_->emit(node.op, inputs, std::move(attributes));
  }

  Rewriter* rewriter_;
  const Ints* block_;
  std::unordered_map<const Value*, Image> images_;
};

std::string describe_merge(const DilatedRegion& region) {
  Strings ops{"SpaceToBatchND"};
  Strings results;
  std::string name;
  for (const RegionStep& step : region.steps) {
    if (step.role != Role::window) continue;
    const Node* origin = step.node->origins.empty() ? step.node : step.node->origins.back();
    ops.push_back(step.node->op);
    results.push_back(step.node->op);
    if (name.empty() && !origin->name.empty()) name = cat(" (", origin->name, ")");
  }
  if (results.empty()) return "Removed {ops} ({name}), which undo each other";
  ops.emplace_back("BatchToSpaceND");
  const std::string made = results.size() == 1 ? cat("one ", results.front()) : in_words(results);
  return cat("Merged ", in_words(ops), name, " into ", made, " with dilations ", join(region.block, "×"));
}

Outcome merge(Node& batch_to_space, Rewriter& rewriter) {
  const RegionProof proof = prove_region(batch_to_space, rewriter.target());
  if (!proof.region) return proof.objection.empty() ? no_match() : decline(proof.objection);
  const DilatedRegion& region = *proof.region;
  std::string sentence = describe_merge(region);

  Rebuilder rebuilder(rewriter, region.block);
  for (const RegionStep& step : region.steps) rebuilder.rebuild(step);
  const RegionStep& last = region.steps.back();
  rewriter.replace(batch_to_space, rebuilder.trimmed(batch_to_space.input(0), last.axes, last.needed));
  return applied(std::move(sentence));
}

}  // namespace

void merge_dilations(Rewriter& rewriter) {
  const std::array rules{Rule{.topic = kTopic, .ops = {"BatchToSpaceND"}, .apply = merge}};
  rewriter.run(rules);
}

}  // namespace pb2onnx::passes
