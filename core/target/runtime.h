// A runtime that models are written for. Each is one file of this folder, and is listed in runtime.cpp.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "api/options.h"
#include "ir/onnx/op_set.h"
#include "ir/rewriter.h"
#include "target/quirks.h"

namespace pb2onnx {

struct Runtime {
  std::string_view name;     // as the option `target` has it
  std::string_view title;    // for people
  std::string_view version;  // that showed the quirks
  int default_opset = kDefaultOpset;
  // These make a model wrong, or stop it loading.
  std::vector<Quirk> quirks{};
  // These only make it slow, so a model for another runtime does not mind them.
  std::vector<Quirk> preferences{};
  // They run with the opset's expansions, on canonical forms, and what they emit is simplified and legalised too.
  std::vector<Rule> workarounds{};
  // They run after the last simplification, which would undo them. What they emit must be legal at the opset.
  std::vector<Rule> last_workarounds{};
};

const Runtime& default_runtime();
// The target's runtime, and the default one if that is another. The model must be right on each.
std::vector<const Runtime*> runtimes_of(const Target& target);
// Refuses an opset that is not supported.
Target target_of(const Options& options);

// Whether the schema allows the type in this group of inputs and outputs, and there is a kernel for it.
bool takes(const OpVersion& version, size_t group, DType dtype);
bool has_kernel(const OpVersion& version);

}  // namespace pb2onnx
