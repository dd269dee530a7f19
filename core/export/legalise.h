// The parts of legalising.
#pragma once

#include <string>
#include <vector>

#include "ir/rewriter.h"

namespace pb2onnx {

inline constexpr Topic kOlderOpset{"opset"};

void add_runtime_expansions(const Runtime& runtime, std::vector<Rule>& rules);
void add_expansion_rules(std::vector<Rule>& rules);
void add_float64_rules(std::vector<Rule>& rules);
void add_cast_rules(std::vector<Rule>& rules);
// A large constant of one repeated value becomes a node, so that the file stays small.
void spell_out_filled_constants(Rewriter& rewriter);

// A node as some opset writes it.
struct Form {
  std::string op;
  Values inputs;
  Attributes attributes;
};

// Why an opset cannot express a node, as a clause.
struct Inexpressible : std::exception {
  explicit Inexpressible(std::string clause) : reason(std::move(clause)) {}
  std::string reason;
};

// Throws Inexpressible.
Form form_at(const Node& node, int opset);

}  // namespace pb2onnx
