#include "support.h"

#include <array>
#include "target/runtime.h"

namespace pb2onnx::testing {
namespace {

std::string reprinted(std::string_view text) {
  Module module;
  return print_graph(parse_graph(module, text));
}

}  // namespace

Rewritten rewrite(const Pass& pass, std::string_view before, int opset) {
  Module module;
  Log log;
  Graph& graph = parse_graph(module, before);
  graph.erase_dead_nodes();
  Rewriter rewriter(graph, Target{opset, default_runtime()}, log);
  pass(rewriter);
  verify(graph);

  constexpr std::array kKinds{"applied", "declined", "warning"};
  Rewritten result{print_graph(graph), ""};
  for (const LogEntry& entry : log.entries()) {
    result.log += cat(kKinds.at(static_cast<size_t>(entry.kind)), " ", entry.topic.rule, ": ", entry.message, "\n");
  }
  return result;
}

void expect_rewrite(const Pass& pass, std::string_view before, std::string_view after, int opset) {
  const Rewritten result = rewrite(pass, before, opset);
  INFO(result.log);
  CHECK(result.graph == reprinted(after));
}

void expect_unchanged(const Pass& pass, std::string_view graph, int opset) {
  expect_rewrite(pass, graph, graph, opset);
}

void expect_declined(const Pass& pass, std::string_view graph, std::string_view reason, int opset) {
  const std::string log = "\n" + rewrite(pass, graph, opset).log;
  INFO(log);
  bool is_told = false;
  for (size_t at = log.find(reason); at != std::string::npos; at = log.find(reason, at + 1)) {
    is_told |= std::string_view(log).substr(log.rfind('\n', at)).starts_with("\ndeclined");
  }
  CHECK(is_told);
}

}  // namespace pb2onnx::testing
