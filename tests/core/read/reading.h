// Tests of the reader: TensorFlow's text format in, the imported graph out.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <string>
#include <vector>

#include "read/read.h"

namespace pb2onnx::testing {

using Files = std::vector<InputFile>;
using Catch::Matchers::ContainsSubstring;

inline Files file(std::string bytes, std::string path = "model.pb") {
  return {{std::move(path), memory_source(std::move(bytes))}};
}

struct Imported {
  explicit Imported(const Files& files, const Options& options = {})
      : model(import_model(module, files, options, report)) {}

  static Strings names(const std::vector<Port>& ports) {
    Strings found;
    for (const Port& port : ports) found.push_back(port.name);
    return found;
  }
  Strings inputs() const { return names(model.inputs); }
  Strings outputs() const { return names(model.outputs); }

  // In order, those of regions before their owners.
  std::string ops() const {
    Strings found;
    for (const Node* node : model.graph->all_nodes()) found.push_back(node->op);
    return join(found, " ");
  }

  const Node& node(std::string_view name) const {
    for (const Node* node : model.graph->all_nodes()) {
      if (node->name == name) return *node;
    }
    throw std::out_of_range(cat("no node ", name));
  }
  const Tensor& value(std::string_view name) const { return node(name).attributes.get<Tensor>("value"); }

  Module module;
  Report report;
  Model model;
};

// "code: message hint" of the first problem.
inline std::string refusal_of(const Files& files, const Options& options = {}) {
  try {
    return "accepted: " + Imported(files, options).ops();
  } catch (const Refusal& refusal) {
    const Problem& problem = refusal.problems().front();
    return cat(problem.code, ": ", problem.message, " ", problem.hint);
  }
}

}  // namespace pb2onnx::testing
