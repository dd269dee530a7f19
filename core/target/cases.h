// Questions about a node that several runtimes' tables ask.
#pragma once

#include "ir/build/window.h"

namespace pb2onnx::cases {

// Of the inputs and outputs.
bool is_ranked(const Node& node);
bool has_unknown_size(const Node& node);
bool is_empty(const Value* value);
bool has_empty_tensor(const Node& node);
bool has_type(const Node& node, uint32_t dtypes);

// Its results are sizes, or follow from them.
bool computes_sizes(const Node& node);
// Any input but the first is known only at run time.
bool has_run_time_operand(const Node& node);
bool has_run_time_weights(const Node& node);
bool has_vector_operand(const Node& node);
// An int64 constant past 32 bits.
bool has_wide_constant(const Node& node);
bool has_constant_beyond(const Node& node, double limit);
bool has_reduction(const Node& node);
bool is_graph_output(const Value& value);

// Of a convolution or a pool.
Window window_in(const Node& node);
bool is_dilated(const Node& node);
bool gives_indices(const Node& node);
// The default runtime's workaround for this gives the pool its indices, which others lack.
bool pads_after_a_pad(const Node& pool);

// Of a Resize.
bool resizes_more_than_an_image(const Node& node);

// Of an LSTM, GRU or RNN.
bool has_lengths(const Node& node);
bool has_peepholes(const Node& node);

// A Loop that has a trip count, and no condition that could end it sooner.
bool is_counted(const Node& loop);

// Of a larger constant, only the type is known.
inline constexpr int64_t kMostReadElements = 4096;
// What a few steps back through the graph prove of a tensor's elements.
struct Range {
  double lowest;
  double highest;
  bool is_whole;

  bool fits(DType dtype) const { return lowest >= lowest_value(dtype) && highest <= highest_value(dtype); }
};
Range range_of(const Value* value);
// A Cast to fewer than 32 bits, of integers that may not fit.
bool may_wrap(const Node& cast);

}  // namespace pb2onnx::cases
