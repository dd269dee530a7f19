#include "export/legalise.h"

#include <algorithm>
#include <map>

#include "export/export.h"
#include "target/faults.h"

namespace pb2onnx {
namespace {

constexpr Topic kRuntime{"runtime_support"};

std::string opsets_that_work(const Node& node) {
  Ints opsets;
  for (int opset = kLowestOpset; opset <= kHighestOpset; ++opset) {
    try {
      form_at(node, opset);
      opsets.push_back(opset);
    } catch (const Inexpressible&) {
      continue;
    }
  }
  if (opsets.empty()) return "No opset can express it. Cut the graph around it with --inputs or --outputs.";
  return cat("It works at opsets ", opsets.front(), " to ", opsets.back(), ": try --opset ", opsets.front(), ".");
}

void warn_of_caveats(const Node& node, const Form& form, Rewriter& rewriter) {
  const int opset = rewriter.target().opset;
  if (!has_kernel(*find_op_version(form.op, opset))) {
    rewriter.note(kRuntime, LogEntry::Kind::warning,
                  cat(default_runtime().title, " ", default_runtime().version, " cannot run ", form.op,
                      " ({name}) at opset ", opset, ". It can at opset 21."),
                  &node);
  }
}

void give_form(Node& node, Rewriter& rewriter) {
  // An Identity that only held a rank has done its job. An output keeps it, for the rank.
  if (node.op == "Identity" &&
      std::ranges::none_of(node.output()->uses(), [](const Use& use) { return use.node->op == "output"; })) {
    rewriter.attempt(kOlderOpset, node, [&] {
      rewriter.replace(node, node.input(0));
      return applied("");
    });
    return;
  }
  Form form = form_at(node, rewriter.target().opset);
  warn_of_caveats(node, form, rewriter);
  // Only the spelling changes, so there is nothing to log.
  node.op = std::move(form.op);
  node.attributes = std::move(form.attributes);
  if (form.inputs != node.inputs()) node.set_inputs(form.inputs);
}

}  // namespace

bool legalise_ops(Rewriter& rewriter) {
  std::vector<Rule> rules;
  add_runtime_expansions(*rewriter.target().runtime, rules);
  add_expansion_rules(rules);
  add_workarounds(rewriter.target(), rules);
  add_float64_rules(rules);
  add_cast_rules(rules);
  return rewriter.run(rules);
}

void legalise_forms(Rewriter& rewriter) {
  spell_out_filled_constants(rewriter);
  std::vector<Problem> problems;
  std::map<std::string, size_t> places;
  // Backwards, so that a node still sees the ranks that Identities hold.
  Nodes nodes = rewriter.census().nodes;
  std::ranges::reverse(nodes);
  for (Node* node : nodes) {
    try {
      if (node->graph() && !node->is_custom()) give_form(*node, rewriter);
    } catch (const Inexpressible& why) {
      const Node& source = node->origins.empty() ? *node : *node->origins[0];
      std::string message =
          cat("Cannot write ", source.op, " at opset ", rewriter.target().opset, ": ", why.reason, ".");
      const auto [place, is_new] = places.try_emplace(message, problems.size());
      if (is_new) problems.push_back({"opset", std::move(message), opsets_that_work(*node), source.name, source.op, 0});
      ++problems[place->second].count;
    }
  }
  if (!problems.empty()) throw Refusal(std::move(problems));
}

}  // namespace pb2onnx
