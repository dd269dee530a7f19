#include <algorithm>

#include "read/keras/ops/operands.h"

namespace pb2onnx::keras {
namespace {

// A list of numbers and scalars, or one tensor whose length is known.
Signals sizes_of(const Call& call, const Config& given, Signal x) {
  Signals sizes;
  if (!given.is_list() && !given.is_number()) {
    const Signal all = call.operand(given, DType::i32).to(DType::i32);
    if (all.rank() != 1 || all.size(0) == kUnknown || all.size(0) > 64) given.refuse_value();
    for (int64_t i = 0; i < all.size(0); ++i) sizes.push_back(all.gather(x.integer(i)));
    return sizes;
  }
  for (const Config* size : given.is_list() ? given.ordered() : std::vector{&given})
    sizes.push_back(size->tensor ? size->tensor.to(DType::i32) : x.integer(size->integer(-1)));
  return sizes;
}

Signals shape(Call& call) {
  const Signal x = first_operand(call);
  return {x.op("Shape", {}, {x.rank()}).to(dtype_of(call.keyword("out_type"), DType::i32))};
}

Signals reshape(Call& call) {
  const Signal x = first_operand(call);
  return {x.reshape(sizes_of(call, call.argument(1, "newshape shape"), x))};
}

// Keras 3 writes None for a size that it did not know, and the tensor then has that size already.
Signals broadcast(Call& call) {
  const Signal x = first_operand(call);
  const Config& given = call.argument(1, "shape");
  Signals sizes = sizes_of(call, given, x);
  for (size_t i = 0; i < given.items.size() && given.is_list(); ++i) {
    if (given.items[i].is_none()) sizes[i] = x.length(static_cast<int64_t>(i) - std::ssize(sizes));
  }
  return {x.op("BroadcastTo", {stack(sizes)}, x.integer(0).fill(sizes).shape())};
}

Signals tile(Call& call) {
  Signal x = first_operand(call);
  Signals times = sizes_of(call, call.argument(1, "repeats multiples"), x);
  while (std::ssize(times) < x.rank()) times.insert(times.begin(), x.integer(1));
  while (x.rank() < std::ssize(times)) x = x.expand(0);
  Signals sizes = x.lengths();
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = sizes[i] * times[i];
  return {x.op("Tile", {stack(times)}, x.integer(0).fill(sizes).shape())};
}

Signals repeat(Call& call) {
  const Signal x = first_operand(call);
  const int64_t times = call.argument(1, "repeats").positive();
  const Config& axis = call.argument(2, "axis");
  return {axis.is_none() ? x.reshape({x.integer(-1)}).repeat(0, times) : x.repeat(axis.integer(), times)};
}

Signals transpose(Call& call) {
  call.ignore("conjugate");
  const Signal x = first_operand(call);
  const Config& given = call.argument(1, "axes perm");
  Ints order = axes_or_all(given, x);
  if (given.is_none()) std::ranges::reverse(order);
  return {x.transpose(order)};
}

Signals swap_axes(Call& call) {
  const Signal x = first_operand(call);
  Ints order = count_from(0, x.rank());
  std::swap(order[x.axis(call["axis1"].integer())], order[x.axis(call["axis2"].integer())]);
  return {x.transpose(order)};
}

Signals move_axis(Call& call) {
  return {first_operand(call).move_axis(call["source"].integer(), call["destination"].integer())};
}

Signals expand_dims(Call& call) {
  Signal x = first_operand(call);
  const Ints given = call.argument(1, "axis").ints();
  for (const int64_t axis : x.with_shape(Ints(x.shape().size() + given.size(), 1)).axes(given)) x = x.expand(axis);
  return {x};
}

Signals squeeze(Call& call) {
  Signal x = first_operand(call);
  const Config& given = call.argument(1, "axis squeeze_dims");
  Ints axes = x.axes(given.is_none() ? Ints() : given.ints());
  if (axes.empty() && std::ranges::count(x.shape(), kUnknown) > 0)
    Call::unsupported("it names no axis, so its rank depends on sizes that are not known");
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    if (axes.empty() ? x.size(axis) == 1 : std::ranges::count(axes, axis) > 0) x = x.squeeze(axis);
  }
  return {x};
}

Signals join(Call& call) {
  const Config& list = call.argument(0, "xs x values");
  const Signals parts = promoted(call, list.is_list() ? list.ordered() : std::vector{&list});
  const Config& axis = call.argument(1, "axis");
  return {std::string_view(call.entry.op) == "Pack" ? stack(parts, axis.integer(0)) : concat(parts, axis.integer())};
}

// A list holds sizes in TensorFlow, and places in Keras 3.
Signals split(Call& call) {
  call.ignore("num num_split");
  const Signal x = first_operand(call);
  const Config& given = call.argument(1, "indices_or_sections num_or_size_splits num_split");
  const int64_t axis = x.axis(call.argument(2, "axis").integer(0));
  if (!given.is_list()) return x.split(axis, given.positive());
  Ints sizes = given.ints();
  if (call.layer.is_op) {
    for (size_t i = sizes.size(); i-- > 0;) {
      sizes[i] -= i > 0 ? sizes[i - 1] : 0;
      if (sizes[i] < 0) given.refuse_value();
    }
    sizes.push_back(-1);
  }
  if (sizes.empty()) given.refuse_value();
  Signals parts =
      x.canvas().ops("SplitV", {x, x.ints(sizes), x.integer(axis)}, x.shape(), {{"num_split", sizes.size()}});
  for (size_t i = 0; i < parts.size(); ++i) {
    Ints own = x.shape();
    own[axis] = sizes[i];
    parts[i] = parts[i].with_shape(own);
  }
  return parts;
}

Signals unstack(Call& call) {
  const Signal x = first_operand(call);
  const int64_t axis = call.argument(2, "axis").integer(0);
  Signals parts = x.split(axis, call.argument(1, "num").integer(x.size(axis)));
  for (Signal& part : parts) part = part.squeeze(axis);
  return parts;
}

// StridedSlice's masks, with a bit for each entry.
struct SliceMasks {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t ellipsis = 0;
  int64_t new_axis = 0;
  int64_t shrink = 0;
};

Signal strided_slice(Signal x, const Signals& bounds, const SliceMasks& masks, int64_t whole) {
  const int64_t count = bounds[0].size(0);
  if (count < 0 || count > 32) refuse_invalid("its slice is of an unknown length, or too long");
  int64_t named = 0;
  for (int64_t i = 0; i < count; ++i) named += ((masks.ellipsis | masks.new_axis) >> i & 1) == 0 ? 1 : 0;
  Ints sizes;
  int64_t axis = 0;
  for (int64_t i = 0; i < count; ++i) {
    if ((masks.ellipsis >> i & 1) != 0) {
      for (int64_t spare = x.rank() - named; spare > 0; --spare) sizes.push_back(x.size(axis++));
    } else if ((masks.new_axis >> i & 1) != 0) {
      sizes.push_back(1);
    } else if (const int64_t size = x.size(axis++); (masks.shrink >> i & 1) == 0) {
      sizes.push_back((whole >> i & 1) != 0 ? size : kUnknown);
    }
  }
  while (axis < x.rank()) sizes.push_back(x.size(axis++));
  return x.op("StridedSlice", bounds, sizes,
              {{"begin_mask", masks.begin},
               {"end_mask", masks.end},
               {"ellipsis_mask", masks.ellipsis},
               {"new_axis_mask", masks.new_axis},
               {"shrink_axis_mask", masks.shrink}});
}

Signals raw_slice(Call& call) {
  const Signal x = first_operand(call);
  Signals bounds;
  for (size_t i = 1; i <= 3; ++i)
    bounds.push_back(stack(sizes_of(call, call.argument(i, i == 1 ? "begin" : i == 2 ? "end" : "strides"), x)));
  const auto mask = [&](const char* name) { return call.keyword(cat(name, "_mask")).integer(0); };
  return {strided_slice(x, bounds,
                        {mask("begin"), mask("end"), mask("ellipsis"), mask("new_axis"), mask("shrink_axis")}, 0)};
}

// The length of a part of a shape decides a rank further on.
int64_t sliced_length(int64_t size, const Config& range) {
  if (size == kUnknown || !range.tensors().empty() || range["step"].integer(1) != 1) return kUnknown;
  const auto place = [&](int64_t index) { return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size); };
  return std::max<int64_t>(place(range["stop"].integer(size)) - place(range["start"].integer(0)), 0);
}

Signals get_item(Call& call) {
  call.ignore("var");
  const Signal x = first_operand(call);
  const Config& key = call.argument(1, "key slice_spec");
  if (key.tensor && key.tensor.rank() > 0 && is_integer(key.tensor.dtype())) return {x.gather(key.tensor)};
  const auto scalar = [&](const Config& given, int64_t usual) {
    if (given.tensor && (given.tensor.rank() > 0 || !is_integer(given.tensor.dtype()))) given.refuse_value();
    return given.tensor ? given.tensor.to(DType::i32) : x.integer(given.integer(usual));
  };
  const std::vector<const Config*> entries = key.is_list() ? key.ordered() : std::vector{&key};
  if (entries.empty() || entries.size() > 32) key.refuse_value();
  Signals bounds[3];
  SliceMasks masks;
  int64_t whole = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Config& entry = *entries[i];
    const Config& range = entry["class_name"].is("__slice__") ? entry["config"] : entry;
    const int64_t bit = int64_t{1} << i;
    const bool is_index = entry.tensor || entry.is_number();
    if (range.has("start")) {
      if (range["start"].is_none()) masks.begin |= bit;
      if (range["stop"].is_none()) masks.end |= bit;
      if ((masks.begin & masks.end & bit) != 0 && range["step"].is_none()) whole |= bit;
    } else if (is_index || entry.is_none()) {
      (is_index ? masks.shrink : masks.new_axis) |= bit;
    } else if (entry["class_name"].is("__ellipsis__")) {
      masks.ellipsis |= bit;
    } else {
      entry.refuse_value();
    }
    bounds[0].push_back(scalar(is_index ? entry : range["start"], 0));
    bounds[1].push_back(is_index ? bounds[0].back() + 1 : scalar(range["stop"], 0));
    bounds[2].push_back(scalar(range["step"], 1));
  }
  const Signal y = strided_slice(x, {stack(bounds[0]), stack(bounds[1]), stack(bounds[2])}, masks, whole);
  const Config& last = (*entries.back())["class_name"].is("__slice__") ? (*entries.back())["config"] : *entries.back();
  if (!last.has("start") || (masks.ellipsis == 0 && std::ssize(entries) != x.rank()) || masks.new_axis != 0) return {y};
  Ints sizes = y.shape();
  sizes.back() = sliced_length(x.size(-1), last);
  return {y.with_shape(sizes)};
}

Signals slice(Call& call) {
  const Signal x = first_operand(call);
  const Signals firsts = sizes_of(call, call.argument(1, "start_indices begin"), x);
  const Signals sizes = sizes_of(call, call.argument(2, "shape size"), x);
  x.require_rank(std::ssize(sizes));
  return {x.op("Slice", {stack(firsts), stack(sizes)}, x.integer(0).fill(sizes).shape())};
}

// Keras 3 takes negative indices, and all elements where no axis is named.
Signals gather(Call& call) {
  call.ignore("validate_indices");
  if (call.keyword("batch_dims").integer(0) != 0) call.keyword("batch_dims").refuse_value();
  Signal x = first_operand(call);
  Signal indices = call.operand(call.argument(1, "indices"), DType::i32);
  const Config& given = call.argument(2, "axis");
  if (call.layer.is_op) {
    if (given.is_none()) x = x.reshape({x.integer(-1)});
    indices = indices.apply("Less", 0).choose(indices + x.length(given.integer(0)).to(indices.dtype()), indices);
  }
  return {x.gather(indices, given.integer(0))};
}

Signals flip(Call& call) {
  Signal x = first_operand(call);
  for (const int64_t axis : axes_or_all(call.argument(1, "axis"), x)) x = x.reverse(axis);
  return {x};
}

Signals roll(Call& call) {
  const Signal x = first_operand(call);
  return {x.op("Roll", {x.ints(call.argument(1, "shift").ints()), x.ints(call.argument(2, "axis").ints())}, x.shape())};
}

Signals pad_op(Call& call) {
  const Signal x = first_operand(call);
  const Config& given = call.layer.is_op ? call["pad_width"] : call.argument(1, "paddings");
  const Config& mode = call.keyword("mode");
  const Config& fill = call.argument(call.layer.is_op ? 1 : 3, "constant_values");
  Ints pairs;
  Ints sizes = x.shape();
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Config& pair = given.items.size() == 1 ? given.at(0) : given.at(i);
    for (const size_t side : {0, 1}) {
      pairs.push_back(pair.at(side).integer());
      sizes[i] = size_sum(sizes[i], pairs.back());
    }
  }
  const Signal pads = x.canvas().constant(Tensor::from_ints(DType::i32, {x.rank(), 2}, pairs));
  if (has_word("constant CONSTANT", mode.text("constant")))
    return {x.op("PadV2", {pads, x.number(fill.real(0))}, sizes)};
  if (!has_word("reflect REFLECT symmetric SYMMETRIC", mode.text())) mode.refuse_value();
  return {
      x.op("MirrorPad", {pads}, sizes, {{"mode", has_word("reflect REFLECT", mode.text()) ? "REFLECT" : "SYMMETRIC"}})};
}

Signals fill(Call& call) {
  const Config& given = call.argument(0, "shape dims");
  const Signal like = call.network.canvas.constant(Tensor::scalar(DType::i32, call.entry.rank));
  const Signal value = std::string_view(call.entry.op) == "Fill" ? promoted(call, {&call.argument(1, "value")})[0]
                                                                 : like.to(dtype_of(call.argument(1, "dtype")));
  return {value.fill(sizes_of(call, given, like))};
}

Signals range(Call& call) {
  Config zero;
  zero.kind = Config::Kind::integer;
  Config one = zero;
  one.number = 1;
  const Config& first = call.argument(0, "start");
  const Config& limit = call.argument(1, "limit");
  const Config& step = call.argument(2, "delta");
  const Signals all = promoted(
      call, {limit.is_none() ? &zero : &first, limit.is_none() ? &first : &limit, step.is_none() ? &one : &step});
  const DType dtype = dtype_of(call.keyword("dtype"), all[0].dtype());
  return {all[0].to(dtype).op("Range", {all[1].to(dtype), all[2].to(dtype)}, {kUnknown})};
}

constexpr Entry kOps[] = {
    {"compat.v1.shape", shape, kOp, 0, "Shape"},
    {"Reshape reshape", reshape, kOp, 0, "Reshape"},
    {"BroadcastTo broadcast_to", broadcast, kOp, 0, "BroadcastTo"},
    {"Tile tile", tile, kOp, 0, "Tile"},
    {"Repeat repeat", repeat, kOp, 0, "", "With one count for all elements."},
    {"Transpose compat.v1.transpose", transpose, kOp, 0, "Transpose"},
    {"Swapaxes", swap_axes, kOp},
    {"Moveaxis", move_axis, kOp, 0, "", "Of one axis."},
    {"ExpandDims expand_dims", expand_dims, kOp, 0, "ExpandDims"},
    {"Squeeze compat.v1.squeeze", squeeze, kOp, 0, "Squeeze"},
    {"Concatenate concat", join, kOp, 0, "ConcatV2"},
    {"Stack stack", join, kOp, 0, "Pack"},
    {"Split split", split, kOp, 0, "Split"},
    {"Unstack unstack", unstack, kOp},
    {"GetItem __operators__.getitem", get_item, kOp},
    {"strided_slice", raw_slice, kOp, 0, "StridedSlice"},
    {"Slice slice", slice, kOp, 0, "Slice"},
    {"Take compat.v1.gather", gather, kOp, 0, "GatherV2", "Without `batch_dims`."},
    {"Flip reverse", flip, kOp, 0, "ReverseV2"},
    {"Roll roll", roll, kOp, 0, "Roll", "With an axis."},
    {"Pad compat.v1.pad", pad_op, kOp, 0, "Pad"},
    {"zeros", fill, kOp, 0},
    {"ones", fill, kOp, 1},
    {"fill", fill, kOp, 0, "Fill"},
    {"range", range, kOp, 0, "Range"},
};

}  // namespace

Entries shape_ops() { return kOps; }

}  // namespace pb2onnx::keras
