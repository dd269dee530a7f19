#include "api/rules.h"

#include <algorithm>

#include "api/problem.h"
#include "support/names.h"
#include "support/strings.h"

namespace pb2onnx {
namespace {

constexpr bool kOptional = true;
constexpr bool kRequired = false;

constexpr RuleInfo kRules[] = {
    {"find_ends", "Inputs and outputs", kRequired, "Finds the inputs and outputs that nobody named."},
    {"freeze_input", "Frozen inputs", kRequired, "Makes an input a constant: the value that is set, or its default."},
    {"decoded_input", "Decoded inputs", kRequired, "Takes what a decoder or a parser of an input yields as the input."},
    {"training_switch", "Switches for training", kRequired,
     "Points out the inputs that only switch dropout or batch statistics."},
    {"unique_names", "Names", kRequired, "Renames the later of two ends that have one name."},
    {"prune", "Unneeded nodes", kRequired, "Leaves out the nodes that no output needs."},
    {"inline_call", "Function calls", kRequired, "Puts a function's nodes in the place of its call."},
    {"fixed_branch", "Branches on a constant", kRequired,
     "Keeps one branch of a function's If whose condition is a constant."},
    {"bind_variable", "Variables", kRequired, "Gives a variable its saved value."},
    {"fill_table", "Lookup tables", kRequired, "Gives a lookup table its keys and values."},
    {"state", "State", kRequired, "Makes a variable that the model assigns an input and an output."},
    {"rebuild_control_flow", "Loops and branches", kRequired,
     "Turns TensorFlow 1's Switch, Merge and frames into branches and loops."},
    {"constant_branch", "Loops and branches", kRequired, "Leaves out a branch or a loop that can never run."},
    {"input_rank", "Ranks of inputs", kRequired, "Gives an input of unknown rank the rank that its use implies."},
    {"assumed_groups", "Assumed groups", kRequired,
     "Takes a convolution to have one group where its input's channels are unknown."},
    {"custom_op", "Ops left untranslated", kRequired,
     "Writes an op that has no translation as a custom op, where that is asked for."},
    {"inexact", "Not exactly TensorFlow's result", kRequired,
     "Warns of an op whose result is not TensorFlow's, such as a random one."},
    {"constant_folding", "Constants computed in advance", kOptional, "Computes a node whose inputs are constants."},
    {"no_ops", "Nodes that do nothing", kOptional, "Removes a node that changes nothing."},
    {"chains", "Chains merged", kOptional, "Merges two Transposes, Casts, reshapes or Concats in a row."},
    {"shape_arithmetic", "Shape arithmetic", kOptional,
     "Replaces arithmetic on sizes by what the sizes prove it to be."},
    {"duplicates", "Duplicate nodes", kOptional, "Removes a node that repeats an earlier one."},
    {"idle_dropout", "Dropout that is switched off", kOptional,
     "Removes the noise of a dropout that keeps everything."},
    {"single_turn", "Loops and branches", kOptional, "Puts the body of a loop of one turn in its place."},
    {"trim_control_flow", "Loops and branches", kRequired, "Drops what a loop or a branch carries for nothing."},
    {"fuse_recurrent", "Recurrent layers", kOptional,
     "Makes a loop of recurrent cells LSTM, GRU or RNN nodes, and one without state ops on whole tensors."},
    {"recurrent_directions", "Recurrent layers", kOptional,
     "Runs a layer on reversed input backwards, and makes two directions one node."},
    {"dilated_conv", "Dilated convolutions", kOptional,
     "Makes what lies between SpaceToBatchND and BatchToSpaceND dilated convolution or pooling."},
    {"expand_space_to_batch", "SpaceToBatchND and BatchToSpaceND spelled out", kRequired,
     "Writes SpaceToBatchND and BatchToSpaceND in plain ONNX, where they are left."},
    {"upsampling", "Upsampling", kOptional, "Makes repeated pixels a nearest Resize."},
    {"fuse_normalisation", "Normalisations", kOptional, "Makes a spelled-out norm one node."},
    {"fuse_activation", "Activations", kOptional, "Makes a spelled-out activation one node."},
    {"fuse_tensordot", "Dense layers on more than two axes", kOptional,
     "Makes Reshape, MatMul and Reshape one MatMul."},
    {"fuse_arithmetic", "Arithmetic", kOptional, "Makes pairs of nodes Div, ReduceSumSquare, ReduceL2 or ReduceMean."},
    {"channels_first", "Channels first", kRequired,
     "Puts the channels first in the inputs and outputs that are named for it."},
    {"layout", "Layout", kOptional, "Cancels the Transposes round convolutions and pools."},
    {"fold_pad", "Padding", kOptional, "Makes a Pad the padding of a Conv or a pool."},
    {"fold_scale_and_bias", "Biases, scales and batch norms", kOptional,
     "Puts biases, scales and batch norms into a layer's weights."},
    {"merge_scales", "Chains of scales and shifts", kOptional,
     "Makes a chain of scales and shifts one Mul and one Add."},
    {"global_pool", "Global pooling", kOptional, "Makes a mean over the whole image GlobalAveragePool."},
    {"fuse_attention", "Attention", kOptional, "Makes attention one node, from opset 23."},
    {"fuse_rotary", "Rotary embeddings", kOptional, "Makes a rotary embedding one node, from opset 23."},
    {"conv_as_2d", "Large 1-D convolutions", kOptional,
     "Gives the Convs of a large 1-D network a height of 1, where the runtime is quicker so."},
    {"wide_padding", "Wide padding", kOptional, "Pads a wide and heavy 1-D layer with a node of its own."},
    {"quantised", "Quantised layers", kOptional,
     "Puts DequantizeLinear right before a layer, and QuantizeLinear right after it."},
    {"portable", "Spellings for more runtimes", kOptional,
     "Makes a Resize of one pixel an Expand, and casts an input of uint8 before anything else touches it."},
    {"input_type", "Types of inputs", kRequired, "Gives an input the type that is named for it."},
    {"balance_branches", "Loops and branches", kRequired, "Makes a long chain of branches a balanced tree."},
    {"guards", "Guards for rare inputs", kRequired,
     "Makes empty axes, NaN and tiny results come out as in TensorFlow, where they can arise."},
    {"float64", "Spelled out for float64", kRequired, "Spells out an op that has no kernel for float64."},
    {"opset", "Written for the opset", kRequired, "Spells out an op that the chosen opset lacks."},
    {"for_onnxruntime", "Written for ONNX Runtime", kRequired,
     "Respells what ONNX Runtime's kernels or its optimiser get wrong."},
    {"for_openvino", "Written for OpenVINO", kRequired, "Respells what OpenVINO does not load, or gets wrong."},
    {"for_opencv", "Written for OpenCV", kRequired, "Respells what OpenCV does not load, or gets wrong."},
    {"for_tensorrt", "Written for TensorRT", kRequired, "Respells what TensorRT's parser does not take."},
    {"for_webgpu", "Written for WebGPU", kRequired, "Respells what would go back from the GPU to the CPU."},
    {"type_casts", "Casts around missing kernels", kRequired,
     "Casts around an op that lacks a type, in ONNX or in the runtime."},
    {"narrower_type", "Computed in a narrower type", kRequired,
     "Warns where the chosen target lacks a type, and a narrower one stands in."},
    {"store_once", "Weights stored once", kOptional,
     "Stores a shared weight or table once, and a narrow one in the type that it came in."},
    {"narrow_weights", "Smaller weights", kRequired, "Stores weights as float16 or int8, where that is asked for."},
    {"runtime_support", "Support in the runtime", kRequired,
     "Warns of an op that the runtime cannot run at the chosen opset, leaves to the CPU, or runs with a caveat."},
    {"filled_constant", "Repeated values kept small", kRequired,
     "Writes a large constant of one repeated value as an Expand."},
};

}  // namespace

std::span<const RuleInfo> all_rules() { return kRules; }

const RuleInfo* find_rule(std::string_view name) {
  const auto* found = std::ranges::find(kRules, name, &RuleInfo::name);
  return found == std::end(kRules) ? nullptr : found;
}

void require_skippable(std::span<const std::string> names) {
  std::vector<std::string_view> known;
  for (const RuleInfo& rule : kRules) {
    if (rule.can_be_skipped) known.push_back(rule.name);
  }
  for (const std::string& name : names) {
    if (name == "all" || std::ranges::count(known, name) > 0) continue;
    const std::string near = nearest_name(name, known);
    throw Refusal({{.code = "invalid-option",
                    .message = find_rule(name) ? cat("The rule ", name, " cannot be skipped.")
                                               : cat("There is no rewrite named ", name, ".",
                                                     near.empty() ? "" : cat(" Did you mean ", near, "?")),
                    .hint = "Name rewrites that can be skipped, or \"all\".",
                    .choices = Strings(known.begin(), known.end())}});
  }
}

}  // namespace pb2onnx
