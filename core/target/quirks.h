// The traits of a runtime that a translator or a pass must know while it chooses: it asks `Target::has`. A fault that
// a rule can mend afterwards needs no name here.
#pragma once

#include <cstdint>

namespace pb2onnx {

enum class Quirk : uint8_t {
  // A ReduceMean over an empty axis is 0, and not NaN.
  empty_mean_is_zero,
  // A pool does not load unless its padding is smaller than its kernel.
  narrow_pool_padding,
  // Resize is sure to work only on the axes after the first two.
  resizes_only_images,
  // LSTM, GRU and RNN take no float64.
  no_float64_cells,
  // RNN finds an activation's alpha by the direction, and not by counting those that have one.
  alpha_by_direction,
  // A recurrent node ends a sequence of no steps with zeros, and not with its first state.
  no_steps_give_zeros,
  // An int64 is held in 32 bits or fewer, so the spellings that keep wider ones exact cannot run, and have no purpose.
  no_wide_integers,
  // Weights must be stored, and cannot come from a node.
  no_computed_constants,
  // A constant that one node takes as data becomes a layer, and a node that takes it as a list then fails.
  no_shared_constants,
  // The quick kernels are for 2-D convolutions alone, and are slow where a window reaches into the padding.
  quick_only_in_2d,
};

}  // namespace pb2onnx
