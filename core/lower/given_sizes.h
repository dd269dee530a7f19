// Fixes the inputs' sizes that the options name.
#pragma once

#include "api/options.h"
#include "ir/model.h"

namespace pb2onnx::lower {

// `lower_model`, at those sizes. Refuses a name that no input has.
Model lower_at_given_sizes(const Model& tensorflow, const Options& options, Log& log);

}  // namespace pb2onnx::lower
