// Builds the ONNX graph from TensorFlow's, one translator a node.
#pragma once

#include <map>
#include <vector>

#include "api/options.h"
#include "ir/build/loop_memory.h"
#include "ir/model.h"
#include "lower/table.h"
#include "target/runtime.h"

namespace pb2onnx::lower {

// Throws one Refusal with all the problems.
Model lower_model(const Model& tensorflow, const Options& options, Log& log);

// Thrown on reading an input that could not be translated; its problem is on record already.
struct MissingInput : std::exception {};

struct Failure {
  const Node* node;
  Problem problem;
};

class Lowering {
 public:
  Lowering(const Options& options, Log& log) : options_(options), target_(target_of(options)), log_(log) {}

  std::vector<Lowered> lower_graph(const Graph& source, std::vector<Lowered> arguments, Graph& into);

  const Options& options() const { return options_; }
  const Target& target() const { return target_; }
  Log& log() const { return log_; }
  const std::vector<Failure>& failures() const { return failures_; }
  LoopMemory& loop_memory(const Node& node) { return loop_memories_[node.id()]; }

 private:
  std::vector<Lowered> lower_node(const Node& node, const std::vector<Lowered>& inputs, Graph& into);
  std::vector<Lowered> translate(const Node& node, const std::vector<Lowered>& inputs, Graph& into);
  std::vector<Lowered> run(Translator translator, const Node& node, std::vector<Lowered> inputs, Graph& into);
  std::vector<Lowered> run_on_each_part(Translator translator, const Node& node, const std::vector<Lowered>& inputs,
                                        Graph& into);
  void fail(const Node& node, Problem problem);
  void log_if_vanished(const Node& node, const std::vector<Lowered>& inputs, const std::vector<Lowered>& outputs);

  const Options& options_;
  Target target_;
  Log& log_;
  std::vector<Lowered> lowered_;  // by the id of TensorFlow's value
  std::vector<Failure> failures_;
  std::map<uint32_t, LoopMemory> loop_memories_;
};

// An untranslated op as a node of a custom domain.
Outputs pass_through(OpContext& op, const Options& options);

// Ends that should avoid the failures and keep the weights. Only a conversion can prove that they do.
std::optional<Cut> find_cut(const Model& tensorflow, const std::vector<Failure>& failures);
// Groups the failures for people. The first has that cut.
std::vector<Problem> to_problems(const std::vector<Failure>& failures, const Model& tensorflow);

}  // namespace pb2onnx::lower
