// What is worked out about a model's ends from the graph between them, whatever the format.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "api/options.h"
#include "ends/size_demands.h"
#include "ir/model.h"
#include "support/bytes.h"

namespace pb2onnx {

// These take TensorFlow's graph.

// Gives an input that cuts the graph the rank and the sizes that follow from the part before it.
void give_cuts_their_sizes(Model& model, std::span<const InputFile> files, const Options& options);
// Makes an input of unknown rank a scalar where only that makes sense. Points out those that only switch dropout or
// batch statistics.
void study_settings(Model& model, Report& report);
// Does for the inputs what `name_sizes` will, so that a size can be fixed by the name that the report gives it.
void share_equal_sizes(const Model& tensorflow, const Options& options);

// These take the ONNX graph, when no pass is left to run.

// Takes back the warning about dropout's noise, where none is drawn any more.
void forget_removed_noise(const Model& tensorflow, const Model& model, Log& log);

using ExampleShapes = std::vector<std::optional<std::vector<int64_t>>>;
// For each input of known rank, as in TensorInfo.
ExampleShapes example_shapes(const Model& model, std::span<const SizeDemand> demands);
// Gives sizes that must be equal one name, and an output's computed size a name of its own.
void name_sizes(Model& model, std::span<const SizeDemand> demands);

}  // namespace pb2onnx
