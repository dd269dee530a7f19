// Ops that move elements, or make them from sizes.
#include <algorithm>
#include <cmath>

#include "ir/build/builder.h"
#include "ir/infer/inference.h"
#include "ir/infer/slicing.h"

namespace pb2onnx {
namespace {

const Value& data(const Call& call) { return *call.inputs.at(0); }
Types shaped(const Call& call, std::optional<Dims> shape) { return {{data(call).dtype(), std::move(shape)}}; }
Types same_rank(const Call& call) { return shaped(call, call.symbols.fresh_sizes(data(call).rank())); }

void require(bool holds, const Call& call, std::string_view what) {
  if (!holds) refuse_invalid(cat(call.op, "'s ", what, "."));
}

void require_sizes(const Dims& dims, const Call& call) {
  for (const Dim dim : dims) require(dim.fixed().value_or(0) >= 0, call, "result has a negative size");
}

// The axes input, or the first `count` axes where it is left out.
std::optional<Ints> axes_input(const Call& call, size_t index, int64_t count) {
  return call.input(index) ? call.input(index)->ints() : identity_permutation(count);
}

Types transpose(const Call& call) {
  const Value& x = data(call);
  if (!call.attributes.has("perm")) {
    return x.has_rank() ? shaped(call, Dims(x.dims().rbegin(), x.dims().rend())) : shaped(call, {});
  }
  const Ints& permutation = call.attributes.get<Ints>("perm");
  const Dims dims = x.has_rank() ? x.dims() : call.symbols.fresh_sizes(std::ssize(permutation));
  require(std::ranges::is_permutation(permutation, identity_permutation(std::ssize(dims))), call,
          "permutation does not fit its input");
  return shaped(call, permuted(dims, permutation));
}

// What is left for a Reshape's -1.
Dim leftover_size(const Call& call, Dims from, const Dims& others) {
  Dim divisor = 1;
  for (const Dim dim : others) {
    const auto same = std::ranges::find(from, dim);
    if (same == from.end()) {
      divisor = divisor * dim;
    } else {
      from.erase(same);
    }
  }
  const Dim total = product(from);
  if (divisor == 0) return total == 0 ? Dim(0) : call.symbols.fresh_size();
  return floor_div(total, divisor);
}

Types reshape(const Call& call) {
  const Value& x = data(call);
  auto target = call.contents(1);
  if (!target) return shaped(call, {});
  const bool copies_zeros = call.attributes.get<int64_t>("allowzero", 0) == 0;
  const auto is_own_size = [&](Dim dim) { return x.has_rank() && std::ranges::count(x.dims(), dim) > 0; };
  std::vector<size_t> open;  // sizes that are, or may be, -1
  for (size_t i = 0; i < target->size(); ++i) {
    Dim& dim = (*target)[i];
    if (dim == 0 && copies_zeros) {
      dim = x.has_rank() ? x.dim(static_cast<int64_t>(i)) : call.symbols.fresh_size();
    } else if (dim.is_fixed() ? dim == -1 : !dim.follows_from_sizes() && !dim.is_at_least(0) && !is_own_size(dim)) {
      open.push_back(i);
    }
  }
  require(std::ranges::count(*target, Dim(-1)) <= 1, call, "shape holds -1 twice");
  if (open.size() == 1 && x.has_rank()) {
    Dims others = *target;
    others.erase(others.begin() + static_cast<ptrdiff_t>(open[0]));
    const bool may_be_empty =
        std::ranges::any_of(others, [](Dim dim) { return !dim.follows_from_inputs() || dim == 0; });
    const bool is_determined = (*target)[open[0]] == -1 || !may_be_empty;
    (*target)[open[0]] = is_determined ? leftover_size(call, x.dims(), others) : call.symbols.fresh_size();
  } else {
    for (const size_t i : open) (*target)[i] = call.symbols.fresh_size();
  }
  require_sizes(*target, call);
  const auto from = x.fixed_shape();
  const auto to = fixed_values(*target);
  if (from && to && element_count(*from) != element_count(*to)) {
    refuse_invalid(cat("A tensor of shape ", *from, " cannot be reshaped to ", *call.contents(1), "."));
  }
  return shaped(call, std::move(target));
}

Types flatten(const Call& call) {
  if (!data(call).has_rank()) return shaped(call, call.symbols.fresh_sizes(2));
  const std::span dims(data(call).dims());
  int64_t axis = call.attributes.get<int64_t>("axis", 1);
  if (axis != std::ssize(dims)) axis = normalise_axis(axis, std::ssize(dims));
  return shaped(call, Dims{product(dims.first(axis)), product(dims.subspan(axis))});
}

// Where the axes are known only at run time, their number still gives the rank.
Types with_rank_changed(const Call& call, int64_t sign) {
  const auto axes = call.contents(1);
  if (!axes || !data(call).has_rank()) return shaped(call, {});
  return shaped(call, call.symbols.fresh_sizes(data(call).rank() + (sign * std::ssize(*axes))));
}

Types squeeze(const Call& call) {
  if (!data(call).has_rank()) return shaped(call, {});
  Dims dims = data(call).dims();
  if (!call.input(1)) {
    erase(dims, Dim(1));
    return shaped(call, fixed_values(dims) ? std::optional(dims) : std::nullopt);
  }
  auto axes = call.input(1)->ints();
  if (!axes) return with_rank_changed(call, -1);
  for (int64_t& axis : *axes) axis = normalise_axis(axis, std::ssize(dims));
  Dims kept;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (std::ranges::count(*axes, axis) == 0) {
      kept.push_back(dims[axis]);
    } else {
      require(dims[axis].fixed().value_or(1) == 1, call, "axis does not have the size 1");
    }
  }
  return shaped(call, kept);
}

Types unsqueeze(const Call& call) {
  auto axes = call.inputs.at(1)->ints();
  if (!axes || !data(call).has_rank()) return with_rank_changed(call, 1);
  Dims dims = data(call).dims();
  for (int64_t& axis : *axes) axis = normalise_axis(axis, std::ssize(dims) + std::ssize(*axes));
  std::ranges::sort(*axes);
  require(std::ranges::adjacent_find(*axes) == axes->end(), call, "axes repeat");
  for (const int64_t axis : *axes) dims.insert(dims.begin() + static_cast<ptrdiff_t>(axis), 1);
  return shaped(call, dims);
}

Types concat(const Call& call) {
  for (const Value* part : call.inputs) require(part->dtype() == data(call).dtype(), call, "inputs differ in type");
  const auto ranked = std::ranges::find_if(call.inputs, &Value::has_rank);
  if (ranked == call.inputs.end()) return shaped(call, {});
  Dims dims = (*ranked)->dims();
  const int64_t axis = normalise_axis(call.attributes.get<int64_t>("axis"), std::ssize(dims));
  Dim total = 0;
  for (const Value* part : call.inputs) {
    total = total + (part->has_rank() ? part->dim(axis) : call.symbols.fresh_size());
    if (!part->has_rank()) continue;
    require(part->rank() == std::ssize(dims), call, "inputs differ in rank");
    for (int64_t i = 0; i < part->rank(); ++i) {
      if (i == axis || !part->dim(i).is_fixed()) continue;
      require(!dims[i].is_fixed() || dims[i] == part->dim(i), call, "inputs differ in shape");
      dims[i] = part->dim(i);
    }
  }
  dims[axis] = total;
  return shaped(call, dims);
}

Types split(const Call& call) {
  Types types(call.output_count, data(call).type);
  if (!data(call).has_rank()) return types;
  const int64_t axis = normalise_axis(call.attributes.get<int64_t>("axis", 0), data(call).rank());
  const Dim total = data(call).dim(axis);
  const auto count = static_cast<int64_t>(call.output_count);
  Dims sizes;
  if (!call.input(1)) {
    require(total.fixed().value_or(0) % count == 0, call, "axis does not divide evenly");
    sizes.assign(call.output_count, floor_div(total, count));
  } else if (const auto given = call.input(1)->ints()) {
    sizes = to_dims(*given);
  } else {
    sizes = call.contents(1).value_or(call.symbols.fresh_sizes(count));
  }
  require(sizes.size() == types.size(), call, "sizes do not match its outputs");
  require_sizes(sizes, call);
  Dim left = total;
  for (size_t i = 0; i < types.size(); ++i) {
    Dims dims = data(call).dims();
    dims[axis] = sizes[i];
    types[i].shape = std::move(dims);
    left = left - sizes[i];
  }
  require(left.fixed().value_or(0) == 0, call, "sizes do not add up to its axis");
  return types;
}

Types slice(const Call& call) {
  if (!data(call).has_rank()) return shaped(call, {});
  const auto starts = call.contents(1);
  const auto ends = call.contents(2);
  if (!call.input(3) && !starts) return same_rank(call);
  const auto axes = axes_input(call, 3, starts ? std::ssize(*starts) : 0);
  if (!axes) return same_rank(call);
  const auto steps = call.input(4) ? call.contents(4) : Dims(axes->size(), 1);
  Dims dims = data(call).dims();
  for (const auto* list : {&starts, &ends, &steps}) {
    require(!*list || (*list)->size() == axes->size(), call, "bounds differ in length");
  }
  for (size_t i = 0; i < axes->size(); ++i) {
    Dim& dim = dims[normalise_axis((*axes)[i], std::ssize(dims))];
    const bool is_known = starts && ends && steps && (*steps)[i].is_fixed();
    const auto count = is_known ? slice_count(dim, (*starts)[i], (*ends)[i], (*steps)[i].value()) : std::nullopt;
    dim = count ? *count : call.symbols.fresh_size();
  }
  return shaped(call, dims);
}

Types gather(const Call& call) {
  const Value& indices = *call.inputs.at(1);
  if (!data(call).has_rank() || !indices.has_rank()) return shaped(call, {});
  Dims dims = data(call).dims();
  const int64_t axis = normalise_axis(call.attributes.get<int64_t>("axis", 0), std::ssize(dims));
  dims.insert(dims.erase(dims.begin() + static_cast<ptrdiff_t>(axis)), indices.dims().begin(), indices.dims().end());
  return shaped(call, dims);
}

Types pad(const Call& call) {
  const auto pads = call.contents(1);
  if (!data(call).has_rank()) {
    return shaped(
        call, pads && !call.input(3) ? std::optional(call.symbols.fresh_sizes(std::ssize(*pads) / 2)) : std::nullopt);
  }
  Dims dims = data(call).dims();
  const auto axes = axes_input(call, 3, std::ssize(dims));
  if (!pads || !axes) return same_rank(call);
  require(pads->size() == 2 * axes->size(), call, "paddings do not fit its input");
  for (size_t i = 0; i < axes->size(); ++i) {
    Dim& dim = dims[normalise_axis((*axes)[i], std::ssize(dims))];
    dim = dim + (*pads)[i] + (*pads)[i + axes->size()];
  }
  require_sizes(dims, call);
  return shaped(call, dims);
}

Types expand(const Call& call) {
  const auto target = call.contents(1);
  if (!target || !data(call).has_rank()) return shaped(call, {});
  require_sizes(*target, call);
  return shaped(call, broadcast(data(call).dims(), *target));
}

Types tile(const Call& call) {
  const auto repeats = call.contents(1);
  if (!repeats) return data(call).has_rank() ? same_rank(call) : shaped(call, {});
  Dims dims = data(call).has_rank() ? data(call).dims() : call.symbols.fresh_sizes(std::ssize(*repeats));
  require(dims.size() == repeats->size(), call, "repeats do not fit its input");
  require_sizes(*repeats, call);
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = dims[i] * (*repeats)[i];
  return shaped(call, dims);
}

Types constant_of_shape(const Call& call) {
  const auto dims = call.contents(0);
  if (dims) require_sizes(*dims, call);
  return {{call.attributes.has("value") ? call.attributes.get<Tensor>("value").dtype() : DType::f32, dims}};
}

Dim range_length(const Call& call) {
  const auto step = call.inputs.at(2)->uniform_value();
  require(step != 0.0, call, "step is zero");
  if (!step) return call.symbols.fresh_size();
  if (is_floating(data(call).dtype())) {
    const auto start = data(call).uniform_value();
    const auto limit = call.inputs[1]->uniform_value();
    if (!start || !limit) return call.symbols.fresh_size();
    double count = (*limit - *start) / *step;
    // TensorFlow divides in the numbers' own type.
    if (data(call).dtype() != DType::f64) count = static_cast<float>(*limit - *start) / static_cast<float>(*step);
    require(std::abs(count) < 0x1p53, call, "length is not finite");
    return std::max<int64_t>(std::llround(std::ceil(count)), 0);
  }
  const auto start = call.contents(0);
  const auto limit = call.contents(1);
  const auto stride = call.contents(2);
  if (!start || !limit || !stride) return call.symbols.fresh_size();
  const Dim length = ceil_div(limit->at(0) - start->at(0), stride->at(0));
  return max(length, 0);
}

Types range(const Call& call) { return shaped(call, Dims{range_length(call)}); }

Types shape(const Call& call) {
  if (data(call).has_rank()) return {{DType::i64, Dims{std::ssize(shape_slice(call))}}};
  const int64_t start = call.attributes.get<int64_t>("start", 0);
  const int64_t end = call.attributes.get<int64_t>("end", 0);
  // A translator names single axes only where they must exist.
  const bool is_one_axis = call.attributes.has("end") ? end - 1 == start && end != 0 : start == -1;
  return {{DType::i64, Dims{is_one_axis ? Dim(1) : call.symbols.fresh_size()}}};
}

Types size(const Call& /*call*/) { return {{DType::i64, Dims{}}}; }

}  // namespace

Dims shape_slice(const Call& call) {
  const Dims& dims = data(call).dims();
  const auto place = [&](int64_t axis) {
    return static_cast<ptrdiff_t>(std::clamp<int64_t>(axis < 0 ? axis + std::ssize(dims) : axis, 0, std::ssize(dims)));
  };
  const ptrdiff_t start = place(call.attributes.get<int64_t>("start", 0));
  return {dims.begin() + start, dims.begin() + std::max(start, place(call.attributes.get("end", kToEnd)))};
}

void add_movement_rules(InferenceRules& rules) {
  rules.insert({{"Transpose", transpose},
                {"Reshape", reshape},
                {"Flatten", flatten},
                {"Squeeze", squeeze},
                {"Unsqueeze", unsqueeze},
                {"Concat", concat},
                {"Split", split},
                {"Slice", slice},
                {"Gather", gather},
                {"Pad", pad},
                {"Expand", expand},
                {"Tile", tile},
                {"ConstantOfShape", constant_of_shape},
                {"Range", range},
                {"Shape", shape},
                {"Size", size}});
}

}  // namespace pb2onnx
