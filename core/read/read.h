// From the user's files to a TensorFlow graph that is ready to lower.
#pragma once

#include <span>

#include "api/options.h"
#include "api/report.h"
#include "ir/model.h"
#include "support/bytes.h"

namespace pb2onnx {

// The graph of the result, and each of its regions:
// - is sorted, has no control edges, and holds only what its outputs need;
// - has inputs in place of Placeholders and queues, with `Symbols::input_size` for their unknown sizes;
// - has no calls, no variables, and none of TensorFlow 1's Switch, Merge and frames. A variable is a Const, or an input
//   and an output where it is state. If, Case and While have regions, whatever their names were;
// - has a HashTableV2 with two inputs, its keys and its values, for each table that is filled;
// - has a type on every value, where the op is known, and every attribute filled in, but for those starting with `_`.
//   A Const is a node, with a `value`.
// The ends have their final names. Fills in the report's format, signatures and `before`, and adds to its log.
Model import_model(Module& module, std::span<const InputFile> files, const Options& options, Report& report);

// All but the problems that only lowering finds.
Inspection inspect_model(std::span<const InputFile> files, const Options& options);

}  // namespace pb2onnx
