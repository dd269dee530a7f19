// OpenVINO on the CPU. It computes int64 in 32 bits, and saturates where narrow integers should wrap. Some ops that it
// loads are not listed, since it gets them wrong: LRN, RandomNormal, Unique, and the eight-bit layers that it makes of
// QuantizeLinear and DequantizeLinear.
#include <algorithm>
#include <cmath>

#include "ir/op_traits.h"
#include "target/cases.h"
#include "target/respell/respellings.h"
#include "target/runtimes.h"

namespace pb2onnx {
namespace {

using namespace cases;        // NOLINT(google-build-using-namespace): the tables name little else
using namespace respellings;  // NOLINT(google-build-using-namespace)
using enum DType;

constexpr Topic kTopic{"for_openvino"};
constexpr uint32_t kFloats = set_of(f32, f16);
constexpr uint32_t kNumbers = kFloats | set_of(i32, i64);
constexpr uint32_t kMovable = kNumbers | set_of(boolean, u8, i8);

constexpr Kernels kKernels[] = {
    {"Acos Acosh Asin Asinh Atan Atanh AveragePool BatchNormalization Ceil Conv ConvTranspose Cos Cosh DFT Einsum Elu "
     "Erf "
     "Exp Floor GRU Gelu Gemm GlobalAveragePool GlobalMaxPool GridSample HardSigmoid HardSwish Hardmax "
     "InstanceNormalization IsNaN LSTM LayerNormalization LeakyRelu Log LogSoftmax LpNormalization MatMul MaxPool "
     "Mean "
     "Mish Multinomial NonMaxSuppression PRelu Pow RNN Reciprocal ReduceL1 ReduceL2 ReduceLogSum "
     "ReduceMean "
     "ReduceSumSquare Relu Resize Round Selu Sigmoid Sin Sinh Softmax Softplus Softsign Sqrt Sum Tan Tanh",
     kFloats},
    {"Abs Add ArgMax ArgMin Clip CumSum Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Neg OneHot "
     "Pad "
     "Range ReduceMax ReduceMin ReduceProd ReduceSum ScatterElements ScatterND Sign Sub TopK Trilu Where "
     "BitwiseAnd BitwiseNot BitwiseOr BitwiseXor",
     kNumbers},
    {"And Compress Concat ConstantOfShape DepthToSpace Expand EyeLike Flatten Gather GatherElements "
     "GatherND If Loop NonZero Not Or RandomUniform RandomUniformLike Reshape "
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

bool is_rounded_soon(const Value* value, int steps) {
  return steps > 0 && std::ranges::any_of(value->uses(), [steps](const Use& use) {
           const Node& user = *use.node;
           if (is_among(user.op, "Floor Ceil") || (user.op == "Cast" && is_integer(user.output()->dtype())))
             return true;
           return is_among(user.op, "Add Mul Sub Unsqueeze") && is_rounded_soon(user.output(), steps - 1);
         });
}

// It multiplies by the reciprocal, so 49 / 49 is just below 1.
bool needs_its_last_bit(const Node& div) {
  int exponent = 0;
  const bool is_exact = std::frexp(div.input(1)->uniform_value().value_or(0), &exponent) == 0.5;
  return div.output()->dtype() == f32 && !is_exact && is_rounded_soon(div.output(), 3) &&
         range_of(div.input(0)).is_whole && range_of(div.input(1)).is_whole;
}

bool repeats_a_draw(const Node& node) {
  for (const Node* earlier = node.previous(); earlier; earlier = earlier->previous()) {
    if (kind_of(earlier->op) == OpKind::random) return true;
  }
  return false;
}

// Whoever feeds an empty sequence has no results to look at.
bool is_size_of_an_input(const Value* count, const Graph* graph) {
  const auto contents = count->contents();
  while (graph->parent()) graph = graph->parent();
  return contents && std::ranges::any_of(graph->inputs(), [&](const Value* input) {
           return input->has_rank() && std::ranges::count(input->dims(), contents->at(0)) > 0;
         });
}

// After no turns, the variables hold whatever was in their memory.
bool may_end_unset(const Node& loop) {
  const bool may_start = !loop.input(1) || loop.input(1)->uniform_value() == 1.0;
  const Value* count = loop.input(0);
  if (may_start && (!count || range_of(count).lowest >= 1 || is_size_of_an_input(count, loop.graph()))) return false;
  for (size_t i = 0; i + 2 < loop.inputs().size(); ++i) {
    const auto is_unguarded = [&](const Use& use) {
      const Node* owner = use.node->graph()->owner();
      return use.node->graph() == loop.graph() || use.node->op != "output" || owner->op != "If";
    };
    if (std::ranges::any_of(loop.output(i)->uses(), is_unguarded)) return true;
  }
  return false;
}

Outcome keep_first_values(Node& loop, Rewriter& rewriter) {
  if (!is_ranked(loop) || !may_end_unset(loop)) return no_match();
  // After an If, it would no longer know the rank of an image of unknown size.
  for (size_t i = 0; i + 2 < loop.inputs().size(); ++i) {
    if (loop.output(i)->is_used() && loop.output(i)->rank() > 2 && !loop.output(i)->fixed_shape()) return no_match();
  }
  const auto is_afar = [&](const Value* first) { return !first->constant() && first->graph() != loop.graph(); };
  if (std::any_of(loop.inputs().begin() + 2, loop.inputs().end(), is_afar)) return no_match();
  rewriter.emit_after(loop);
  Value* runs = loop.input(0) ? rewriter.greater(loop.input(0), 0) : loop.input(1);
  if (loop.input(0) && loop.input(1) && loop.input(1)->uniform_value() != 1.0)
    runs = rewriter.logical_and(runs, loop.input(1));
  if (runs->constant()) return no_match();
  for (size_t i = 0; i + 2 < loop.inputs().size(); ++i) {
    if (!loop.output(i)->is_used()) continue;
    const Uses uses = loop.output(i)->uses();
    Value* last =
        rewriter.branch(runs, [&] { return Values{loop.output(i)}; }, [&] { return Values{loop.input(i + 2)}; })[0];
    last = rewriter.with_rank(last, loop.output(i)->rank());
    for (const Use& use : uses) rewriter.set_input(*use.node, use.index, last);
  }
  return applied("Kept the first values of a Loop ({name}) where it does not run, which OpenVINO loses");
}

bool hands_on_from_afar(const Node& node) {
  return std::ranges::any_of(node.regions(), [&](const Graph* region) {
    return std::ranges::any_of(region->outputs(), [&](const Value* result) {
      return !result->constant() && result->graph() != region && result->graph() != node.graph();
    });
  });
}

bool may_order_ties(const Node& node) {
  const Node* sum = node.input(0)->producer_if("Add");
  const Node* scaled = sum ? sum->input(0)->producer_if("Mul") : nullptr;
  const bool has_distinct_keys = scaled && scaled->input(0)->producer_if("ReduceSum") && sum->output()->dtype() == i32;
  return node.output(1)->is_used() && !has_distinct_keys &&
         !node.input(0)->dim(node.attributes.get<int64_t>("axis", -1)).is_at_most(1);
}

bool chooses_images_of_unknown_size(const Node& node) {
  const bool computes = std::ranges::any_of(node.regions(), [](const Graph* region) { return region->size() > 0; });
  return computes && std::ranges::any_of(node.outputs(), [](const Value* result) {
           return result->rank() > 2 && !result->fixed_shape();
         });
}

constexpr Fault kFaults[] = {
    {"If", chooses_images_of_unknown_size, "that gives images of an unknown size", both_branches},
    {"Split", has_run_time_operand, "with sizes that are known only at run time"},
    {"Expand Reshape Tile", [](const Node& node) { return !node.input(1)->fixed_shape(); },
     "with a list of unknown length"},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Squeeze "
     "Unsqueeze",
     has_run_time_operand, "with axes that are known only at run time"},
    {"Slice", [](const Node& node) { return node.input(3) && !node.input(3)->constant(); },
     "with axes that are known only at run time"},
    {"Div", needs_its_last_bit, "of whole numbers whose quotient is rounded", long_division},
    {"RandomUniform RandomUniformLike", [](const Node& node) { return node.output()->dtype() != f32; },
     "in another type than float32"},
    {"RandomUniform RandomUniformLike", repeats_a_draw, "after another draw", nullptr,
     "may give both the same numbers"},
    {"Loop", may_end_unset, "that may not run at all"},
    {"If", hands_on_from_afar, "inside a body, with a result from outside that body", both_branches},
    {"Slice", [](const Node& node) { return node.input(0)->contents() && !node.output()->fixed_shape(); },
     "of sizes, between bounds that are known only at run time"},
    {"MaxPool",
     [](const Node& node) {
       return gives_indices(node) && node.attributes.get<std::string>("auto_pad", "") == "SAME_UPPER";
     },
     "with indices and SAME padding, at an unknown size"},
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
    {"TopK", may_order_ties, "for its indices", top_of_distinct_keys,
     "may give equal values in another order than TensorFlow does"},
};

std::string_view end_fault(const Value& end, bool /*is_input*/) {
  if (end.dtype() == string) return "of strings";
  if (is_empty(&end)) return "that is empty";
  return end.constant() && end.dtype() == i64 && end.constant()->size() <= kMostReadElements &&
                 !range_of(&end).fits(i32)
             ? "of more than 32 bits"
             : "";
}

Runtime describe() {
  Runtime runtime{.name = "openvino",
                  .title = "OpenVINO",
                  .version = "2026.2",
                  .topic = kTopic,
                  .quirks = {Quirk::no_wide_integers},
                  .workarounds = {{kTopic, {"Loop"}, keep_first_values}},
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
