// Constant folding. A large result is a recipe over its inputs, and is computed only as it is written.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ir/infer/inference.h"

namespace pb2onnx {

using Tensors = std::vector<Tensor>;

struct FoldCall {
  std::string_view op;
  std::vector<const Tensor*> inputs;  // null where left out
  const Attributes& attributes;
  const Types& types;  // of the outputs, with fixed shapes

  const Tensor* optional(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  const Tensor& input(size_t index) const;
  Ints shape(size_t output = 0) const;
  DType dtype() const { return types.at(0).dtype; }
};

// Nothing where an input is not constant, the op has no kernel here, or the result would make the model much larger.
std::optional<Tensors> fold(const Call& call, const Types& types);

// Each gives no tensors for an op or a case that it does not know.
Tensors fold_movement(const FoldCall& call);
Tensors fold_elementwise(const FoldCall& call);
Tensors fold_reduction(const FoldCall& call);

// How many of the first inputs a data-moving op takes its elements from; 0 for any other op.
size_t moved_input_count(std::string_view op, size_t input_count);
// Folds a data-moving op over the positions of its elements, counted through all the moved inputs. Those need only
// their shapes, so this serves strings and symbolic sizes.
Tensors fold_positions(const Call& call, const Types& types);

}  // namespace pb2onnx
