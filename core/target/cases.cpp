#include "target/cases.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "target/runtime.h"

namespace pb2onnx::cases {
namespace {

constexpr int kMostSteps = 8;

bool any_value(const Node& node, bool (*test)(const Value& value)) {
  const auto passes = [test](const Value* value) { return value && test(*value); };
  return std::ranges::any_of(node.inputs(), passes) || std::ranges::any_of(node.outputs(), passes);
}

Range range_of_type(DType dtype) {
  if (is_floating(dtype)) return {-HUGE_VAL, HUGE_VAL, false};
  return dtype == DType::boolean ? Range{0, 1, true} : Range{lowest_value(dtype), highest_value(dtype), true};
}

Range either(const Range& a, const Range& b) {
  return {std::min(a.lowest, b.lowest), std::max(a.highest, b.highest), a.is_whole && b.is_whole};
}

Range range_of_constant(const Tensor& tensor) {
  if (tensor.size() > kMostReadElements || tensor.dtype() == DType::string) return range_of_type(tensor.dtype());
  Range range{HUGE_VAL, -HUGE_VAL, true};
  for (const double number : tensor.to_doubles()) range = either(range, {number, number, number == std::floor(number)});
  return range;
}

Range range_within(const Value* value, int steps);

Range range_of_result(const Node& node, int steps) {
  const Range any = range_of_type(node.output()->dtype());
  const auto input = [&](size_t index) { return node.input(index) ? range_within(node.input(index), steps) : any; };
  const std::string_view op = node.op;
  if (is_among(op,
               "Identity Reshape Squeeze Unsqueeze Flatten Transpose Slice Split Gather GatherElements GatherND Expand "
               "Tile DepthToSpace SpaceToDepth MaxPool ReduceMax ReduceMin TopK")) {
    return input(0);
  }
  if (op == "Cast" || is_among(op, "Floor Ceil Round")) {
    const Range x = input(0);
    if (op == "Cast" && !any.is_whole) return x;
    return {std::floor(x.lowest), std::ceil(x.highest), true};
  }
  if (is_among(op, "Sigmoid HardSigmoid Tanh Sin Cos")) return {-1, 1, false};
  if (op == "Sign") return {-1, 1, true};
  if (op == "Where") return either(input(1), input(2));
  if (op == "Pad") return either(input(0), node.input(2) ? input(2) : Range{0, 0, true});
  if (op == "Clip") {
    const Range bounds = either(input(1), input(2));
    return {input(1).lowest, input(2).highest, bounds.is_whole && input(0).is_whole};
  }
  if (op == "Mod" && node.attributes.get<int64_t>("fmod", 0) == 0 && input(1).lowest > 0) {
    return {0, input(1).highest - 1, true};
  }
  if (node.inputs().size() != 2 || !is_among(op, "Add Sub Mul Max Min Concat")) return any;
  const Range a = input(0);
  const Range b = input(1);
  const bool is_whole = a.is_whole && b.is_whole;
  if (op == "Add") return {a.lowest + b.lowest, a.highest + b.highest, is_whole};
  if (op == "Sub") return {a.lowest - b.highest, a.highest - b.lowest, is_whole};
  if (op == "Max") return {std::max(a.lowest, b.lowest), std::max(a.highest, b.highest), is_whole};
  if (op == "Min") return {std::min(a.lowest, b.lowest), std::min(a.highest, b.highest), is_whole};
  return op == "Mul" ? Range{any.lowest, any.highest, is_whole} : either(a, b);
}

Range range_within(const Value* value, int steps) {
  if (value->constant()) return range_of_constant(*value->constant());
  const Range any = range_of_type(value->dtype());
  if (steps == 0 || !value->producer() || value->output_index() > 0) return any;
  const Range found = range_of_result(*value->producer(), steps - 1);
  return any.is_whole && !found.fits(value->dtype()) ? any : found;
}

}  // namespace

bool is_ranked(const Node& node) {
  return !any_value(node, [](const Value& value) { return !value.has_rank(); });
}

bool has_unknown_size(const Node& node) {
  return any_value(
      node, [](const Value& value) { return !value.has_rank() || !std::ranges::all_of(value.dims(), &Dim::is_fixed); });
}

bool is_empty(const Value* value) { return value && std::ranges::count(value->dims(), Dim(0)) > 0; }

bool has_empty_tensor(const Node& node) {
  return is_empty(node.input(0)) || std::ranges::any_of(node.outputs(), is_empty);
}

bool has_type(const Node& node, uint32_t dtypes) {
  return holds(dtypes, node.input(0)->dtype()) || holds(dtypes, node.output()->dtype());
}

bool computes_sizes(const Node& node) {
  return std::ranges::all_of(node.outputs(), [](const Value* output) {
    return output->known_contents && std::ranges::all_of(*output->known_contents, &Dim::follows_from_sizes);
  });
}

bool has_run_time_operand(const Node& node) {
  return std::any_of(node.inputs().begin() + 1, node.inputs().end(),
                     [](const Value* input) { return input && !input->constant(); });
}

bool has_run_time_weights(const Node& node) { return !node.input(1)->constant(); }

bool has_vector_operand(const Node& node) { return node.input(0)->rank() == 1 || node.input(1)->rank() == 1; }

bool has_constant_beyond(const Node& node, double limit) {
  return std::ranges::any_of(node.inputs(), [limit](const Value* input) {
    if (!input || !input->constant() || !is_integer(input->dtype()) || input->constant()->size() > kMostReadElements) {
      return false;
    }
    const Range range = range_of(input);
    return range.lowest < -limit || range.highest > limit;
  });
}

bool has_wide_constant(const Node& node) { return has_constant_beyond(node, -lowest_value(DType::i32)); }

bool has_reduction(const Node& node) { return node.attributes.get<std::string>("reduction", "none") != "none"; }

bool is_graph_output(const Value& value) {
  return std::ranges::any_of(value.uses(), [](const Use& use) { return use.node == &use.node->graph()->exit(); });
}

Window window_in(const Node& node) { return window_of(node.attributes, node.input(1)); }

bool is_dilated(const Node& node) {
  const Attribute* dilations = node.attributes.find("dilations");
  return dilations && !all_equal(dilations->as<Ints>(), 1);
}

bool gives_indices(const Node& node) { return node.outputs().size() > 1; }

bool pads_after_a_pad(const Node& pool) {
  const Node* cast = pool.input(0)->producer_if("Cast");
  return (cast ? cast : &pool)->input(0)->producer_if("Pad") && !all_equal(pool.attributes.get("pads", Ints{}), 0);
}

bool resizes_more_than_an_image(const Node& node) {
  const Value* x = node.input(0);
  const auto grows = [&](int64_t axis) {
    const Dim size = node.output()->dim(axis);
    return size.is_fixed() && x->dim(axis).is_fixed() && size != x->dim(axis);
  };
  const Tensor* scales = node.input(2) ? node.input(2)->constant() : nullptr;
  const bool scales_them =
      scales && scales->size() == 4 && (scales->to_doubles()[0] != 1 || scales->to_doubles()[1] != 1);
  return x->rank() != 4 || scales_them || grows(0) || grows(1);
}

bool has_lengths(const Node& node) { return node.input(4) != nullptr; }
bool has_peepholes(const Node& node) { return node.input(7) != nullptr; }

bool is_counted(const Node& loop) {
  const Graph& body = *loop.regions()[0];
  const bool goes_on = body.outputs()[0] == body.inputs()[1] || body.outputs()[0]->uniform_value() == 1.0;
  return loop.input(0) && goes_on && (!loop.input(1) || loop.input(1)->uniform_value() == 1.0);
}

Range range_of(const Value* value) { return range_within(value, kMostSteps); }

bool may_wrap(const Node& cast) {
  const DType to = cast.output()->dtype();
  return is_integer(to) && byte_width(to) < 4 && is_integer(cast.input(0)->dtype()) &&
         !range_of(cast.input(0)).fits(to);
}

}  // namespace pb2onnx::cases
