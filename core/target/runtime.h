// A runtime that models are written for. Each is one file of this folder, and is listed in runtime.cpp.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "api/options.h"
#include "ir/onnx/op_set.h"
#include "ir/rewriter.h"
#include "support/hash_index.h"
#include "target/quirks.h"

namespace pb2onnx {

// The node's results, spelled another way that is right on any runtime. None where it has no such spelling.
using Respelling = Values (*)(const Node& node, Builder& builder);

// A case of an op that a runtime does not load, or gets wrong.
struct Fault {
  std::string_view ops;  // with spaces between; none means all
  // Is asked only where the node's inputs and outputs all have a rank.
  bool (*is_in)(const Node& node);
  std::string_view clause;  // follows the op's name: "with dilations"
  Respelling respell = nullptr;
  // If there is one, the result is as good as TensorFlow's but for this, so the node is kept with a warning.
  std::string_view caveat{};
  int highest_opset = kHighestOpset;  // whose form of the op has the fault

  bool applies(const Node& node, int opset) const { return opset <= highest_opset && is_in(node); }
};

// Ops that a runtime was seen to get right, but for their faults.
struct Kernels {
  std::string_view ops;  // with spaces between
  uint32_t dtypes;       // of the data, and not of its indices or conditions
};

template <typename... DTypeList>
constexpr uint32_t set_of(DTypeList... dtypes) {
  return (... | (1U << static_cast<int>(dtypes)));
}

struct OpSupport {
  uint32_t dtypes = 0;
  std::vector<const Fault*> faults{};
};

struct Runtime {
  std::string_view name;     // as the option `target` has it
  std::string_view title;    // for people
  std::string_view version;  // that showed the quirks
  Topic topic{};             // under which its faults are respelled
  int default_opset = kDefaultOpset;
  int lowest_opset = kLowestOpset;
  int highest_opset = kHighestOpset;
  // These make a model wrong, or stop it loading.
  std::vector<Quirk> quirks{};
  // These only make it slow, so a model for another runtime does not mind them.
  std::vector<Quirk> preferences{};
  // They run with the opset's expansions, on canonical forms, and what they emit is simplified and legalised too.
  std::vector<Rule> workarounds{};
  // They run after the last simplification, which would undo them. What they emit must be legal at the opset.
  std::vector<Rule> last_workarounds{};

  // The rest is for runtimes other than the default one, whose kernels are a generated table.
  std::unordered_map<std::string_view, OpSupport, OpHash> ops{};
  // Why it cannot have this input or output, as a clause that follows "an input"; empty where it can.
  std::string_view (*end_fault)(const Value& end, bool is_input) = nullptr;
  // It takes an input that has a default for a constant.
  bool freezes_defaults = false;
  // What it cannot run goes to the default runtime, so nothing is refused, and no type is cast.
  bool falls_back = false;

  // The tables must outlive this. Faults come after the kernels, and are tried in order.
  void add(std::span<const Kernels> table);
  void add(std::span<const Fault> table);
  // Null where it lacks the op.
  const OpSupport* support(std::string_view op) const;
};

std::span<const Runtime* const> all_runtimes();
const Runtime& default_runtime();
// The target's runtime, and the default one if that is another. The model must be right on each.
std::vector<const Runtime*> runtimes_of(const Target& target);
// Refuses a runtime or an opset that is not supported.
Target target_of(const Options& options);

// Whether the schema allows the type in this group of inputs and outputs, and the default runtime has a kernel for it.
bool takes(const OpVersion& version, size_t group, DType dtype);
// And the target's own runtime too.
bool takes(const Target& target, const OpVersion& version, size_t group, DType dtype);
bool has_kernel(const OpVersion& version);
// The input whose type `Kernels` speak of.
size_t data_input(std::string_view op);

// Whether `op` is one of the names, which have spaces between them.
bool is_among(std::string_view op, std::string_view names);

}  // namespace pb2onnx
