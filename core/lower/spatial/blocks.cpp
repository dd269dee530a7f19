// Ops that move blocks of pixels to or from the channels or the batch.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "ir/build/space_to_batch.h"
#include "lower/spatial/image_format.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

int64_t read_block_size(OpContext& op) {
  const int64_t block = op.attr<int64_t>("block_size");
  if (block < 1 || block > std::numeric_limits<int32_t>::max()) refuse_invalid(cat("block_size is ", block));
  return block;
}

// Both ops swap the second and third of five axes. That serves the types that ONNX Runtime's own ops lack.
Value* swap_rows(OpContext& op, Value* x, const Operand& split, const Operand& joined) {
  return op.reshape(op.transpose(op.reshape(x, split), {0, 1, 3, 2, 4}), joined);
}

Outputs move_depth(OpContext& op) {
  const std::string& name = op.node().op;
  const ImageFormat format = read_format(op);
  const int64_t block = read_block_size(op);
  Value* image = format.to_onnx(op, op.input(0));
  if (is_floating(image->dtype()) || op.target().runs(name, image->dtype())) {
    return format.from_onnx(op, op.emit(name, {image}, {{"blocksize", block}}));
  }
  const ImageFormat channels_last;
  Value* x = format.channels_last ? op.with_rank(op.input(0), 4) : channels_last.from_onnx(op, image);
  Value* batch = op.size_of(x, 0);
  Value* depth = op.size_of(x, 3);
  Value* sizes = op.shape(x, 1, 3);
  Value* y = nullptr;
  if (name == "DepthToSpace") {
    y = swap_rows(op, x, op.vector_of({batch, sizes, block, op.div(depth, block)}),
                  op.vector_of({batch, op.mul(sizes, block), op.div(depth, block * block)}));
  } else {
    Value* fewer = op.div(sizes, block);
    y = swap_rows(op, x, op.vector_of({batch, op.gather(fewer, 0), block, op.gather(fewer, 1), op.mul(depth, block)}),
                  op.vector_of({batch, fewer, op.mul(depth, block * block)}));
  }
  return format.channels_last ? y : channels_last.to_onnx(op, y);
}

// The rank that a convolution or pool on the result demands, for a model whose input has no declared shape.
std::optional<int64_t> rank_from_users(const Node& node) {
  for (const Use& use : node.output()->uses()) {
    const std::string& user = use.node->op;
    if (user == "Conv2D" || user == "DepthwiseConv2dNative" || user == "MaxPool" || user == "AvgPool") return 4;
    if (user == "Conv3D" || user == "MaxPool3D" || user == "AvgPool3D") return 5;
  }
  return std::nullopt;
}

Value* move_ranked(OpContext& op, Value* x, Value* block, Value* margins) {
  const bool to_batch = op.node().op == "SpaceToBatch" || op.node().op == "SpaceToBatchND";
  if (x->rank() <= block->dim(0).value()) refuse_invalid("the block has as many axes as the input, or more");
  const auto fixed_block = block->ints();
  if (!fixed_block) return to_batch ? space_to_batch(op, x, block, margins) : batch_to_space(op, x, block, margins);
  if (std::ranges::min(*fixed_block) < 1) refuse_invalid(cat("the block is ", *fixed_block));
  return op.emit(to_batch ? "SpaceToBatchND" : "BatchToSpaceND", {x, margins}, {{"block_shape", *fixed_block}});
}

Value* move_batch(OpContext& op, Value* x, Value* block, Value* margins) {
  block = op.to_int64(op.with_rank(block, 1));
  margins = op.to_int64(op.with_rank(margins, 2));
  const auto blocks = block->dim(0).is_fixed() ? block->dim(0).fixed() : margins->dim(0).fixed();
  if (!blocks) op.unsupported("the number of axes in its block is known only at run time", "Give the inputs' shapes.");
  if (*blocks >= kHighestRank) refuse_invalid(cat("the block has ", *blocks, " axes"));
  if (*blocks == 0) return x;
  if (const auto fixed = margins->ints(); fixed && !fixed->empty() && std::ranges::min(*fixed) < 0) {
    refuse_invalid(cat("the paddings or crops ", *fixed, " are negative"));
  }
  block = op.with_dims(block, {*blocks});
  margins = op.with_dims(margins, {*blocks, 2});
  if (const auto rank = rank_from_users(op.node()); rank && !x->has_rank()) x = op.with_rank(x, *rank);
  if (x->has_rank()) return move_ranked(op, x, block, margins);

  // The axes after the block's only ride along, so one can stand for them all.
  Value* rest = op.shape(x, *blocks + 1);
  Value* leading = op.with_dims(op.shape(x, 0, *blocks + 1), {*blocks + 1});
  Value* y = move_ranked(op, op.reshape(x, op.vector_of({leading, op.reduce_all("ReduceProd", rest)})), block, margins);
  return op.reshape(y, op.vector_of({op.shape(y, 0, -1), rest}));
}

Outputs move_batch_nd(OpContext& op) { return move_batch(op, op.input(0), op.input(1), op.input(2)); }

Outputs move_batch_2d(OpContext& op) {
  const int64_t block = read_block_size(op);
  return move_batch(op, op.with_rank(op.input(0), 4), op.ints({block, block}), op.input(1));
}

}  // namespace

void add_blocks(Table& table) {
  table.add({"DepthToSpace", "SpaceToDepth"}, move_depth);
  table.add({"SpaceToBatchND", "BatchToSpaceND"}, move_batch_nd);
  table.add({"SpaceToBatch", "BatchToSpace"}, move_batch_2d);
}

}  // namespace pb2onnx::lower
