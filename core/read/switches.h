// Inputs that only switch dropout or batch statistics, such as keep_prob and is_training.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/report.h"
#include "ir/graph.h"

namespace pb2onnx {

struct Switch {
  std::string name;
  std::string tensor;
  DType dtype;
  double number;  // for inference
};

// Of an input of TensorFlow's graph. Nothing where it is no switch.
std::optional<double> value_for_inference(const Value& input);

// Whether TensorFlow's graph draws noise, or normalises by the batch.
bool holds_training(const Graph& graph);

// Warns, and suggests freezing them. `are_defaults`: they are no inputs, and were frozen at their values for training.
void point_out_switches(const std::vector<Switch>& switches, bool are_defaults, Report& report);

}  // namespace pb2onnx
