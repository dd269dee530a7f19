// From the rewritten graph to files.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "api/options.h"
#include "ir/model.h"
#include "ir/rewriter.h"
#include "support/bytes.h"

namespace pb2onnx {

// Expands the ops that the opset lacks, works round the runtime's faults, and casts around the types that either lacks.
// The graph stays in canonical form, so it can be simplified again. True if anything changed.
bool legalise_ops(Rewriter& rewriter);
// Gives each node the form that its op has at the target opset. No pass may run afterwards.
// Refuses the nodes that have none, with the opsets that work.
void legalise_forms(Rewriter& rewriter);

struct Draft;

// A checked model whose sizes are known before a byte of it is written.
class OnnxFiles {
 public:
  using Progress = std::function<void(uint64_t done, uint64_t total)>;

  OnnxFiles(const Model& model, const Options& options);
  ~OnnxFiles();

  const GraphSummary& summary() const;
  uint64_t model_size() const { return model_size_; }
  // 0 where the weights are inside the model.
  uint64_t external_size() const { return external_size_; }
  void write_model(ByteSink& sink, const Progress& progress) const;
  void write_external_data(ByteSink& sink, const Progress& progress) const;

 private:
  void plan(const std::string& external_name);

  std::unique_ptr<Draft> draft_;
  std::string head_;                  // the model, up to its graph
  std::vector<std::string> records_;  // what goes before each weight's bytes
  uint64_t model_size_ = 0;
  uint64_t external_size_ = 0;
};

// A tensor in NumPy's format.
std::string npy_header(const Tensor& tensor);
// Streams a tensor's bytes in pieces, and tells how many each had.
void write_tensor_bytes(const Tensor& tensor, ByteSink& sink, const std::function<void(uint64_t)>& wrote);

}  // namespace pb2onnx
