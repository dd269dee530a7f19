// Two nodes in a row that one can do, or none.
#include <algorithm>

#include "passes/operands.h"
#include "passes/simplify/rules.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kChains{"chains"};

Outcome merged(Node& node, const Node& earlier, Value* result, Rewriter& rewriter) {
  const std::string message = cat("Merged ", earlier.op, " and ", node.op, " ({name})");
  rewriter.replace(node, result);
  return applied(message);
}

Outcome merge_transposes(Node& node, Rewriter& rewriter) {
  const Node* earlier = node.input(0)->producer_if("Transpose");
  if (!earlier || !earlier->attributes.has("perm") || !node.attributes.has("perm")) return no_match();
  const Ints both = permuted(earlier->attributes.get<Ints>("perm"), node.attributes.get<Ints>("perm"));
  return merged(node, *earlier, rewriter.transpose(earlier->input(0), both), rewriter);
}

bool holds_every_value(DType wide, DType narrow) {
  if (wide == DType::string || narrow == DType::string) return false;
  if (narrow == DType::boolean) return true;
  if (is_floating(narrow)) return is_floating(wide) && byte_width(wide) > byte_width(narrow);
  if (is_floating(wide)) return wide != DType::bf16 && byte_width(wide) > byte_width(narrow);
  return lowest_value(wide) <= lowest_value(narrow) && highest_value(wide) >= highest_value(narrow);
}

Outcome merge_casts(Node& node, Rewriter& rewriter) {
  const Value* middle = node.input(0);
  const Node* earlier = middle->producer_if("Cast");
  if (!earlier) return no_match();
  Value* x = earlier->input(0);
  const DType to = node.output()->dtype();
  const bool keeps_sizes = middle->known_contents && middle->known_contents == x->known_contents;
  if (to == DType::string || (!keeps_sizes && !holds_every_value(middle->dtype(), x->dtype()))) return no_match();
  // A float saturates where an integer wraps.
  if (is_floating(middle->dtype()) && is_integer(to) && to != x->dtype() && !is_floating(x->dtype()) &&
      !holds_every_value(to, x->dtype())) {
    return no_match();
  }
  return merged(node, *earlier, rewriter.cast(x, to), rewriter);
}

Outcome cancel_negations(Node& node, Rewriter& rewriter) {
  const Node* earlier = node.input(0)->producer_if(node.op);
  return earlier ? merged(node, *earlier, earlier->input(0), rewriter) : no_match();
}

bool only_reshapes(const Node* node) {
  return node && (node->op == "Reshape" || node->op == "Squeeze" || node->op == "Unsqueeze" || node->op == "Flatten");
}

// The axes of `longer` that, each of size 1, are all that it has beyond `shorter`.
std::optional<Ints> extra_unit_axes(const Dims& longer, const Dims& shorter) {
  Ints axes;
  size_t matched = 0;
  for (size_t i = 0; i < longer.size(); ++i) {
    if (matched < shorter.size() && longer[i] == shorter[matched]) {
      ++matched;
    } else if (longer[i] == 1) {
      axes.push_back(static_cast<int64_t>(i));
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

Outcome merge_reshapes(Node& node, Rewriter& rewriter) {
  const Node* earlier = node.input(0)->producer();
  if (!only_reshapes(earlier)) return no_match();
  Value* x = earlier->input(0);
  if (same_dims(x, node.output())) return merged(node, *earlier, x, rewriter);
  if (!node.input(0)->sole_user()) return no_match();

  Value* result = nullptr;
  if (node.op != "Reshape" && earlier->op != "Reshape") {
    if (!x->has_rank() || !node.output()->has_rank()) return no_match();
    if (const auto added = extra_unit_axes(node.output()->dims(), x->dims())) result = rewriter.unsqueeze(x, *added);
    if (const auto gone = extra_unit_axes(x->dims(), node.output()->dims())) result = rewriter.squeeze(x, *gone);
  } else {
    if (node.output()->has_rank()) result = reshape_by_constant(x, node.output()->dims(), rewriter);
    const auto target = node.op == "Reshape" ? node.input(1)->ints() : std::nullopt;
    const bool copies_sizes =
        node.attributes.get<int64_t>("allowzero", 0) == 0 && target && std::ranges::count(*target, 0) > 0;
    if (!result && node.op == "Reshape" && !copies_sizes) result = rewriter.emit_like(node, {x, node.input(1)})[0];
  }
  return result ? merged(node, *earlier, result, rewriter) : no_match();
}

// Taking one position and then giving its axis back is one Gather.
Outcome merge_gather_and_unsqueeze(Node& node, Rewriter& rewriter) {
  const Node* gather = node.input(0)->producer_if("Gather");
  if (!gather || !gather->input(1)->constant() || gather->input(1)->rank() != 0) return no_match();
  if (!node.input(0)->sole_user() && !node.output()->known_contents) return no_match();
  const auto axes = node.input(1)->ints();
  const int64_t axis = normalise_axis(gather->attributes.get<int64_t>("axis", 0), gather->input(0)->rank());
  if (!axes || axes->size() != 1 || normalise_axis((*axes)[0], node.output()->rank()) != axis) return no_match();
  return merged(node, *gather, rewriter.gather(gather->input(0), rewriter.flatten(gather->input(1)), axis), rewriter);
}

// Neighbours in a Concat that one node can make: constants, or positions of one vector.
Value* joined(Value* a, Value* b, int64_t axis, Rewriter& rewriter) {
  const auto is_small_constant = [](const Value* value) {
    return value->constant() && value->constant()->size() <= 16;
  };
  if (is_small_constant(a) && is_small_constant(b)) return rewriter.concat({a, b}, axis);
  const Node* first = a->producer_if("Gather");
  const Node* second = b->producer_if("Gather");
  if (!first || !second || first->input(0) != second->input(0) || !a->known_contents || first->input(0)->rank() != 1)
    return nullptr;
  if (!is_small_constant(first->input(1)) || !is_small_constant(second->input(1))) return nullptr;
  return rewriter.gather(
      first->input(0),
      rewriter.concat({rewriter.to_int64(first->input(1)), rewriter.to_int64(second->input(1))}, axis));
}

Outcome shorten_concat(Node& node, Rewriter& rewriter) {
  const int64_t rank = node.output()->rank();
  const auto axis_of = [&](const Node& concat) { return normalise_axis(concat.attributes.get<int64_t>("axis"), rank); };
  const int64_t axis = axis_of(node);
  Values parts;
  const auto append = [&](Value* part) {
    Value* both = parts.empty() ? nullptr : joined(parts.back(), part, axis, rewriter);
    (both ? parts.back() : parts.emplace_back()) = both ? both : part;
  };
  for (Value* part : node.inputs()) {
    const Node* inner = part->producer_if("Concat");
    // Without a bound, a long chain of Concats would be copied once for each link.
    if (inner && part->sole_user() && inner->inputs().size() < 32 && axis_of(*inner) == axis) {
      std::ranges::for_each(inner->inputs(), append);
    } else {
      append(part);
    }
  }
  if (parts == node.inputs()) return no_match();
  rewriter.replace(node, rewriter.concat(parts, axis));
  return applied("Merged the parts of a Concat ({name})");
}

}  // namespace

void add_chain_rules(std::vector<Rule>& rules) {
  rules.push_back({kChains, {"Transpose"}, merge_transposes});
  rules.push_back({kChains, {"Cast"}, merge_casts});
  rules.push_back({kChains, {"Not", "Neg"}, cancel_negations});
  rules.push_back({kChains, {"Reshape", "Squeeze", "Unsqueeze"}, merge_reshapes});
  rules.push_back({kChains, {"Unsqueeze"}, merge_gather_and_unsqueeze});
  rules.push_back({kChains, {"Concat"}, shorten_concat});
}

}  // namespace pb2onnx::passes
