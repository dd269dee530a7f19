// A Pad copies the whole image, where a convolution or a pool pads for nothing.
#include <algorithm>
#include <cmath>

#include "passes/layers/rules.h"
#include "passes/operands.h"
#include "target/quirks.h"

namespace pb2onnx::passes::layers {
namespace {

bool is_never_negative(const Value* x, int depth = 4) {
  const Node* node = x->producer();
  if (!node || depth == 0) return false;
  if (node->op == "Relu" || node->op == "Sigmoid" || node->op == "HardSigmoid" || node->op == "Abs") return true;
  if (node->op == "Clip")
    return single_number(node->input(1)) >= 0 && (!node->input(2) || single_number(node->input(2)) >= 0);
  const auto inherits = [&](const Value* input) { return is_never_negative(input, depth - 1); };
  if (node->op == "Concat" || node->op == "Add")
    return std::all_of(node->inputs().begin(), node->inputs().end(), inherits);
  return (node->op == "MaxPool" || node->op == "AveragePool" || node->op == "Transpose") && inherits(node->input(0));
}

// A number for the front of each axis, then one for the back of each.
std::optional<Ints> constant_pads(const Node& pad) {
  const std::optional<Ints> listed = pad.input(1)->ints();
  if (!listed || !pad.input(3)) return listed;
  const std::optional<Ints> axes = pad.input(3)->ints();
  if (!axes) return std::nullopt;
  const int64_t rank = pad.output()->rank();
  Ints pads(2 * rank, 0);
  for (size_t i = 0; i < axes->size(); ++i) {
    pads[normalise_axis(axes->at(i), rank)] = listed->at(i);
    pads[rank + normalise_axis(axes->at(i), rank)] = listed->at(axes->size() + i);
  }
  return pads;
}

bool all_equal(const Ints& numbers, int64_t wanted) {
  return std::all_of(numbers.begin(), numbers.end(), [&](int64_t number) { return number == wanted; });
}

// Each of these is empty where the layer pads as the Pad does.
std::string max_pool_obstacle(const Node& pool, const Node& pad, double fill) {
  if (pool.outputs().size() > 1) return "the pool's indices count the padding";
  if (fill <= lowest_value(pad.output()->dtype())) return "";
  // Every window of an undilated pool holds an element of the image, which a zero cannot then exceed.
  const bool is_dense = all_equal(pool.attributes.get<Ints>("dilations", {}), 1);
  if (fill <= 0 && is_dense && is_never_negative(pad.input(0))) return "";
  return "the padding could be a window's maximum";
}

std::string pool_obstacle(const Node& pool, const Node& pad, double fill, const Ints& pads, const Target& target) {
  if (pool.attributes.get<int64_t>("ceil_mode", 0) != 0) return "the pool rounds its size up";
  const Ints& kernel = pool.attributes.get<Ints>("kernel_shape");
  const std::string_view runtime = target.runtime_with(Quirk::narrow_pool_padding);
  for (size_t i = 0; i < pads.size() && !runtime.empty(); ++i) {
    if (pads[i] >= kernel.at(i % kernel.size())) return cat(runtime, " wants a pool's padding smaller than its kernel");
  }
  if (pool.op == "MaxPool") return max_pool_obstacle(pool, pad, fill);
  const bool counts_own_padding = pool.attributes.get<int64_t>("count_include_pad", 0) != 0;
  if (counts_own_padding || all_equal(pool.attributes.get<Ints>("pads", {}), 0)) return "";
  return "the average counts the Pad's zeros but not its own padding";
}

Outcome fold_pad(Node& layer, Rewriter& rewriter) {
  const Node* pad = layer.input(0)->producer_if("Pad");
  if (!pad || !pad->output()->has_rank() || pad->output()->rank() < 3) return no_match();
  const std::optional<double> fill = pad->input(2) ? single_number(pad->input(2)) : 0;
  if (pad->attributes.get<std::string>("mode", "constant") != "constant" || !fill) {
    return decline("the Pad does not fill with a constant");
  }
  if (layer.op != "MaxPool" && *fill != 0) return decline("the Pad does not fill with zeros");
  const std::optional<Ints> added = constant_pads(*pad);
  if (!added) return decline("the padding is known only at run time");
  if (layer.attributes.get<std::string>("auto_pad", "").starts_with("SAME")) {
    return decline("the layer's own padding is known only at run time");
  }
  const int64_t rank = pad->output()->rank();
  Ints pads = layer.attributes.get<Ints>("pads", Ints(2 * (rank - 2), 0));
  for (int64_t i = 0; i < 2 * rank; ++i) {
    if (added->at(i) < 0) return decline("the Pad also crops");
    if (i % rank >= 2) {
      pads.at(i - (i < rank ? 2 : 4)) += added->at(i);
    } else if (added->at(i) != 0) {
      return decline("the Pad changes the batch or the channels");
    }
  }
  if (layer.op != "Conv") {
    if (std::string reason = pool_obstacle(layer, *pad, *fill, pads, rewriter.target()); !reason.empty())
      return decline(std::move(reason));
  }

  Attributes attributes = layer.attributes;
  attributes.erase("auto_pad").set("pads", pads);
  if (layer.op == "AveragePool") attributes.set("count_include_pad", 1);
  Values inputs = layer.inputs();
  inputs[0] = pad->input(0);
  rewriter.replace(layer, rewriter.emit_typed(layer.op, inputs, attributes, {layer.output()->type}).output());
  return applied(cat("Folded a Pad into the ", layer.op, " ({name}), as pads ", pads));
}

}  // namespace

Rule pad_rule() { return {Topic{"fold_pad"}, {"Conv", "MaxPool", "AveragePool"}, fold_pad}; }

}  // namespace pb2onnx::passes::layers
