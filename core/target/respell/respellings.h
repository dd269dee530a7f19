// Other spellings of ONNX's ops, for the runtimes' tables to choose from. Each is a `Respelling`: right on any
// runtime, and without the case that it is named for. What one emits may be respelled in its turn.
#pragma once

#include <string_view>

#include "target/runtime.h"

namespace pb2onnx::respellings {

// For a runtime that lacks the op altogether. Null where there is none.
Respelling in_other_ops(std::string_view op);

// arithmetic.cpp
Values logic_on_floats(const Node& node, Builder& b);
Values extreme_by_choice(const Node& node, Builder& b);
Values sum_by_pairs(const Node& node, Builder& b);
Values activation_by_definition(const Node& node, Builder& b);
Values reduction_by_definition(const Node& node, Builder& b);
Values clip_by_extremes(const Node& node, Builder& b);
Values bounded_tanh(const Node& node, Builder& b);
Values exact_division(const Node& node, Builder& b);
Values long_division(const Node& node, Builder& b);
Values lrn_by_slices(const Node& node, Builder& b);
Values product_of_matrices(const Node& node, Builder& b);
Values layer_of_zeros(const Node& node, Builder& b);
Values complex_dft(const Node& node, Builder& b);

// types.cpp
Values quantisation_on_floats(const Node& node, Builder& b);
Values cast_of_whole_numbers(const Node& node, Builder& b);
Values cast_of_wrapped_numbers(const Node& node, Builder& b);
Values cast_by_comparing(const Node& node, Builder& b);
Values cast_through_float(const Node& node, Builder& b);
Values cast_without_narrow_type(const Node& node, Builder& b);
Values without_bool_constants(const Node& node, Builder& b);

// movement.cpp
Values slice_by_gathers(const Node& node, Builder& b);
Values tile_by_gathers(const Node& node, Builder& b);
Values pad_by_gathers(const Node& node, Builder& b);
Values pad_after_cropping(const Node& node, Builder& b);
Values pad_by_choice(const Node& node, Builder& b);
Values unsqueeze_by_single_axes(const Node& node, Builder& b);
Values behind_a_unit_axis(const Node& node, Builder& b);
Values reshape_of_any_batch(const Node& node, Builder& b);
Values reduce_as_one_row(const Node& node, Builder& b);
Values scatter_into_longer(const Node& node, Builder& b);
Values gather_from_flat(const Node& node, Builder& b);
Values reverse_by_gather(const Node& node, Builder& b);
Values one_hot_by_comparing(const Node& node, Builder& b);
Values top_of_distinct_keys(const Node& node, Builder& b);
Values compress_by_gather(const Node& node, Builder& b);
Values space_to_depth_by_transpose(const Node& node, Builder& b);

// rows.cpp
bool needs_rows(const Node& node);
Values on_rows(const Node& node, Builder& b);

// windows.cpp
Values padded_apart(const Node& node, Builder& b);
Values with_unit_height(const Node& node, Builder& b);
Values cropped_apart(const Node& node, Builder& b);
Values with_spread_kernel(const Node& node, Builder& b);
Values max_pool_by_taps(const Node& node, Builder& b);
Values indices_by_taps(const Node& node, Builder& b);
Values average_by_convolving(const Node& node, Builder& b);
Values global_pool_by_reduction(const Node& node, Builder& b);
Values resize_by_gathers(const Node& node, Builder& b);
Values resize_of_two_pixels(const Node& node, Builder& b);

// recurrent.cpp
Values cell_in_a_loop(const Node& node, Builder& b);

// control_flow.cpp
Values unrolled(const Node& node, Builder& b);
Values both_branches(const Node& node, Builder& b);
// No loop is unrolled into more nodes than this.
inline constexpr int64_t kMostUnrolledNodes = 20'000;

}  // namespace pb2onnx::respellings
