// The shape of what is rebuilt, and broken graphs. Results are compared with TensorFlow's in tests/ops.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "api/problem.h"
#include "read/tf/control_flow/rebuild.h"

namespace pb2onnx::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

class Flow {
 public:
  Value* input() { return graph_.add_input({.dtype = DType::f32}); }

  Node& node(std::string_view op, const Values& inputs, std::string_view scope = "cond") {
    Node& added = graph_.add_node(op, inputs);
    added.name = cat(scope, "/", op);
    added.add_output({.dtype = DType::f32});
    if (op == "Switch" || op == "Merge") added.add_output({.dtype = DType::f32});
    return added;
  }
  Value* value(std::string_view op, const Values& inputs, std::string_view scope = "cond") {
    return node(op, inputs, scope).output();
  }

  // Gives the Exit, and leaves the value in the body in `inside`.
  Value* loop(Value* x, Value** inside = nullptr) {
    Value* entered = value("Enter", {x});
    Node& merge = node("Merge", {entered, entered});
    const Node& gate = node("Switch", {merge.output(), value("LoopCond", {value("IsNan", {merge.output()})})});
    Value* next = value("Sin", {gate.output(1)});
    merge.set_input(1, value("NextIteration", {next}));
    if (inside != nullptr) *inside = next;
    return value("Exit", {gate.output(0)});
  }

  void rebuild(const Values& outputs) {
    graph_.set_outputs(outputs);
    Log log;
    tf::rebuild_control_flow(graph_, log);
    verify(graph_);
  }

  auto count(std::string_view op) const { return std::ranges::count(graph_.all_nodes(), op, &Node::op); }

 private:
  Module module_;
  Graph& graph_ = module_.add_graph();
};

TEST_CASE("the Merges of one branch share an If, and so the work before them") {
  Flow flow;
  const Node& sides = flow.node("Switch", {flow.input(), flow.input()});
  Value* noise = flow.value("RandomUniform", {sides.output(1)});
  flow.rebuild({flow.value("Merge", {sides.output(0), noise}),
                flow.value("Merge", {flow.value("Neg", {noise}), sides.output(0)})});
  CHECK(flow.count("If") == 1);
  CHECK(flow.count("RandomUniform") == 1);
  CHECK(flow.count("Switch") == 0);
}

TEST_CASE("Merges of one scope get an If each where one needs the other") {
  Flow flow;
  Value* predicate = flow.input();
  Value* x = flow.input();
  for (int i = 0; i < 3; ++i) {
    const Node& sides = flow.node("Switch", {x, predicate});
    x = flow.value("Merge", {sides.output(0), flow.value("Neg", {sides.output(1)})});
  }
  flow.rebuild({x});
  CHECK(flow.count("If") == 3);
  CHECK(flow.count("Neg") == 3);
}

TEST_CASE("frames of one name stay apart") {
  Flow flow;
  flow.rebuild({flow.loop(flow.loop(flow.input()))});
  CHECK(flow.count("While") == 2);
  CHECK(flow.count("Sin") == 2);
  CHECK(flow.count("Enter") == 0);
}

TEST_CASE("an output inside a loop is refused") {
  Flow flow;
  Value* inside = nullptr;
  Value* after = flow.loop(flow.input(), &inside);
  CHECK_THROWS_WITH(flow.rebuild({after, inside}), ContainsSubstring("no Exit leaves"));
}

TEST_CASE("an Exit without a loop is refused") {
  Flow flow;
  const Node& sides = flow.node("Switch", {flow.input(), flow.input()});
  CHECK_THROWS_WITH(flow.rebuild({flow.value("Exit", {sides.output(0)})}), ContainsSubstring("no LoopCond"));
}

TEST_CASE("a cycle without a frame is refused") {
  Flow flow;
  Node& merge = flow.node("Merge", {flow.input(), flow.input()});
  merge.set_input(1, flow.value("Neg", {merge.output()}));
  CHECK_THROWS_WITH(flow.rebuild({merge.output()}), ContainsSubstring("cycle"));
}

TEST_CASE("branches nested past the limit are refused") {
  Flow flow;
  Value* x = flow.input();
  for (int i = 0; i < 200; ++i) x = flow.node("Switch", {x, flow.input()}).output(1);
  CHECK_THROWS_WITH(flow.rebuild({x}), ContainsSubstring("too many nested"));
}

}  // namespace
}  // namespace pb2onnx::testing
