#include "ir/build/space_to_batch.h"

#include <cstdint>

namespace pb2onnx {
namespace {

// [a, b], [c, d] -> [a, c, b, d]
Value* interleave(Builder& builder, Value* first, Value* second) {
  return builder.flatten(builder.stack({first, second}, 1));
}

// Takes [batch, outer 1, block 1, ..., outer M, block M, rest] to [blocks, batch, outers, rest].
Ints blocks_first(int64_t blocks, int64_t rank) {
  Ints order;
  for (int64_t i = 0; i < blocks; ++i) order.push_back((2 * i) + 2);
  order.push_back(0);
  for (int64_t i = 0; i < blocks; ++i) order.push_back((2 * i) + 1);
  for (int64_t axis = (2 * blocks) + 1; axis < rank + blocks; ++axis) order.push_back(axis);
  return order;
}

}  // namespace

Value* space_to_batch(Builder& builder, Value* x, Value* block, Value* paddings) {
  const int64_t blocks = block->dim(0).value();
  const Ints unpadded(x->rank() - blocks - 1, 0);
  Value* front = builder.gather(paddings, 0, 1);
  Value* back = builder.gather(paddings, 1, 1);
  Value* padded = builder.pad(x, builder.vector_of({0, front, unpadded, 0, back, unpadded}));

  Value* batch = builder.shape(x, 0, 1);
  Value* outer = builder.div(builder.shape(padded, 1, blocks + 1), block);
  Value* rest = builder.shape(x, blocks + 1);
  Value* split = builder.reshape(padded, builder.vector_of({batch, interleave(builder, outer, block), rest}));
  Value* moved = builder.transpose(split, blocks_first(blocks, x->rank()));
  Value* new_batch = builder.mul(batch, builder.reduce_all("ReduceProd", block));
  return builder.reshape(moved, builder.vector_of({new_batch, outer, rest}));
}

Value* batch_to_space(Builder& builder, Value* x, Value* block, Value* crops) {
  const int64_t blocks = block->dim(0).value();
  Value* batch = builder.div(builder.shape(x, 0, 1), builder.reduce_all("ReduceProd", block));
  Value* split = builder.reshape(x, builder.vector_of({block, batch, builder.shape(x, 1)}));
  Value* moved = builder.transpose(split, inverse(blocks_first(blocks, x->rank())));
  Value* sizes = builder.mul(builder.shape(x, 1, blocks + 1), block);
  Value* whole = builder.reshape(moved, builder.vector_of({batch, sizes, builder.shape(x, blocks + 1)}));

  Ints axes;
  for (int64_t i = 0; i < blocks; ++i) axes.push_back(i + 1);
  Value* starts = builder.gather(crops, 0, 1);
  Value* back = builder.gather(crops, 1, 1);
  auto ends = back->ints();
  if (!ends) return builder.slice(whole, starts, builder.sub(sizes, back), axes);
  for (int64_t& end : *ends) end = end == 0 ? kToEnd : -end;
  return builder.slice(whole, starts, *ends, axes);
}

}  // namespace pb2onnx
