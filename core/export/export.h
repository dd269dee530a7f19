// From the rewritten graph to files.
#pragma once

#include <string>

#include "api/options.h"
#include "export/file_parts.h"
#include "ir/model.h"
#include "ir/rewriter.h"

namespace pb2onnx {

// Expands the ops that the opset lacks, works round the runtime's faults, and casts around the types that either lacks.
// The graph stays in canonical form, so it can be simplified again. True if anything changed.
bool legalise_ops(Rewriter& rewriter);
// Gives each node the form that its op has at the target opset. No pass may run afterwards.
// Refuses the nodes that have none, with the opsets that work.
void legalise_forms(Rewriter& rewriter);

// A checked model, ready to be written.
struct OnnxFiles {
  OnnxFiles(const Model& checked, const Options& options);

  FileParts model;
  FileParts external_data;  // empty where the weights are inside the model
  GraphSummary summary;
};

// A tensor in NumPy's format.
std::string npy_header(const Tensor& tensor);

}  // namespace pb2onnx
