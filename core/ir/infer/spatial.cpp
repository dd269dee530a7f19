// Shapes of the ops that work on spatial axes. ONNX's own inference gives up on an unknown size; these keep it as an
// expression, which is what proves a dilated convolution's padding.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>

#include "api/problem.h"
#include "ir/build/window.h"
#include "ir/infer/inference.h"

namespace pb2onnx {
namespace {

Types like_input(const Call& call, Dims dims) { return {{.dtype = call.input(0)->dtype(), .shape = std::move(dims)}}; }

Dims input_dims(const Call& call, size_t rank) {
  const Value* x = call.input(0);
  if (!x->has_rank()) return call.symbols.fresh_sizes(static_cast<int64_t>(rank));
  if (x->dims().size() != rank) refuse_invalid(cat("the input has rank ", x->rank(), " where ", rank, " is needed"));
  return x->dims();
}

Dims slid_dims(const Call& call, const Window& window) {
  Dims dims = input_dims(call, window.rank() + 2);
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const Dim size = dims[axis + 2];
    dims[axis + 2] = window.output_size(axis, size);
    // ONNX Runtime gives one window, or an error, where TensorFlow gives none.
    if (dims[axis + 2].fixed().value_or(1) < 1) {
      refuse_invalid(cat("a window of ", window.span(axis), " does not fit in an input of size ", size));
    }
  }
  return dims;
}

Types conv(const Call& call) {
  const Value* weights = call.input(1);
  if (!weights->has_rank()) return infer_with_onnx(call);
  Dims dims = slid_dims(call, window_of(call.attributes, weights));
  dims[1] = weights->dim(0);
  return like_input(call, dims);
}

Types conv_transpose(const Call& call) {
  const Value* weights = call.input(1);
  if (!weights->has_rank() || call.attributes.has("output_shape")) return infer_with_onnx(call);
  const Window window = window_of(call.attributes, weights);
  const size_t rank = window.rank();
  const Ints extra = call.attributes.get<Ints>("output_padding", Ints(rank, 0));
  Dims dims = input_dims(call, rank + 2);
  dims[1] = weights->dim(1) * call.attributes.get<int64_t>("group", 1);
  for (size_t axis = 0; axis < rank; ++axis) {
    Dim& size = dims[axis + 2];
    const Dim whole = (size - 1) * window.strides[axis] + window.span(axis) + extra.at(axis);
    size = window.is_same ? size * window.strides[axis] : whole - window.pads[axis] - window.pads[axis + rank];
  }
  return like_input(call, dims);
}

Types pool(const Call& call) {
  if (call.attributes.get<int64_t>("ceil_mode", 0) != 0) return infer_with_onnx(call);
  Types types = like_input(call, slid_dims(call, window_of(call.attributes, nullptr)));
  if (call.output_count > 1) types.push_back({.dtype = DType::i64, .shape = types.front().shape});
  return types;
}

Types global_pool(const Call& call) {
  if (!call.input(0)->has_rank()) return {call.input(0)->type};
  Dims dims = call.input(0)->dims();
  for (size_t axis = 2; axis < dims.size(); ++axis) dims[axis] = 1;
  return like_input(call, dims);
}

Types same_as_input(const Call& call) {
  return call.output_count == 1 ? Types{call.input(0)->type} : infer_with_onnx(call);
}

Dim scaled(Dim size, double scale, Symbols& symbols) {
  constexpr double kLargestScale = 1e9;
  if (!(scale > 0 && scale < kLargestScale)) refuse_invalid(cat("a size cannot be scaled by ", scale));
  if (scale == std::floor(scale)) return size * static_cast<int64_t>(scale);
  if (!size.is_fixed()) return symbols.fresh_size();
  return static_cast<int64_t>(static_cast<float>(size.value()) * static_cast<float>(scale));
}

Types resize(const Call& call) {
  const Value* x = call.input(0);
  if (!x->has_rank()) return {x->type};
  Dims dims = x->dims();
  const Ints axes = call.attributes.get<Ints>("axes", identity_permutation(x->rank()));
  const auto sizes = call.input(3) != nullptr ? call.contents(3) : std::nullopt;
  const Tensor* scales = call.input(3) == nullptr && call.input(2) != nullptr ? call.input(2)->constant() : nullptr;
  const std::vector<double> factors = scales != nullptr ? scales->to_doubles() : std::vector<double>();
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim& size = dims[normalise_axis(axes[i], x->rank())];
    if (sizes) {
      size = sizes->at(i);
    } else {
      size = scales != nullptr ? scaled(size, factors.at(i), call.symbols) : call.symbols.fresh_size();
    }
  }
  return like_input(call, dims);
}

Dim exact_quotient(Dim size, int64_t divisor) {
  if (floor_mod(size, divisor).fixed().value_or(0) != 0) {
    refuse_invalid(cat("a size of ", size, " is not a multiple of the block's ", divisor));
  }
  return floor_div(size, divisor);
}

Types depth_to_space(const Call& call) {
  const int64_t block = call.attributes.get<int64_t>("blocksize");
  const Dims dims = input_dims(call, 4);
  return like_input(call, {dims[0], exact_quotient(dims[1], block * block), dims[2] * block, dims[3] * block});
}

Types space_to_depth(const Call& call) {
  const int64_t block = call.attributes.get<int64_t>("blocksize");
  const Dims dims = input_dims(call, 4);
  return like_input(
      call, {dims[0], dims[1] * (block * block), exact_quotient(dims[2], block), exact_quotient(dims[3], block)});
}

// What the paddings add to each axis of the block, or the crops take from it.
Dims margin_totals(const Call& call, size_t blocks) {
  if (call.input(0)->dims().size() <= blocks) refuse_invalid("the block has as many axes as the input, or more");
  const auto margins = call.contents(1);
  if (!margins) return call.symbols.fresh_sizes(static_cast<int64_t>(blocks));
  if (margins->size() != 2 * blocks) refuse_invalid("the paddings or crops do not fit the block");
  Dims totals;
  for (size_t i = 0; i < blocks; ++i) totals.push_back((*margins)[2 * i] + (*margins)[(2 * i) + 1]);
  return totals;
}

Types space_to_batch(const Call& call) {
  const Ints& block = call.attributes.get<Ints>("block_shape");
  const Dims paddings = margin_totals(call, block.size());
  Dims dims = call.input(0)->dims();
  dims[0] = dims[0] * element_count(block);
  for (size_t i = 0; i < block.size(); ++i) dims[i + 1] = exact_quotient(dims[i + 1] + paddings[i], block[i]);
  return like_input(call, dims);
}

Types batch_to_space(const Call& call) {
  const Ints& block = call.attributes.get<Ints>("block_shape");
  const Dims crops = margin_totals(call, block.size());
  Dims dims = call.input(0)->dims();
  dims[0] = exact_quotient(dims[0], element_count(block));
  for (size_t i = 0; i < block.size(); ++i) {
    dims[i + 1] = dims[i + 1] * block[i] - crops[i];
    if (dims[i + 1].fixed().value_or(0) < 0) refuse_invalid("the crops are larger than the result");
  }
  return like_input(call, dims);
}

}  // namespace

void add_spatial_rules(InferenceRules& rules) {
  rules["Conv"] = conv;
  rules["ConvTranspose"] = conv_transpose;
  rules["MaxPool"] = pool;
  rules["AveragePool"] = pool;
  rules["GlobalMaxPool"] = global_pool;
  rules["GlobalAveragePool"] = global_pool;
  rules["BatchNormalization"] = same_as_input;
  rules["LRN"] = same_as_input;
  rules["Resize"] = resize;
  rules["DepthToSpace"] = depth_to_space;
  rules["SpaceToDepth"] = space_to_depth;
  rules["SpaceToBatchND"] = space_to_batch;
  rules["BatchToSpaceND"] = batch_to_space;
}

}  // namespace pb2onnx
