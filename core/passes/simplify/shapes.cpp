// Shape arithmetic: gone where the symbolic sizes say what it computes, and in int64 where it stays.
#include <algorithm>

#include "ir/sizes/contents.h"
#include "passes/operands.h"
#include "passes/simplify/rules.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kShapes{"shape_arithmetic"};

Outcome settle_reshape(Node& node, Rewriter& rewriter) {
  if (node.input(1)->constant() || !node.output()->has_rank()) return no_match();
  Value* result = reshape_by_constant(node.input(0), node.output()->dims(), rewriter);
  if (!result) return no_match();
  rewriter.replace(node, result);
  return applied("Gave a Reshape ({name}) a constant shape");
}

Outcome settle_expand(Node& node, Rewriter& rewriter) {
  auto target = node.input(1)->known_contents;
  const Value* x = node.input(0);
  if (!target || !x->has_rank()) return no_match();
  for (int64_t back = 1; back <= std::min(x->rank(), static_cast<int64_t>(target->size())); ++back) {
    Dim& size = (*target)[target->size() - back];
    if (size == x->dim(-back)) size = 1;
  }
  const auto sizes = fixed_values(*target);
  if (!sizes) return no_match();
  rewriter.set_input(node, 1, rewriter.ints(*sizes));
  return applied("Gave an Expand ({name}) a constant shape");
}

// An end that is a fixed distance from the size of its axis is counted from the back.
Outcome settle_slice_ends(Node& node, Rewriter& rewriter) {
  const auto ends = node.input(2)->known_contents;
  const auto axes = node.input(3) ? node.input(3)->ints() : std::nullopt;
  if (!ends || !axes || (node.input(4) && node.input(4)->uniform_value() != 1.0)) return no_match();
  Ints fixed;
  for (size_t i = 0; i < axes->size(); ++i) {
    const Dim end = ends->at(i);
    const Dim beyond = end - node.input(0)->dim((*axes)[i]);
    if (end.is_fixed()) {
      fixed.push_back(end.value());
    } else if (beyond.is_fixed() && (beyond.value() >= 0 || end.is_at_least(0))) {
      fixed.push_back(beyond.value() >= 0 ? kToEnd : beyond.value());
    } else {
      return no_match();
    }
  }
  rewriter.set_input(node, 2, rewriter.cast(rewriter.ints(fixed), node.input(2)->dtype()));
  return applied("Gave a Slice ({name}) constant ends");
}

// Reading a shape from as far back as it stays the same leaves the values between with one user, for the fusions.
Outcome read_shape_earlier(Node& node, Rewriter& rewriter) {
  Value* source = node.input(0);
  for (int steps = 0; steps < 16 && source->producer() && source->producer()->regions().empty(); ++steps) {
    const Values& inputs = source->producer()->inputs();
    const auto same = std::ranges::find_if(
        inputs, [&](const Value* input) { return input && !input->type.is_sequence && same_dims(input, source); });
    if (same == inputs.end()) break;
    source = *same;
  }
  if (source == node.input(0)) return no_match();
  rewriter.set_input(node, 0, source);
  return applied("");
}

// Sizes that an input of the model has, such as the batch, are read from that input.
Outcome read_sizes_from_input(Node& node, Rewriter& rewriter) {
  const auto sizes = node.output()->known_contents;
  if (!sizes || !std::ranges::all_of(*sizes, &Dim::follows_from_inputs)) return no_match();
  const Node* shape = node.op == "Gather" ? node.input(0)->producer_if("Shape") : nullptr;
  const Graph& main = rewriter.main_graph();
  if (shape && !shape->input(0)->producer() && shape->input(0)->graph() == &main) return no_match();
  for (Value* input : main.inputs()) {
    if (!input->has_rank()) continue;
    Ints axes;
    for (const Dim size : *sizes) axes.push_back(std::ranges::find(input->dims(), size) - input->dims().begin());
    if (std::ranges::count(axes, input->rank()) > 0) continue;
    const Tensor positions = Tensor::from_ints(DType::i64, node.output()->fixed_shape().value_or(Ints{}), axes);
    rewriter.replace(node, rewriter.cast(rewriter.gather(rewriter.shape(input), rewriter.constant(positions)),
                                         node.output()->dtype()));
    return applied("Read the sizes in {ops} ({name}) from an input of the model");
  }
  return no_match();
}

// TensorFlow counts sizes in int32 and ONNX in int64. Pushing the Cast on through each op leaves at most one, at the
// end.
Outcome widen(Node& node, Rewriter& rewriter) {
  const auto is_narrow_size = [](const Value* output) {
    return output->dtype() == DType::boolean || (output->dtype() == DType::i32 && output->known_contents &&
                                                 std::ranges::all_of(*output->known_contents, is_size_like));
  };
  if (!std::ranges::all_of(node.outputs(), is_narrow_size)) return no_match();
  bool undoes_a_cast = false;
  Values inputs = node.inputs();
  for (Value*& input : inputs) {
    if (!input || input->dtype() != DType::i32 || input->constant()) continue;
    const Node* cast = input->producer_if("Cast");
    if (!cast || cast->input(0)->dtype() != DType::i64 || !input->known_contents ||
        input->known_contents != cast->input(0)->known_contents) {
      return no_match();
    }
    input = cast->input(0);
    undoes_a_cast = true;
  }
  if (!undoes_a_cast) return no_match();
  for (Value*& input : inputs) {
    if (input && input->dtype() == DType::i32) input = rewriter.to_int64(input);
  }
  Values results = rewriter.emit_like(node, inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i]->constant()) results[i]->known_contents = node.output(i)->known_contents;
    results[i] = rewriter.cast(results[i], node.output(i)->dtype());
  }
  rewriter.replace(node, results);
  return applied("Kept the sizes in {ops} ({name}) in int64");
}

}  // namespace

Value* reshape_by_constant(Value* x, const Dims& dims, Builder& builder) {
  Ints target;
  const auto unknown_count = std::ranges::count_if(dims, [](Dim dim) { return !dim.is_fixed(); });
  bool copies_what_may_be_empty = false;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 0) return fixed_values(dims) ? builder.reshape(x, fixed_values(dims).value_or(Ints{})) : nullptr;
    const bool is_copied = unknown_count > 1 && x->has_rank() && i < x->dims().size() && x->dims()[i] == dims[i];
    target.push_back(dims[i].fixed().value_or(is_copied ? 0 : -1));
    copies_what_may_be_empty |= target[i] == 0 && !dims[i].follows_from_inputs();
  }
  // Beside an empty axis a -1 could be any size.
  if (std::ranges::count(target, -1) > (copies_what_may_be_empty ? 0 : 1)) return nullptr;
  return builder.with_dims(builder.emit("Reshape", {x, builder.ints(target)}), dims);
}

void add_shape_rules(std::vector<Rule>& rules) {
  rules.push_back({kShapes, {"Reshape"}, settle_reshape});
  rules.push_back({kShapes, {"Expand"}, settle_expand});
  rules.push_back({kShapes, {"Slice"}, settle_slice_ends});
  rules.push_back({kShapes, {"Shape", "Size"}, read_shape_earlier});
  rules.push_back({kShapes,
                   {"Gather", "Slice", "Concat",      "Squeeze", "Unsqueeze",     "Reshape",   "Transpose", "Split",
                    "Expand", "Tile",  "Add",         "Sub",     "Mul",           "Div",       "Mod",       "Neg",
                    "Abs",    "Min",   "Max",         "Where",   "ReduceProd",    "ReduceSum", "ReduceMin", "ReduceMax",
                    "Equal",  "Less",  "LessOrEqual", "Greater", "GreaterOrEqual"},
                   widen});
  rules.push_back({kShapes,
                   {"Gather", "Slice", "Concat", "Squeeze", "Add", "Sub", "Mul", "Div", "ReduceProd"},
                   read_sizes_from_input});
}

}  // namespace pb2onnx::passes
