// The XLA ops that jax2tf writes when it makes a graph, and not a StableHLO module.
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <map>

#include "ir/build/taps.h"
#include "lower/idioms.h"
#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

// The attribute `dimension_numbers`: a message of xla_data.proto whose fields are all axes, or lists of them.
class DimensionNumbers {
 public:
  explicit DimensionNumbers(OpContext& op) {
    constexpr uint32_t kPacked = 2;
    const auto& bytes = op.attr<std::string>("dimension_numbers");
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                  static_cast<int>(bytes.size()));
    const auto read = [&] {
      uint32_t number = 0;
      if (!stream.ReadVarint32(&number)) refuse_invalid("its dimension_numbers are cut short");
      return number;
    };
    while (const uint32_t tag = stream.ReadTag()) {
      const int64_t length = tag % 8 == kPacked ? read() : 1;
      for (const int64_t end = stream.CurrentPosition() + length; stream.CurrentPosition() < end;)
        fields_[tag / 8].push_back(read());
    }
  }

  const Ints& list(uint32_t field) { return fields_[field]; }
  int64_t one(uint32_t field) { return list(field).empty() ? 0 : list(field).back(); }

 private:
  std::map<uint32_t, Ints> fields_;
};

Ints joined(std::initializer_list<Ints> lists) {
  Ints all;
  for (const Ints& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Ints axes_but(int64_t rank, const Ints& left_out) {
  Ints axes = identity_permutation(rank);
  for (const int64_t axis : left_out) erase(axes, axis);
  return axes;
}

const Ints& checked(const Ints& order) {
  if (!std::ranges::is_permutation(order, identity_permutation(std::ssize(order)))) {
    refuse_invalid("its dimension_numbers do not name each axis once");
  }
  return order;
}

// The result has the batch axes, then the free ones of each side.
Outputs dot(OpContext& op) {
  enum Field : uint8_t { kLeftSummed = 1, kRightSummed, kLeftBatch, kRightBatch };
  op.ignore({"precision_config"});
  DimensionNumbers numbers(op);
  const Term left = term(op, 0).to(op.output_dtype());
  const Term right = term(op, 1).to(op.output_dtype());
  const Ints left_free = axes_but(left->rank(), joined({numbers.list(kLeftBatch), numbers.list(kLeftSummed)}));
  const Ints right_free = axes_but(right->rank(), joined({numbers.list(kRightBatch), numbers.list(kRightSummed)}));
  const Term a = left.transpose(checked(joined({numbers.list(kLeftBatch), left_free, numbers.list(kLeftSummed)})));
  const Term b = right.transpose(checked(joined({numbers.list(kRightBatch), numbers.list(kRightSummed), right_free})));
  const int64_t batch = std::ssize(numbers.list(kLeftBatch));
  const int64_t summed = std::ssize(numbers.list(kLeftSummed));
  // A dense layer needs no reshaping.
  if (batch == 0 && summed == 1 && right_free.size() == 1) return op.emit("MatMul", {a, b});
  const auto as_matrices = [&](const Term& x, int64_t middle) {
    return x.reshape(
        op.vector_of({x.shape(0, batch), product_of(op, x.shape(batch, middle)), product_of(op, x.shape(middle))}));
  };
  Value* products = op.emit("MatMul", {as_matrices(a, a->rank() - summed), as_matrices(b, batch + summed)});
  return op.reshape(products, op.vector_of({a.shape(0, a->rank() - summed), b.shape(batch + summed)}));
}

// Spreads the axes from `first` on apart, and then pads them. `pairs` has a front and a back for each; one below 0
// cuts.
Term spread_and_pad(Term x, int64_t first, const Ints& factors, const Ints& pairs, Value* fill) {
  if (first + std::ssize(factors) != x->rank() || pairs.size() != 2 * factors.size() ||
      std::ranges::any_of(factors, [](int64_t factor) { return factor < 1; })) {
    refuse_invalid("its padding or dilations do not fit its input");
  }
  Ints pads(2 * x->rank());
  for (int64_t i = 0; i < std::ssize(factors); ++i) {
    x = x.lift(spread_apart(x.builder(), x, first + i, factors[i], fill));
    pads[first + i] = std::max<int64_t>(pairs[2 * i], 0);
    pads[x->rank() + first + i] = std::max<int64_t>(pairs[(2 * i) + 1], 0);
  }
  x = x.lift(x.builder().pad(x, pads, fill));
  for (int64_t i = 0; i < std::ssize(factors); ++i) {
    const int64_t back = pairs[(2 * i) + 1];
    if (std::min(pairs[2 * i], back) < 0)
      x = x.slice(std::max<int64_t>(-pairs[2 * i], 0), back < 0 ? back : kToEnd, first + i);
  }
  return x;
}

Window unpadded_window(Dims kernel, Ints strides, Ints dilations) {
  const size_t rank = kernel.size();
  const auto fits = [&](const Ints& list) {
    return list.size() == rank && std::ranges::all_of(list, [](int64_t number) { return number > 0; });
  };
  if (!fits(strides) || !fits(dilations)) refuse_invalid("its strides or dilations do not fit its window");
  return {std::move(kernel), std::move(strides), std::move(dilations), Ints(2 * rank, 0)};
}

Outputs conv(OpContext& op) {
  enum Field : uint8_t {
    kKernelIn = 3,
    kKernelOut = 4,
    kKernelSpace = 6,
    kInputBatch,
    kInputChannels,
    kOutputBatch,
    kOutputChannels,
    kInputSpace,
    kOutputSpace
  };
  op.ignore({"precision_config"});
  DimensionNumbers numbers(op);
  const auto order = [&](Field first, Field second, Field space) {
    return checked(joined({{numbers.one(first), numbers.one(second)}, numbers.list(space)}));
  };
  const Term image = term(op, 0).to(op.output_dtype()).transpose(order(kInputBatch, kInputChannels, kInputSpace));
  const Term weights = term(op, 1).to(op.output_dtype()).transpose(order(kKernelOut, kKernelIn, kKernelSpace));
  Window window = unpadded_window(spatial_dims(weights), op.constant_ints(2, "the strides"),
                                  op.constant_ints(5, "the kernel's dilation"));
  window.kernel_sizes = weights.shape(2);
  const Term padded = spread_and_pad(image, 2, op.constant_ints(4, "the input's dilation"),
                                     op.constant_ints(3, "the padding"), image.number(0));
  Value* result = convolve(op, padded, weights, window, op.constant_int(6, "the number of groups"));
  return op.transpose(result, inverse(order(kOutputBatch, kOutputChannels, kOutputSpace)));
}

Outputs pad(OpContext& op) {
  const Ints fronts = op.constant_ints(2, "the padding");
  const Ints backs = op.constant_ints(3, "the padding");
  Ints factors = op.constant_ints(4, "the padding");
  Ints pairs;
  for (size_t i = 0; i < factors.size(); ++i) {
    ++factors[i];
    pairs.insert(pairs.end(), {fronts.at(i), backs.at(i)});
  }
  return spread_and_pad(term(op, 0).with_rank(std::ssize(factors)), 0, factors, pairs, term(op, 1).as_scalar());
}

// Null unless the window is a pool's: over a float tensor, but for two of its axes.
Value* as_pool(Builder& build, const Term& x, const Window& window, bool is_sum) {
  Ints still = identity_permutation(x->rank());
  erase_if(still, [&](int64_t axis) { return window.kernel[axis] != 1 || window.strides[axis] != 1; });
  if (x->dtype() != DType::f32 || x->rank() < 3 || x->rank() > 5 || still.size() < 2 || window.is_dilated())
    return nullptr;
  const Ints outer{still.front(), still.back()};
  const Ints space = axes_but(x->rank(), outer);
  const Window slid =
      unpadded_window(permuted(window.kernel, space), permuted(window.strides, space), Ints(space.size(), 1));
  const Term image = x.transpose(joined({outer, space}));
  Value* pooled =
      is_sum ? build.mul(average_pool(build, image, slid), product(slid.kernel).value()) : max_pool(build, image, slid);
  return build.transpose(pooled, inverse(joined({outer, space})));
}

// The reader has put the one op of its function in the attribute `reducer`.
Outputs reduce_window(OpContext& op) {
  struct Reducer {
    std::string_view name;
    std::string_view of_two;
    std::string_view of_many;
  };
  constexpr Reducer kReducers[] = {{"Add", "Add", "ReduceSum"},
                                   {"AddV2", "Add", "ReduceSum"},
                                   {"Maximum", "Max", "ReduceMax"},
                                   {"Minimum", "Min", "ReduceMin"},
                                   {"Mul", "Mul", "ReduceProd"}};
  op.ignore({"computation"});
  const auto* reducer =
      std::ranges::find(kReducers, op.has_attr("reducer") ? op.attr<std::string>("reducer") : "", &Reducer::name);
  if (reducer == std::end(kReducers)) op.unsupported("its function is not a sum, a product, a maximum or a minimum");
  const Window window =
      unpadded_window(to_dims(op.constant_ints(2, "the window's size")), op.constant_ints(3, "the strides"),
                      op.constant_ints(5, "the window's dilation"));
  const Term start = term(op, 1).as_scalar();
  const Term x = spread_and_pad(term(op, 0).with_rank(std::ssize(window.kernel)), 0,
                                op.constant_ints(4, "the input's dilation"), op.constant_ints(6, "the padding"), start);
  const bool is_sum = reducer->of_two == "Add";
  Value* result = is_sum || reducer->of_two == "Max" ? as_pool(op, x, window, is_sum) : nullptr;
  if (!result) result = op.reduce(reducer->of_many, gather_taps(op, x, window, 0, start), tap_axes(window, 0));
  const bool is_idle = reducer->of_two == "Max" && start->uniform_value() < lowest_value(x->dtype());
  return is_idle ? result : op.binary(reducer->of_two, result, start);
}

// XLA moves a slice so that it lies inside the tensor.
Term clamped_starts(const Term& starts, const Term& limits) {
  Builder& builder = starts.builder();
  return starts.lift(larger(builder, smaller(builder, starts.to_int64(), limits), builder.integer(0)));
}

Outputs dynamic_slice(OpContext& op) {
  const Term x = term(op, 0);
  const Term sizes = term(op, 2).with_rank(1).to_int64();
  const Term starts = clamped_starts(term(op, 1).with_rank(1), x.shape() - sizes);
  Value* result = op.emit("Slice", {x, starts, starts + sizes});
  const auto known = op.contents_of(sizes);
  return known ? op.with_dims(result, *known) : result;
}

// For each slice that starts at one of `starts`, its places along one axis. There is an axis for each of `rank` after
// those of `starts`, and the places lie along the one numbered `axis`.
Term places_from(const Term& starts, const Term& size, int64_t axis, int64_t rank) {
  Ints shape(rank, 1);
  shape[axis] = -1;
  Ints new_axes = identity_permutation(rank);
  for (int64_t& each : new_axes) each += starts->rank();
  return starts.unsqueeze(new_axes) + count_to(size).reshape(shape);
}

Outputs dynamic_update_slice(OpContext& op) {
  const Term x = term(op, 0);
  const Term update = term(op, 1).with_rank(x->rank());
  const Term starts = clamped_starts(term(op, 2).with_rank(1), x.shape() - update.shape());
  Term places{op, op.integer(0)};
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    places = places * x.size(axis) + places_from(starts.gather(axis), update.size(axis), axis, x->rank());
  }
  return x.flatten().scatter(places.flatten(), update.flatten()).reshape(x.shape());
}

// Takes a slice at each vector of indices. The axes that the vectors index come first, and are merged into one.
Outputs gather(OpContext& op) {
  enum Field : uint8_t { kOffsetAxes = 1, kCollapsedAxes, kIndexedAxes, kVectorAxis, kBatchAxes };
  op.ignore({"indices_are_sorted"});
  DimensionNumbers numbers(op);
  if (!numbers.list(kBatchAxes).empty()) op.unsupported("its operand has batching axes");
  const Term x = term(op, 0);
  const Term sizes = term(op, 2).to_int64().reshape({x->rank()});
  const int64_t vector_axis = numbers.one(kVectorAxis);
  const Term vectors = vector_axis == op.input(1)->rank() ? term(op, 1).unsqueeze({vector_axis}) : term(op, 1);
  const Ints& indexed = numbers.list(kIndexedAxes);
  const Ints order = checked(joined({indexed, axes_but(x->rank(), indexed)}));
  const int64_t count = std::ssize(indexed);
  const int64_t batch_rank = vectors->rank() - 1;

  Term source = x.transpose(order);
  for (int64_t i = count; i < x->rank(); ++i) source = source.slice(0, sizes.gather(order[i]), i);
  source = source.reshape(op.vector_of({product_of(op, source.shape(0, count)), source.shape(count)}));
  if (count == 0) op.unsupported("it indexes no axis");
  Term places{op, op.integer(0)};
  for (int64_t i = 0; i < count; ++i) {
    const Term size = sizes.gather(indexed[i]);
    const Term starts = clamped_starts(vectors.gather(i, vector_axis), x.size(indexed[i]) - size);
    places = places * x.size(indexed[i]) + places_from(starts, size, i, count);
  }

  Ints slice_order = inverse(order);
  Ints collapsed = numbers.list(kCollapsedAxes);
  for (Ints* axes : {&slice_order, &collapsed}) {
    for (int64_t& axis : *axes) axis += batch_rank;
  }
  const Term slices =
      source.gather(places).transpose(joined({identity_permutation(batch_rank), slice_order})).squeeze(collapsed);
  const Ints& offsets = numbers.list(kOffsetAxes);
  return slices.transpose(inverse(checked(joined({axes_but(slices->rank(), offsets), offsets}))));
}

}  // namespace

void add_xla(Table& table) {
  constexpr std::string_view kRanks = "The ranks must be known.";
  table.add("XlaConvV2", conv, "The strides, padding and dilations must be constants. No batch groups.");
  table.add("XlaDotV2", dot, kRanks);
  table.add("XlaDynamicSlice", dynamic_slice);
  table.add("XlaDynamicUpdateSlice", dynamic_update_slice, kRanks);
  table.add("XlaGather", gather, "The ranks must be known. No batching axes.");
  table.add("XlaPad", pad, "The amounts must be constants.");
  table.add("XlaReduceWindow", reduce_window, "A sum, product, maximum or minimum, over a constant window.");
}

}  // namespace pb2onnx::lower
