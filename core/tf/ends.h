// The model's inputs and outputs: from the options, a signature, or the graph's structure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/log.h"
#include "ir/model.h"
#include "ir/options.h"
#include "tf/source.h"

namespace pb2onnx::tf {

struct End {
  std::string name;  // in the ONNX model
  std::string tensor;
  int node = 0;  // in the main graph
  int port = 0;
  DType dtype = DType::unknown;
  DeclaredShape shape{};
  std::optional<Tensor> value{};  // of an input that the user froze
  bool is_named = false;          // then it stays, even if no output needs it
};

struct Ends {
  std::vector<End> inputs;
  std::vector<End> outputs;
};

struct Signature {
  std::string name;
  Ends ends;
};

// Sorted by name, and so are their ends.
std::vector<Signature> signatures_of(const ModelSource& source);
// Null where the model has none, or needs none.
const Signature* choose_signature(const std::vector<Signature>& signatures, const Options& options);

// The inputs are all that the graph has; those that are not named go if nothing needs them.
Ends choose_ends(Program& program, const Signature* signature, const Options& options, Log& log);

}  // namespace pb2onnx::tf
