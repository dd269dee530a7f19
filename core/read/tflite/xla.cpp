// The ops of XLA that Lite's converter leaves as they are, as in models from JAX and PyTorch. Their shapes are fixed.
#include <algorithm>

#include "ir/fold/views.h"
#include "read/tf/ops/constants.h"
#include "read/tflite/ops.h"

namespace pb2onnx::tflite {
namespace {

constexpr int64_t kMostAxes = 30;
constexpr int64_t kLargestSize = int64_t{1} << 30;

void require(bool holds) {
  if (!holds) refuse_invalid("has options that do not fit its inputs");
}

bool all_within(const Ints& numbers, int64_t lowest, int64_t highest = kLargestSize) {
  return std::ranges::all_of(numbers, [&](int64_t number) { return number >= lowest && number <= highest; });
}

// Its elements can be counted in int32.
const Ints& fixed_shape(const TensorDef& tensor) {
  if (tensor.declared.sizes.value_or(Ints{}) != tensor.shape) Operation::unsupported("has sizes that are not fixed");
  require(std::ssize(tensor.shape) <= kMostAxes && all_within(tensor.shape, 1));
  if (element_count(tensor.shape) > kLargestSize) Operation::unsupported("has too many elements");
  return tensor.shape;
}

Ints constant_list(const Operation& op, size_t input) {
  const Tensor* list = op.writer().file().has_value(op.tensor(input)) ? tf::constant_behind(op.held(input)) : nullptr;
  if (!list || !is_integer(list->dtype()) || list->size() > kMostAxes)
    Operation::unsupported("has a window that is known only at run time");
  return list->to_ints();
}

// A tensor whose sizes are followed from step to step.
struct Sized {
  Value* value;
  Ints shape;

  void slice(const Operation& op, size_t axis, int64_t first, int64_t count, int64_t step = 1) {
    require(count > 0);
    Ints starts(shape.size(), 0);
    Ints steps(shape.size(), 1);
    Ints ends = shape;
    starts[axis] = first;
    ends[axis] = first + ((count - 1) * step) + 1;
    steps[axis] = step;
    shape[axis] = count;
    value = op.call("StridedSlice", {value, op.ints(starts), op.ints(ends), op.ints(steps)});
  }

  // A negative amount crops.
  void pad(const Operation& op, size_t axis, int64_t front, int64_t back, Value* fill) {
    const int64_t size = front + shape[axis] + back;
    require(size <= kLargestSize);
    Ints pads(2 * shape.size(), 0);
    shape[axis] += (pads[2 * axis] = std::max<int64_t>(front, 0)) + (pads[(2 * axis) + 1] = std::max<int64_t>(back, 0));
    if (front > 0 || back > 0) value = op.call("PadV2", {value, op.reshape(op.ints(pads), {-1, 2}), fill});
    if (front < 0 || back < 0) slice(op, axis, std::max<int64_t>(-front, 0), size);
  }

  // Puts `gap` elements between neighbours, and then pads.
  void spread(const Operation& op, size_t axis, int64_t gap, int64_t front, int64_t back, Value* fill) {
    require(all_within({front, back}, -kLargestSize) && all_within({gap}, 0) &&
            (gap + 1) * shape[axis] <= kLargestSize);
    if (gap > 0) {
      Sized column{op.call("ExpandDims", {value, op.integer(static_cast<int64_t>(axis) + 1)}), shape};
      column.shape.insert(column.shape.begin() + axis + 1, 1);
      column.pad(op, axis + 1, 0, gap, fill);
      shape[axis] *= gap + 1;
      value = op.reshape(column.value, shape);
    }
    pad(op, axis, front, back - gap, fill);
  }
};

Sized first_input(const Operation& op) { return {op.input(0), fixed_shape(op.tensor(0))}; }

struct Combiner {
  std::string_view lite_op;
  std::string_view pairwise;
  std::string_view scatter;
};

// The first six are numbered from 1 in REDUCE_WINDOW's option.
constexpr Combiner kCombiners[] = {{"STABLEHLO_ADD", "AddV2", "TensorScatterAdd"},
                                   {"STABLEHLO_MULTIPLY", "Mul", ""},
                                   {"STABLEHLO_MINIMUM", "Minimum", "TensorScatterMin"},
                                   {"STABLEHLO_MAXIMUM", "Maximum", "TensorScatterMax"},
                                   {"STABLEHLO_AND", "LogicalAnd", ""},
                                   {"STABLEHLO_OR", "LogicalOr", ""}};

// A body is one op on its two inputs, or gives the second.
Combiner combiner_of(Operation& op) {
  const Subgraph& body = op.writer().file().subgraph(op.option("body"));
  if (body.inputs.size() == 2 && body.outputs == Ints{body.inputs[1]}) return {"", "", "TensorScatterUpdate"};
  if (body.inputs.size() != 2 || body.operators.size() != 1) return {};
  const OperatorDef& only = body.operators[0];
  const auto* found = std::ranges::find(kCombiners, name_of(only), &Combiner::lite_op);
  const bool is_plain = std::ranges::is_permutation(only.inputs, body.inputs) && only.outputs == body.outputs;
  return is_plain && found != std::end(kCombiners) ? *found : Combiner{};
}

// An axis at a time, from a slice for each place in the window.
Values reduce_windows(const Operation& op, Sized x, std::string_view pairwise, const Ints& window, const Ints& strides,
                      const Ints& dilations) {
  constexpr int64_t kWidestWindow = 4096;
  if (pairwise.empty() || !all_within(window, 1, kWidestWindow))
    Operation::unsupported("has a reduction or a window that is not supported");
  const size_t rank = x.shape.size();
  require(window.size() == rank && strides.size() == rank && dilations.size() == rank);
  require(all_within(strides, 1) && all_within(dilations, 1));
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t room = x.shape[axis] - ((window[axis] - 1) * dilations[axis]);
    const Sized whole = x;
    for (int64_t place = 0; place < window[axis]; ++place) {
      Sized part = whole;
      part.slice(op, axis, place * dilations[axis], (room + strides[axis] - 1) / strides[axis], strides[axis]);
      x = {place == 0 ? part.value : op.call(pairwise, {x.value, part.value}), part.shape};
    }
  }
  return {op.call(pairwise, {x.value, op.reshape(op.input(1), {})})};
}

// How Gather and Scatter relate a tensor of windows to their operand. Its other axes are those of the indices.
class Windows {
 public:
  // `sizes` are those of a window, without the operand's axes that it skips.
  Windows(Operation& op, Ints sizes)
      : op_(op),
        operand_(fixed_shape(op.tensor(0))),
        axes_(op.option<Ints>("window_axes")),
        skipped_(op.option<Ints>("skipped_axes")),
        indexed_(op.option<Ints>("indexed_axes")),
        shape_(fixed_shape(op.tensor(1))) {
    const int64_t vector_axis = op.option("vector_axis");
    require(vector_axis >= 0 && vector_axis <= std::ssize(shape_));
    if (vector_axis == std::ssize(shape_)) shape_.push_back(1);
    require(shape_[vector_axis] == std::ssize(indexed_) && sizes.size() == axes_.size() && all_within(sizes, 1));
    starts_ = op.sketch().op_multi("Unpack", {op.reshape(op.cast(op.held(1), DType::i32), shape_)},
                                   {{"num", indexed_.size()}, {"axis", vector_axis}});
    shape_.erase(shape_.begin() + vector_axis);
    batch_ = shape_;
    for (size_t i = 0; i < axes_.size(); ++i) {
      require(axes_[i] >= (i == 0 ? 0 : axes_[i - 1] + 1) && axes_[i] <= std::ssize(shape_));
      shape_.insert(shape_.begin() + axes_[i], sizes[i]);
      batch_.insert(batch_.begin() + axes_[i], 1);
    }
  }

  // Of each element, in the flattened operand. Gather moves a window so that it fits; Scatter sends an element that
  // does not fit to the place after the last.
  Value* places(bool moves_to_fit) const {
    const Ints strides = row_major_strides(operand_);
    Value* places = op_.integer(0);
    Value* fits = op_.sketch().scalar(DType::boolean, 1);
    size_t next = 0;
    for (size_t axis = 0; axis < operand_.size(); ++axis) {
      Ints along(shape_.size(), 1);
      if (std::ranges::count(skipped_, axis) == 0) {
        require(next < axes_.size());
        along[axes_[next]] = shape_[axes_[next]];
        ++next;
      }
      const int64_t size = element_count(along);
      require(size <= operand_[axis]);
      Value* place = op_.reshape(op_.call("Range", {op_.integer(0), op_.integer(size), op_.integer(1)}), along);
      if (const auto* found = std::ranges::find(indexed_, axis); found != indexed_.end()) {
        Value* start = op_.reshape(starts_[found - indexed_.begin()], batch_);
        const auto within = [&](Value* x, int64_t last) { return op_.writer().clamp(x, 0, static_cast<double>(last)); };
        place = op_.add(moves_to_fit ? within(start, operand_[axis] - size) : start, place);
        fits = op_.call("LogicalAnd", {fits, op_.call("Equal", {place, within(place, operand_[axis] - 1)})});
      }
      places = op_.add(places, op_.mul(place, op_.integer(strides[axis])));
    }
    return moves_to_fit ? places : op_.call("SelectV2", {fits, places, op_.integer(element_count(operand_))});
  }

 private:
  const Operation& op_;
  Ints operand_;
  Ints axes_;
  Ints skipped_;
  Ints indexed_;
  Ints shape_;
  Ints batch_;  // `shape_`, with 1 along a window
  Values starts_;
};

}  // namespace

Values dilate(Operation& op) {
  Sized x = first_input(op);
  const Ints dilations = constant_list(op, 1);
  require(dilations.size() == x.shape.size() && all_within(dilations, 1));
  for (size_t axis = 0; axis < dilations.size(); ++axis)
    x.spread(op, axis, dilations[axis] - 1, 0, 0, op.reshape(op.input(2), {}));
  return {x.value};
}

Values xla_pad(Operation& op) {
  Sized x = first_input(op);
  const Ints fronts = op.option<Ints>("fronts");
  const Ints backs = op.option<Ints>("backs");
  const Ints gaps = op.option<Ints>("gaps");
  require(fronts.size() == x.shape.size() && backs.size() == fronts.size() && gaps.size() == fronts.size());
  for (size_t axis = 0; axis < gaps.size(); ++axis)
    x.spread(op, axis, gaps[axis], fronts[axis], backs[axis], op.reshape(op.input(1), {}));
  return {x.value};
}

Values reduce_window(Operation& op) {
  const int64_t function = op.option("function");
  const std::string_view pairwise =
      function >= 1 && function <= std::ssize(kCombiners) ? kCombiners[function - 1].pairwise : "";
  return reduce_windows(op, first_input(op), pairwise, constant_list(op, 2), constant_list(op, 3),
                        constant_list(op, 4));
}

Values xla_reduce_window(Operation& op) {
  Sized x = first_input(op);
  const auto list = [&](std::string_view name, size_t per_axis, int64_t usual) {
    const Ints stated = op.option<Ints>(name);
    require(stated.empty() || (stated.size() == per_axis * x.shape.size() && all_within(stated, -kLargestSize)));
    return stated.empty() ? Ints(per_axis * x.shape.size(), usual) : stated;
  };
  const Ints spacing = list("base_dilations", 1, 1);
  const Ints pads = list("padding", 2, 0);
  for (size_t axis = 0; axis < spacing.size(); ++axis)
    x.spread(op, axis, spacing[axis] - 1, pads[2 * axis], pads[(2 * axis) + 1], op.reshape(op.input(1), {}));
  return reduce_windows(op, x, combiner_of(op).pairwise, list("window", 1, 1), list("strides", 1, 1),
                        list("dilations", 1, 1));
}

Values xla_gather(Operation& op) {
  const Ints skipped = op.option<Ints>("skipped_axes");
  const Ints all = op.option<Ints>("sizes");
  Ints sizes;
  for (size_t axis = 0; axis < all.size(); ++axis) {
    if (std::ranges::count(skipped, axis) == 0) sizes.push_back(all[axis]);
  }
  return {op.gather(op.reshape(op.input(0), {-1}), Windows(op, sizes).places(true))};
}

Values xla_scatter(Operation& op) {
  const std::string_view scatter = combiner_of(op).scatter;
  if (scatter.empty()) Operation::unsupported("combines its updates in a way that is not supported");
  const Ints& updates = fixed_shape(op.tensor(2));
  Ints sizes;
  for (const int64_t axis : op.option<Ints>("window_axes")) {
    require(axis >= 0 && axis < std::ssize(updates));
    sizes.push_back(updates[axis]);
  }
  Value* places = op.reshape(Windows(op, sizes).places(false), {-1, 1});
  Value* roomy = op.call("Pad", {op.reshape(op.input(0), {-1}), op.reshape(op.ints({0, 1}), {1, 2})});
  Value* updated = op.call(scatter, {roomy, places, op.reshape(op.input(2), {-1})});
  return {op.reshape(op.columns(updated, 0, element_count(op.tensor(0).shape)), op.tensor(0).shape)};
}

}  // namespace pb2onnx::tflite
