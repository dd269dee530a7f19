// What may happen to a value at run time, judged by where it lies in the ONNX graph. Runtimes depart from TensorFlow on
// empty axes, NaN, ties and tails; these facts say where such a case can arise, so that nothing else pays for a guard.
//
// A layer is a convolution, a recurrent cell, or a product with or a look-up in weights.
#pragma once

#include <array>
#include <unordered_map>

#include "ir/graph.h"

namespace pb2onnx {

// Each answer is a search along the graph's edges, and is remembered for every value on the way.
class Facts {
 public:
  // No layer lies between the model's inputs and the value, so it may hold whatever the caller has.
  bool is_raw(const Value* value) { return !finds(Goal::layer, value); }
  // The graph tests it for NaN before any layer.
  bool is_tested_for_nan(const Value* value) { return finds(Goal::nan_test, value); }
  // That; or it is raw, and follows from floats that the caller gives or from an op that can make a NaN.
  bool may_hold_nan(const Value* value) {
    return (is_raw(value) && finds(Goal::nan_source, value)) || is_tested_for_nan(value);
  }
  // A Log, a root or a division follows, and would make a large error of a tiny one.
  bool is_magnified(const Value* value) { return finds(Goal::magnifier, value); }
  // It reaches an output of the model without passing a layer.
  bool bypasses_layers(const Value* value) { return finds(Goal::output, value); }

  // Whether the data decides this size of the value, as a mask does, so that it may be 0.
  bool data_may_empty(const Value* value, Dim size);
  // Whether this size of the value may be below `least`: the data decides it, or the value is raw.
  bool may_be_below(const Value* value, Dim size, int64_t least);
  // Whether any size may be 0 in that way.
  bool may_be_empty(const Value* value);

 private:
  // The first four lie upstream, and the others downstream.
  enum class Goal : uint8_t { layer, input, selection, nan_source, nan_test, magnifier, quotient_or_log, output };
  enum class Step : uint8_t { stop, go_on, found };

  bool finds(Goal goal, const Value* start);
  // These list where the search goes next, unless it has found its goal.
  bool look_upstream(Goal goal, const Value* value, std::vector<const Value*>& next);
  bool look_downstream(Goal goal, const Value* value, std::vector<const Value*>& next);
  Step step_to_producer(Goal goal, const Node& node);
  Step step_to_user(Goal goal, const Use& use);
  bool is_layer(const Node& node);
  bool selects_by_data(const Node& node);

  std::array<std::unordered_map<const Value*, bool>, 8> known_;
};

}  // namespace pb2onnx
