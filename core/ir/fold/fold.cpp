#include "ir/fold/fold.h"

#include <algorithm>
#include <numeric>

#include "api/problem.h"
#include "ir/fold/recipes.h"

namespace pb2onnx {
namespace {

constexpr int64_t kMostEagerElements = 2048;
// Only its recipe tells that a tensor could be stored in a narrower type.
constexpr int64_t kMostEagerWidenedElements = 512;
// A result of up to this size is worth its bytes, however small its inputs.
constexpr int64_t kFreeElements = int64_t{1} << 16;
constexpr int64_t kMostGrowth = 4;
constexpr int64_t kMostElementsToFlatten = int64_t{1} << 22;

bool has_fixed_shapes(const Types& types) {
  return std::ranges::all_of(types, [](const Type& type) {
    return !type.is_sequence && type.shape && std::ranges::all_of(*type.shape, &Dim::is_fixed);
  });
}

Tensors fold_strings(const Call& call, const Types& types) {
  if (element_count(fixed_values(*types[0].shape).value_or(Ints{})) > kMostElementsToFlatten) return {};
  Strings pool;
  for (size_t i = 0; i < moved_input_count(call.op, call.inputs.size()); ++i) {
    std::ranges::copy(call.inputs[i]->constant()->strings(), std::back_inserter(pool));
  }
  Tensors results = fold_positions(call, types);
  for (Tensor& result : results) {
    Strings strings;
    for (const int64_t position : result.to_ints()) strings.push_back(pool.at(position));
    result = Tensor::from_strings(result.shape(), std::move(strings));
  }
  return results;
}

int64_t stored_elements(const Tensor& tensor) { return tensor.recipe().is_filled() ? 1 : tensor.size(); }

bool settle(Tensor& result, int64_t input_elements) {
  if (stored_elements(result) > std::max(kFreeElements, kMostGrowth * input_elements)) return false;
  const bool is_costly = result.recipe().cost() > kMostCost;
  if (is_costly && result.size() > kMostElementsToFlatten) return false;
  const auto* derived = recipe_if<Derived>(result);
  const int64_t most_eager = derived && derived->is_widened() ? kMostEagerWidenedElements : kMostEagerElements;
  if (is_costly || result.size() <= most_eager) result = result.loaded();
  return true;
}

}  // namespace

const Tensor& FoldCall::input(size_t index) const {
  if (!optional(index)) refuse_invalid(cat(op, " lacks an input."));
  return *inputs[index];
}

Ints FoldCall::shape(size_t output) const {
  return fixed_values(types.at(output).shape.value_or(Dims{})).value_or(Ints{});
}

Tensors fold_positions(const Call& call, const Types& types) {
  const size_t moved = moved_input_count(call.op, call.inputs.size());
  if (moved == 0 || !has_fixed_shapes(types)) return {};
  Tensors positions;
  positions.reserve(moved);
  FoldCall folded{call.op, {}, call.attributes, types};
  int64_t next = 0;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Value* input = call.inputs[i];
    if (i >= moved) {
      if (input && !input->constant()) return {};
      folded.inputs.push_back(input ? input->constant() : nullptr);
      continue;
    }
    const auto shape = input->fixed_shape();
    if (!shape) return {};
    Ints numbers(static_cast<size_t>(element_count(*shape)));
    std::iota(numbers.begin(), numbers.end(), next);
    next += std::ssize(numbers);
    folded.inputs.push_back(&positions.emplace_back(Tensor::from_ints(DType::i64, *shape, numbers)));
  }
  return fold_movement(folded);
}

std::optional<Tensors> fold(const Call& call, const Types& types) {
  const auto is_known = [](const Value* input) { return !input || input->constant(); };
  if (call.inputs.empty() || !std::ranges::all_of(call.inputs, is_known) || !has_fixed_shapes(types)) return {};

  FoldCall folded{call.op, {}, call.attributes, types};
  int64_t input_elements = 0;
  bool has_strings = types[0].dtype == DType::string;
  for (const Value* input : call.inputs) {
    folded.inputs.push_back(input ? input->constant() : nullptr);
    if (!input) continue;
    input_elements += stored_elements(*input->constant());
    has_strings |= input->dtype() == DType::string;
  }

  Tensors results;
  if (has_strings) {
    results = fold_strings(call, types);
  } else {
    for (const auto family : {fold_movement, fold_elementwise, fold_reduction}) {
      if (results.empty()) results = family(folded);
    }
  }
  const auto settles = [&](Tensor& result) { return settle(result, input_elements); };
  if (results.empty() || !std::ranges::all_of(results, settles)) return std::nullopt;
  return results;
}

}  // namespace pb2onnx
