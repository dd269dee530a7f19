#include <catch2/matchers/catch_matchers_string.hpp>
#include <functional>

#include "export/export.h"
#include "support.h"

namespace pb2onnx::testing {
namespace {

using Catch::Matchers::Matches;

constexpr std::string_view kChain = "input x: float32[2]\na = Relu(x)\ny = Tanh(a)\noutput y";
constexpr std::string_view kBranches = R"(
  input flag: bool[]
  input x: float32[2]
  a = Relu(x)
  b: float32[2] = If(flag)
  region
    inner = Add(a, float32[2]{1,2})
    output inner
  end
  region
    output x
  end
  y = Tanh(b)
  output y)";

// What the export says of the graph after `damage`.
std::string verdict(std::string_view text, const std::function<void(Model&)>& damage) {
  Module module;
  Model model{.graph = &parse_graph(module, text)};
  for (size_t i = 0; i < model.graph->inputs().size(); ++i) model.inputs.push_back({cat("in", i)});
  model.outputs.push_back({"out"});
  damage(model);
  try {
    return cat(OnnxFiles(model, {}).summary.nodes, " nodes");
  } catch (const Refusal& refusal) {
    return cat(refusal.problems()[0].code, ": ", refusal.problems()[0].message);
  }
}

auto is_invalid(std::string_view cause) { return Matches(cat("invalid-model: .*", cause, "[\\s\\S]*")); }

Node& inner_node(const Model& model) { return *model.graph->first()->next()->regions()[0]->first(); }

TEST_CASE("check: sound graphs pass, with regions that use outer tensors and constants") {
  CHECK(verdict(kChain, [](Model&) {}) == "2 nodes");
  CHECK(verdict(kBranches, [](Model&) {}) == "5 nodes");
}

TEST_CASE("check: a node must fit its schema, in a region too") {
  CHECK_THAT(verdict(kChain, [](Model& model) { model.graph->first()->attributes.set("leak", 1); }),
             is_invalid("leak"));
  CHECK_THAT(verdict(kChain, [](Model& model) { model.graph->first()->op = "Gelu"; }), is_invalid("Gelu"));
  CHECK_THAT(verdict(kBranches, [](Model& model) { inner_node(model).op = "Neg"; }), is_invalid("input size 2"));
}

TEST_CASE("check: a tensor must be made before it is used, and be in scope") {
  const auto unmade = Catch::Matchers::EndsWith("erased, later, or out of scope");
  CHECK_THROWS_WITH(verdict(kChain, [](Model& model) { model.graph->move_node(*model.graph->first()); }), unmade);
  CHECK_THROWS_WITH(
      verdict(kBranches, [](Model& model) { model.graph->last()->set_input(0, inner_node(model).output()); }), unmade);
  CHECK_THROWS_WITH(verdict(kBranches, [](Model& model) { inner_node(model).set_input(0, model.graph->outputs()[0]); }),
                    unmade);
}

TEST_CASE("check: two ends share a name only if they are one tensor") {
  const auto twice = is_invalid("Two tensors have the name in0");
  CHECK_THAT(verdict(kChain, [](Model& model) { model.outputs[0].name = "in0"; }), twice);
  CHECK_THAT(verdict(kBranches, [](Model& model) { model.inputs[1].name = "in0"; }), twice);
  CHECK(verdict("input x: float32[2]\noutput x", [](Model& model) { model.outputs[0].name = "in0"; }) == "0 nodes");
}

}  // namespace
}  // namespace pb2onnx::testing
