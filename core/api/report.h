// What a conversion or an inspection tells its caller. wasm/src/types.ts has the same shapes as JSON.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "api/log.h"
#include "api/problem.h"

namespace pb2onnx {

// A fixed size, or the name of one that is known only at run time.
using ReportedSize = std::variant<int64_t, std::string>;

struct TensorInfo {
  std::string name;
  std::string type;
  std::optional<std::vector<ReportedSize>> shape;
  std::string tensor;  // in TensorFlow's graph
  // The rest is only of inputs.
  std::string decoded{};  // what the caller now decodes: image, wav or example
  // Sizes with which the model runs; -1 for one that the user must give.
  std::optional<std::vector<int64_t>> example_shape{};
  std::optional<double> example_value{};  // of a setting, such as a sample rate, that not any number suits
};

struct StateInfo {
  std::string variable;
  std::string input;
  std::string output;
};

struct GraphSummary {
  int64_t nodes = 0;
  uint64_t bytes = 0;
  std::map<std::string, int64_t> ops;
};

// A weight that the option `weights` concerns.
struct StoredWeight {
  std::string name;  // of the first layer that uses it
  std::vector<int64_t> shape;
  std::string stored_as;
  double largest_error = 0;
  double largest_value = 0;
};

// Whether the file should run, as it is, on a runtime other than its target.
struct RuntimeVerdict {
  std::string target;
  std::string title;
  bool runs = true;
  std::vector<std::string> reasons{};
};

// Which of the user's files were taken.
struct Taken {
  std::vector<std::string> files;  // the main file first
  std::string step;                // of a checkpoint
  std::string version;             // the number that names a SavedModel's folder
};

struct Report {
  std::string format;  // graphdef, text-graphdef, saved-model or checkpoint
  Taken taken{};
  int opset = 0;
  std::string target;
  std::vector<RuntimeVerdict> other_targets;
  std::optional<std::string> signature;
  std::vector<std::string> signatures;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<StateInfo> state;
  bool are_outputs_guessed = false;
  std::vector<Suggestion> suggestions;
  std::optional<std::vector<StoredWeight>> weights;
  GraphSummary before;
  GraphSummary after;
  Log log;
  std::map<std::string, double> timings;  // milliseconds
};

struct SignatureInfo {
  std::string name;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

struct Inspection {
  std::string format;
  Taken taken{};
  std::vector<std::vector<std::string>> tag_sets;
  std::vector<SignatureInfo> signatures;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  bool are_outputs_guessed = false;
  std::vector<Suggestion> suggestions;
  std::map<std::string, int64_t> ops;
  std::vector<std::string> tensors;
  std::vector<Problem> problems;
};

}  // namespace pb2onnx
