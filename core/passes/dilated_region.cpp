#include "passes/dilated_region.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/build/window.h"
#include "ir/infer/inference.h"
#include "ir/op_traits.h"

namespace pb2onnx::passes {
namespace {

using Role = RegionStep::Role;
// Why the proof fails, as a clause.
using Objection = std::optional<std::string>;

// The node as TensorFlow's graph has it.
std::string called(const Node& node) {
  if (node.origins.empty()) return cat("the ", node.op);
  return cat("the ", node.origins.back()->op, " (", node.origins.back()->name, ")");
}

bool contains(const Ints& axes, int64_t axis) { return std::ranges::find(axes, axis) != axes.end(); }

// Tells a BatchToSpaceND that stands alone from one that closes a region. Bounded, so that many stay cheap.
Node* nearest_space_to_batch(const Node& last) {
  constexpr size_t kMostVisited = 512;
  Values queue{last.input(0)};
  std::unordered_set<const Value*> seen;
  for (size_t i = 0; i < std::min(queue.size(), kMostVisited); ++i) {
    Node* node = queue[i]->producer();
    if (node == nullptr || node->op == "BatchToSpaceND" || node->op == "Shape") continue;
    if (node->op == "SpaceToBatchND") return node;
    for (Value* input : node->inputs()) {
      if (input != nullptr && seen.insert(input).second) queue.push_back(input);
    }
  }
  return nullptr;
}

// Where the axes of a result lie in the input of a Transpose, Squeeze or Unsqueeze.
std::optional<Ints> axes_before_movement(const Node& node, Ints axes) {
  if (node.op == "Transpose") return permuted(node.attributes.get<Ints>("perm"), axes);
  auto listed = node.input(1) != nullptr ? node.input(1)->ints() : std::nullopt;
  if (!listed) return std::nullopt;
  const bool squeezes = node.op == "Squeeze";
  const int64_t larger_rank = squeezes ? node.input(0)->rank() : node.output()->rank();
  for (int64_t& axis : *listed) axis = normalise_axis(axis, larger_rank);
  Ints kept = identity_permutation(larger_rank);
  erase_if(kept, [&](int64_t axis) { return contains(*listed, axis); });
  if (squeezes) return permuted(kept, axes);
  for (int64_t& axis : axes) {
    if (!contains(kept, axis)) return std::nullopt;
    axis = std::ranges::find(kept, axis) - kept.begin();
  }
  return axes;
}

// The one axis along which an op mixes or joins its input's elements.
std::optional<int64_t> working_axis(const Node& node) {
  const std::string& op = node.op;
  if (op == "BatchNormalization" || op == "LRN") return 1;
  if (op == "Softmax" || op == "LogSoftmax") return node.attributes.get<int64_t>("axis", -1);
  if (op == "Concat" || op == "Split") return node.attributes.get<int64_t>("axis", 0);
  if (op == "MatMul" && node.input(1)->constant() != nullptr && node.input(1)->rank() == 2) return -1;
  if (op == "QuantizeLinear" || op == "DequantizeLinear") {
    if (node.input(1)->has_rank() && node.input(1)->rank() > 0) return node.attributes.get<int64_t>("axis", 1);
  }
  return std::nullopt;
}

class Prover {
 public:
  Prover(Node& last, const Target& target) : last_(&last), target_(target) {}

  Objection prove(const Node& first) {
    if (auto objection = choose_axes(first)) return objection;
    if (auto objection = collect()) return objection;
    if (auto objection = check_untapped()) return objection;
    return trace_needs();
  }

  DilatedRegion take_region() { return std::move(region_); }

 private:
  const Ints& full_block() const { return last_->attributes.get<Ints>("block_shape"); }
  size_t rank() const { return region_.block.size(); }
  RegionStep& step_of(const Value* value) { return region_.steps[places_.at(value->producer())]; }

  // An axis with a block of 1 and no margins is left out: TensorFlow lists the channels so where they come first.
  Objection choose_axes(const Node& first) {
    const auto paddings = first.input(1)->contents();
    const auto crops = last_->input(1)->contents();
    if (auto objection = check_block(first)) return objection;
    if (!paddings || !crops) return "the paddings or the crops are known only at run time";
    for (size_t i = 0; i < full_block().size(); ++i) {
      const auto is_bare = [i](const Dims& margins) { return margins.at(2 * i) == 0 && margins.at((2 * i) + 1) == 0; };
      if (full_block()[i] == 1 && is_bare(*paddings) && is_bare(*crops)) continue;
      axes_.push_back(static_cast<int64_t>(i) + 1);
      region_.block.push_back(full_block()[i]);
    }
    all_crops_ = *crops;
    return std::nullopt;
  }

  Objection check_block(const Node& source) const {
    const Ints& block = source.attributes.get<Ints>("block_shape");
    if (block == full_block()) return std::nullopt;
    return cat("the blocks differ: ", join(block, "×"), " before and ", join(full_block(), "×"), " after");
  }

  // Where one side of the block's axes lies in a [M,2] of paddings or crops.
  size_t margin_index(size_t side) const {
    return (2 * static_cast<size_t>(axes_[1 + (side % rank())] - 1)) + (side / rank());
  }

  // Depth first and without recursion, so that each step lands after its inputs.
  Objection collect() {
    struct Visit {
      RegionStep step;
      size_t next_input = 0;
    };
    std::vector<Visit> path;
    const auto enter = [&](const Value* value, Ints axes) -> Objection {
      Node* node = value->producer();
      if (node == nullptr || node->graph() != last_->graph()) return "a value joins that is not from SpaceToBatchND";
      if (places_.contains(node)) {
        return step_of(value).axes == axes ? Objection() : cat(called(*node), " is used in two layouts");
      }
      path.push_back({.step = {.node = node, .axes = std::move(axes)}});
      return classify(path.back().step);
    };
    if (auto objection = enter(last_->input(0), axes_)) return objection;
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next_input < visit.step.batched_inputs.size()) {
        const Value* input = visit.step.node->input(visit.step.batched_inputs[visit.next_input++]);
        if (auto objection = enter(input, visit.step.input_axes)) return objection;
        continue;
      }
      places_[visit.step.node] = region_.steps.size();
      region_.steps.push_back(std::move(visit.step));
      path.pop_back();
    }
    return std::nullopt;
  }

  Objection classify(RegionStep& step) const {
    const Node& node = *step.node;
    const std::string& op = node.op;
    step.input_axes = step.axes;
    step.padding.assign(2 * rank(), 0);
    step.batched_inputs = {0};
    if (node.input(0) == nullptr || !node.input(0)->has_rank() || !node.output()->has_rank()) {
      return cat("the rank at ", called(node), " is unknown");
    }
    if (op == "SpaceToBatchND") return classify_source(step);
    if (op == "Conv" || op == "ConvTranspose" || op == "MaxPool" || op == "AveragePool") return classify_window(step);
    if (op == "Pad") return classify_pad(step);
    if (op == "Transpose" || op == "Squeeze" || op == "Unsqueeze") {
      const auto axes = axes_before_movement(node, step.axes);
      if (!axes) return cat(called(node), " makes one of the block's axes");
      step.role = Role::movement;
      step.input_axes = *axes;
      return std::nullopt;
    }
    if (const auto axis = working_axis(node)) {
      if (contains(step.axes, normalise_axis(*axis, node.output()->rank()))) {
        return cat(called(node), " mixes positions");
      }
      for (size_t i = 1; op == "Concat" && i < node.inputs().size(); ++i) step.batched_inputs.push_back(i);
      return std::nullopt;
    }
    if (is_elementwise(op) || op == "QuantizeLinear" || op == "DequantizeLinear") return classify_elementwise(step);
    return cat(called(node), " may mix positions");
  }

  Objection classify_source(RegionStep& step) const {
    step.role = Role::source;
    step.batched_inputs.clear();
    if (auto objection = check_block(*step.node)) return objection;
    if (step.axes != axes_) return "the axes are in another order at BatchToSpaceND";
    const auto paddings = step.node->input(1)->contents();
    if (!paddings) return "the paddings or the crops are known only at run time";
    for (size_t i = 0; i < paddings->size(); ++i) {
      const Dim rest = (*paddings)[i] - all_crops_.at(i);
      const bool is_tracked = contains(axes_, static_cast<int64_t>(i / 2) + 1);
      if (!rest.is_fixed()) return "the paddings less the crops depend on a run-time size";
      if (!is_tracked && rest != 0) return "two SpaceToBatchND pad different axes";
    }
    for (size_t side = 0; side < 2 * rank(); ++side) {
      step.padding[side] = ((*paddings)[margin_index(side)] - all_crops_[margin_index(side)]).value();
    }
    return std::nullopt;
  }

  Objection classify_window(RegionStep& step) const {
    const Node& node = *step.node;
    const bool is_pool = kind_of(node.op) == OpKind::pool;
    const bool is_transposed = node.op == "ConvTranspose";
    const Window window = window_of(node.attributes, is_pool ? nullptr : node.input(1));
    step.role = Role::window;
    step.pads_with_zeros = !is_pool;
    if (step.axes[0] != 0 || contains(step.axes, 1)) return cat(called(node), " works on other axes than the block's");
    for (size_t i = 0; i < rank(); ++i) {
      if (window.strides[step.axes[i + 1] - 2] != 1) return cat(called(node), " has a stride");
    }
    if (node.outputs().size() > 1) return cat(called(node), " gives indices into the batched tensor");
    if (window.is_same || (is_transposed && !fixed_values(window.kernel))) {
      return cat("the padding of ", called(node), " is known only at run time");
    }
    if (node.op == "AveragePool" && !can_dilate_average(target_, node.input(0))) {
      return cat("AveragePool has no dilations at opset ", target_.opset, ", and the number of channels is unknown");
    }
    for (size_t side = 0; side < 2 * rank(); ++side) {
      const auto axis = static_cast<size_t>(step.axes[1 + (side % rank())] - 2);
      const int64_t pad = window.pads[axis + (side / rank() * window.rank())];
      // Without strides, a ConvTranspose is a Conv that pads by what it does not cut.
      step.padding[side] = (is_transposed ? window.span(axis).value() - 1 - pad : pad) * region_.block[side % rank()];
    }
    return std::nullopt;
  }

  Objection classify_pad(RegionStep& step) const {
    const Node& node = *step.node;
    auto pads = node.input(1)->ints();
    if (!pads || node.input(3) != nullptr) return cat("the sizes of ", called(node), " are known only at run time");
    step.role = Role::padding;
    step.pads_with_zeros = node.attributes.get<std::string>("mode", "constant") == "constant" &&
                           (node.input(2) == nullptr || node.input(2)->uniform_value() == 0.0);
    if (std::ranges::min(*pads) < 0) return cat(called(node), " cuts");
    for (size_t side = 0; side < 2 * rank(); ++side) {
      int64_t& pad = pads->at(step.axes[1 + (side % rank())] + (side < rank() ? 0 : node.output()->rank()));
      step.padding[side] = std::exchange(pad, 0) * region_.block[side % rank()];
    }
    return all_equal(*pads, 0) ? Objection() : cat(called(node), " changes the batch or the channels");
  }

  // Each operand is batched like the result, or is the same at every position, as a bias is.
  static Objection classify_elementwise(RegionStep& step) {
    const Node& node = *step.node;
    const Value* result = node.output();
    step.batched_inputs.clear();
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      const Value* operand = node.input(i);
      if (operand == nullptr) continue;
      if (!operand->has_rank()) return cat("the rank at ", called(node), " is unknown");
      const int64_t missing = result->rank() - operand->rank();
      const auto is_single = [&](int64_t axis) { return axis < missing || operand->dim(axis - missing) == 1; };
      const auto is_whole = [&](int64_t axis) { return missing == 0 && operand->dim(axis) == result->dim(axis); };
      if (std::ranges::all_of(step.axes, is_single)) continue;
      if (!std::ranges::all_of(step.axes, is_whole)) return cat(called(node), " treats positions differently");
      step.batched_inputs.push_back(i);
    }
    return step.batched_inputs.empty() ? cat(called(node), " has no batched operand") : Objection();
  }

  // A result that is also used elsewhere would be computed twice. SpaceToBatchND itself may feed other regions.
  Objection check_untapped() const {
    std::unordered_set<const Node*> computed;
    for (const RegionStep& step : region_.steps) {
      const bool computes = step.role == Role::pointwise || step.role == Role::window;
      if (step.role == Role::source) continue;
      if (!computes && !computed.contains(step.node->input(0)->producer())) continue;
      computed.insert(step.node);
      for (const Value* output : step.node->outputs()) {
        for (const Use& use : output->uses()) {
          if (use.node == last_ || use.node->op == "Shape" || places_.contains(use.node)) continue;
          return cat("the batched result of ", called(*step.node), " is used elsewhere too");
        }
      }
    }
    return std::nullopt;
  }

  // TensorFlow's crops are never negative.
  bool lies_inside(const Ints& trim) const {
    for (size_t side = 0; side < trim.size(); ++side) {
      if (trim[side] < 0 && !(all_crops_[margin_index(side)] + trim[side]).is_at_least(0)) return false;
    }
    return true;
  }

  // Backwards from the output. Only the source may be read past its ends, since it alone has zeros there at any size.
  Objection trace_needs() {
    region_.steps.back().needed.assign(2 * rank(), 0);
    for (size_t place = region_.steps.size(); place-- > 0;) {
      const RegionStep& step = region_.steps[place];
      const bool computes = step.role == Role::pointwise || step.role == Role::window;
      if (computes && !lies_inside(step.needed)) {
        return cat("padding that is added after ", called(*step.node), " shows in the result");
      }
      const Ints needed = step.needed_of_input();
      if (!step.pads_with_zeros && !lies_inside(needed)) {
        return cat("the padding of ", called(*step.node), " shows in the result");
      }
      for (const size_t input : step.batched_inputs) {
        Ints& known = step_of(step.node->input(input)).needed;
        if (known.empty()) known = needed;
        for (size_t side = 0; side < known.size(); ++side) known[side] = std::min(known[side], needed[side]);
      }
    }
    return std::nullopt;
  }

  Node* last_;
  Target target_;
  DilatedRegion region_;
  Ints axes_{0};
  Dims all_crops_;
  std::unordered_map<const Node*, size_t> places_;
};

}  // namespace

Ints RegionStep::needed_of_input() const {
  Ints trim = needed;
  for (size_t side = 0; side < trim.size(); ++side) trim[side] -= padding[side];
  return trim;
}

RegionProof prove_region(Node& batch_to_space, const Target& target) {
  const Node* first = nearest_space_to_batch(batch_to_space);
  if (first == nullptr) return {};
  Prover prover(batch_to_space, target);
  if (auto objection = prover.prove(*first)) return {.objection = std::move(*objection)};
  return {.region = prover.take_region()};
}

}  // namespace pb2onnx::passes
