#include "passes/layout/view.h"

#include <algorithm>

namespace pb2onnx::passes::layout {
namespace {

// Pairs the sizes off in order, skipping the unit axes that only one side has.
template <typename Sizes>
std::optional<View> pair_off(const Sizes& from, const Sizes& to, const typename Sizes::value_type& unit) {
  View view;
  size_t next = 0;
  for (const auto& size : to) {
    while (size != unit && next < from.size() && from[next] == unit) ++next;
    if (next < from.size() && from[next] == size) {
      view.push_back(static_cast<int64_t>(next++));
    } else if (size == unit) {
      view.push_back(kUnit);
    } else {
      return std::nullopt;
    }
  }
  while (next < from.size() && from[next] == unit) ++next;
  return next == from.size() ? std::optional(view) : std::nullopt;
}

Ints unit_positions(const View& view) {
  Ints positions;
  for (int64_t axis = 0; axis < std::ssize(view); ++axis) {
    if (view[axis] == kUnit) positions.push_back(axis);
  }
  return positions;
}

// The axes of a tensor of rank `rank` that are left without `axes`.
std::optional<View> remaining_axes(const Value* axes, int64_t rank) {
  const std::optional<Ints> listed = axes ? axes->ints() : std::nullopt;
  if (!listed || listed->empty()) return std::nullopt;
  View rest = identity_permutation(rank);
  for (const int64_t axis : *listed) erase(rest, normalise_axis(axis, rank));
  return rest;
}

// Reuses the unit axes of `from` for those of `to`, so that equal ranks need only a Transpose.
View reusing_units(const View& from, const View& to) {
  const Ints spare = unit_positions(from);
  size_t used = 0;
  View view;
  for (const int64_t axis : to) {
    if (axis != kUnit) {
      view.push_back(position_of(from, axis));
    } else {
      view.push_back(used < spare.size() ? spare[used++] : kUnit);
    }
  }
  return view;
}

}  // namespace

std::optional<View> view_of(const Node& node) {
  const std::string_view op = node.op;
  if (op != "Transpose" && op != "Unsqueeze" && op != "Squeeze" && op != "Reshape" && op != "Flatten")
    return std::nullopt;
  const Value* x = node.input(0);
  if (!x || node.outputs().size() != 1 || !x->has_rank() || !node.output()->has_rank()) return std::nullopt;
  if (node.op == "Transpose") {
    if (const Attribute* permutation = node.attributes.find("perm")) return permutation->as<Ints>();
    const View in_order = identity_permutation(x->rank());
    return View(in_order.rbegin(), in_order.rend());
  }
  if (node.op == "Unsqueeze") {
    const std::optional<View> back = remaining_axes(node.input(1), node.output()->rank());
    return back ? std::optional(undone(*back, node.output()->rank())) : std::nullopt;
  }
  if (node.op == "Squeeze") {
    std::optional<View> rest = remaining_axes(node.input(1), x->rank());
    if (rest && pair_off(x->dims(), dims_of(*rest, x->dims()), Dim(1))) return rest;
  }
  return pair_off(x->dims(), node.output()->dims(), Dim(1));
}

View through(const View& inner, const View& outer) {
  View view;
  view.reserve(outer.size());
  for (const int64_t axis : outer) view.push_back(axis == kUnit ? kUnit : inner.at(axis));
  return view;
}

View undone(const View& view, int64_t rank) {
  View back(rank, kUnit);
  for (int64_t axis = 0; axis < std::ssize(view); ++axis) {
    if (view[axis] != kUnit) back.at(view[axis]) = axis;
  }
  return back;
}

int64_t position_of(const View& view, int64_t axis) {
  const auto found = std::find(view.begin(), view.end(), axis);
  return found == view.end() ? kUnit : found - view.begin();
}

View without_units(View view) {
  erase(view, kUnit);
  return view;
}

View canonical(View view, const Dims& dims) {
  for (int64_t& axis : view) {
    if (axis != kUnit && dims.at(axis) == 1) axis = kUnit;
  }
  return view;
}

Dims dims_of(const View& view, const Dims& dims) {
  Dims shown;
  shown.reserve(view.size());
  for (const int64_t axis : view) shown.push_back(axis == kUnit ? Dim(1) : dims.at(axis));
  return shown;
}

std::optional<Ints> reshape_target(const Dims& from, const Dims& to, bool may_copy_and_infer) {
  const auto unknown = std::count_if(to.begin(), to.end(), [](const Dim& size) { return !size.is_fixed(); });
  Ints target;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 0) return std::nullopt;
    const bool is_copied = unknown > 1 && axis < from.size() && from[axis] == to[axis];
    target.push_back(to[axis].fixed().value_or(is_copied ? 0 : -1));
  }
  const auto inferred = std::count(target.begin(), target.end(), -1);
  if (inferred > 1 || (inferred == 1 && unknown > 1 && !may_copy_and_infer)) return std::nullopt;
  return target;
}

Value* change_view(Builder& builder, Value* x, const View& from, const View& to, bool prefer_reshape) {
  if (from == to) return x;
  View view = reusing_units(from, to);
  if (const std::optional<View> in_order = pair_off(from, to, kUnit)) {
    const bool same_rank = from.size() == to.size();
    const bool takes_two = without_units(*in_order).size() < std::min(from.size(), to.size());
    if (takes_two && (prefer_reshape || !same_rank)) {
      if (const std::optional<Ints> target = reshape_target(x->dims(), dims_of(view, x->dims()), false)) {
        return builder.emit("Reshape", {x, builder.ints(*target)});
      }
    }
    if (!same_rank) view = *in_order;
  }
  const View back = undone(view, x->rank());
  const View kept = without_units(back);
  // `kept` lists the surviving axes by their place in the result, so sorting it gives the permutation.
  Ints permutation = identity_permutation(std::ssize(kept));
  std::sort(permutation.begin(), permutation.end(), [&](int64_t a, int64_t b) { return kept[a] < kept[b]; });
  return builder.unsqueeze(builder.transpose(builder.squeeze(x, unit_positions(back)), permutation),
                           unit_positions(view));
}

Value* emit_view(Builder& builder, Value* x, const View& view) {
  return change_view(builder, x, canonical(identity_permutation(x->rank()), x->dims()), canonical(view, x->dims()),
                     true);
}

}  // namespace pb2onnx::passes::layout
