#include "target/faults.h"

#include <algorithm>
#include <map>
#include <optional>

#include "ir/infer/inference.h"
#include "target/cases.h"
#include "target/respell/respellings.h"

namespace pb2onnx {
namespace {

constexpr Topic kSupport{"runtime_support"};
constexpr size_t kMostReasons = 3;

std::string described(const Node& node, std::string_view clause) {
  return cat(node.op, clause.empty() ? "" : " ", clause);
}

Outcome respell(Node& node, Rewriter& rewriter) {
  if (node.is_custom() || !cases::is_ranked(node)) return no_match();
  const Runtime& runtime = *rewriter.target().runtime;
  // These stay on the CPU in any spelling.
  if (runtime.falls_back && (cases::computes_sizes(node) || node.output()->dtype() == DType::f64)) return no_match();
  const auto succeeds = [&](Respelling respelling) {
    const Values results = respelling ? respelling(node, rewriter) : Values{};
    rewriter.replace(node, results);
    return !results.empty();
  };
  const auto done = [&](std::string_view clause) {
    return applied(cat("Respelled {ops} ({name}), since ", runtime.title, " cannot run ", described(node, clause)));
  };
  const OpSupport* support = runtime.support(node.op);
  if (!support) return succeeds(respellings::in_other_ops(node.op)) ? done("") : no_match();
  for (const Fault* fault : support->faults) {
    if (fault->respell && fault->applies(node, rewriter.target().opset) && succeeds(fault->respell))
      return done(fault->clause);
  }
  return no_match();
}

struct Finding {
  std::string what;
  const Fault* fault = nullptr;  // null where it lacks the op, the type or a rank

  bool is_caveat() const { return fault && !fault->caveat.empty(); }
};

std::optional<Finding> find_fault(const Node& node, const Runtime& runtime, const std::optional<OpSupport>& support,
                                  bool is_ranked, int opset) {
  // The CPU is the right place for arithmetic on sizes.
  if (runtime.falls_back && cases::computes_sizes(node)) return std::nullopt;
  if (!support) return Finding{node.op};
  const Value* data = node.input(data_input(node.op));
  if (data && !holds(support->dtypes, data->dtype())) return Finding{described(node, cat("on ", data->dtype()))};
  if (!is_ranked && runtime.falls_back) return std::nullopt;
  if (!is_ranked) return Finding{described(node, "on a tensor of unknown rank")};
  const Fault* worst = nullptr;
  for (const Fault* fault : support->faults) {
    if (!fault->applies(node, opset)) continue;
    worst = fault;
    if (fault->caveat.empty()) break;
  }
  return worst ? std::optional(Finding{described(node, worst->clause), worst}) : std::nullopt;
}

enum class Next : uint8_t { any_fault, other_faults, nothing };

// `found` hears of each node with a fault on the runtime, and says what it wants to hear of next.
struct Search {
  const Runtime* runtime;
  std::function<Next(const Node&, const Finding&)> found;
};

// All in one walk, since a large graph does not fit in the processor's caches.
void find_faults(Rewriter& rewriter, std::vector<Search> searches) {
  const Census& census = rewriter.census();
  const int opset = rewriter.target().opset;
  std::vector<std::optional<OpSupport>> supports;
  for (const std::string& op : census.ops) {
    for (const Search& search : searches) {
      const OpSupport* support = search.runtime->support(op);
      supports.push_back(support ? std::optional(*support) : std::nullopt);
    }
  }
  for (size_t i = 0; i < census.nodes.size(); ++i) {
    const Node& node = *census.nodes[i];
    const bool is_ranked = cases::is_ranked(node);
    size_t place = census.op_of_node[i] * searches.size();
    for (Search& search : searches) {
      std::optional<OpSupport>& support = supports[place++];
      if (!search.found) continue;
      const std::optional<Finding> finding = find_fault(node, *search.runtime, support, is_ranked, opset);
      const Next next = finding ? search.found(node, *finding) : Next::any_fault;
      if (next == Next::other_faults && support) std::erase(support->faults, finding->fault);
      if (next == Next::nothing) search.found = nullptr;
    }
  }
}

std::string cannot_run(const Runtime& runtime, const Finding& finding) {
  return runtime.falls_back ? cat(runtime.title, " leaves ", finding.what, " to the CPU.")
                            : cat(runtime.title, " cannot run ", finding.what, ".");
}

// False once there is no room for more.
bool add_reason(RuntimeVerdict& verdict, std::string reason) {
  Strings& reasons = verdict.reasons;
  const bool is_new = !reason.empty() && std::ranges::count(reasons, reason) == 0;
  if (is_new && reasons.size() < kMostReasons) reasons.push_back(std::move(reason));
  return reasons.size() < kMostReasons;
}

std::vector<Problem> problems_of_ends(const Model& model, const Runtime& runtime) {
  std::vector<Problem> problems;
  if (runtime.falls_back) return problems;
  const auto check = [&](const Port& port, const Value& end, bool is_input) {
    // An output's unknown rank is its node's fault.
    if (!end.has_rank() && !is_input) return;
    const std::string_view clause = end.has_rank() ? runtime.end_fault(end, is_input) : "of unknown rank";
    if (clause.empty()) return;
    std::string hint = "Name other ends with --inputs and --outputs.";
    if (is_input) {
      const std::string other = end.has_rank()
                                    ? cat("Take another type with --input-type '", port.name, "=float32'")
                                    : cat("Give its shape, as --inputs '", port.name, "[]' does for a scalar");
      hint = end.is_used() ? cat(other, "; or freeze it with --set.")
                           : "Leave it out of --inputs, or freeze it with --set.";
    }
    problems.push_back(
        {"target",
         cat(runtime.title, " cannot have an ", is_input ? "input " : "output ", clause, ": ", port.name, "."),
         std::move(hint)});
  };
  for (size_t i = 0; i < model.inputs.size(); ++i) check(model.inputs[i], *model.graph->inputs()[i], true);
  for (size_t i = 0; i < model.outputs.size(); ++i) check(model.outputs[i], *model.graph->outputs()[i], false);
  return problems;
}

std::string frozen_state(const Model& model, const Options& options, const Runtime& runtime) {
  if (!runtime.freezes_defaults || model.state.empty() || options.require_state_inputs) return "";
  return cat(runtime.title, " takes the state's defaults for constants, so each call starts from the saved state. ",
             "With --state-inputs required it can be fed.");
}

bool is_shared_between_roles(const Value* value) {
  if (!value || !value->constant() || value->uses().size() < 2) return false;
  const std::string& first = value->uses()[0].node->op;
  const std::string& last = value->uses().back().node->op;
  return first == "Concat" || last == "Concat" || (is_integer(value->dtype()) && first != last);
}

// The writer sees to this for its own target, so no table has it.
std::string shared_constants(const Census& census, const Target& target, const Runtime& runtime) {
  const Quirk quirk = Quirk::no_shared_constants;
  if (target.has(quirk) || !Target(target.opset, runtime).has(quirk)) return "";
  const auto shares = [](const Node* node) { return std::ranges::any_of(node->inputs(), is_shared_between_roles); };
  return std::ranges::any_of(census.nodes, shares) ? cat(runtime.title, " may fail on a constant that nodes share.")
                                                   : "";
}

// Such as "--size batch=N --size width=N". Empty where all are fixed.
std::string flags_that_fix_sizes(const Graph& graph) {
  Strings flags;
  for (const Value* input : graph.inputs()) {
    for (const Dim size : input->type.shape.value_or(Dims{})) {
      const std::string flag = cat("--size ", size, "=N");
      if (!size.is_fixed() && std::ranges::count(flags, flag) == 0) flags.push_back(flag);
    }
  }
  return join(flags, " ");
}

std::string what_would_help(const Node& node, const std::string& size_flags) {
  if (is_random(node.op)) return "If it is dropout, freeze the input that switches it off, as in --set keep_prob=1.";
  const bool sizes_may_help = cases::has_unknown_size(node) || cases::computes_sizes(node) || !node.regions().empty();
  if (!size_flags.empty() && sizes_may_help) return cat("Fixed shapes may help: ", size_flags, ".");
  return "End the graph before it with --outputs, or convert for another target.";
}

}  // namespace

void add_workarounds(const Target& target, std::vector<Rule>& rules) {
  for (const Runtime* runtime : runtimes_of(target)) {
    rules.insert(rules.end(), runtime->workarounds.begin(), runtime->workarounds.end());
  }
  if (target.runtime != &default_runtime()) rules.push_back({target.runtime->topic, {}, respell});
}

void apply_last_workarounds(Rewriter& rewriter) {
  for (const Runtime* runtime : runtimes_of(rewriter.target())) rewriter.run(runtime->last_workarounds);
}

void require_runnable(const Model& model, const Options& options, Rewriter& rewriter) {
  const Runtime& runtime = *rewriter.target().runtime;
  if (&runtime == &default_runtime()) return;
  std::vector<Problem> problems = problems_of_ends(model, runtime);
  const bool lacks_ranks = !std::ranges::all_of(model.graph->inputs(), &Value::has_rank);
  const std::string size_flags = flags_that_fix_sizes(*model.graph);
  std::map<std::string, size_t> places;
  const auto found = [&](const Node& node, const Finding& finding) {
    // A custom op was asked for, and a rank that follows from an input's is reported there.
    if (node.is_custom() || (lacks_ranks && !runtime.falls_back && !cases::is_ranked(node))) return Next::any_fault;
    const Node& source = node.origins.empty() ? node : *node.origins[0];
    if (runtime.falls_back || finding.is_caveat()) {
      std::string message = runtime.falls_back
                                ? cannot_run(runtime, finding)
                                : cat(runtime.title, " runs ", finding.what, ", but ", finding.fault->caveat, ".");
      rewriter.note(kSupport, LogEntry::Kind::warning, std::move(message), &node);
      return Next::any_fault;
    }
    const auto [place, is_new] = places.try_emplace(finding.what, problems.size());
    if (is_new) {
      problems.push_back(
          {"target", cannot_run(runtime, finding), what_would_help(node, size_flags), source.name, source.op, 0});
    }
    ++problems[place->second].count;
    return Next::any_fault;
  };
  find_faults(rewriter, {{&runtime, found}});
  if (!problems.empty()) throw Refusal(std::move(problems));
  if (std::string warning = frozen_state(model, options, runtime); !warning.empty()) {
    rewriter.note(kSupport, LogEntry::Kind::warning, std::move(warning));
  }
}

std::vector<RuntimeVerdict> judge_other_runtimes(const Model& model, const Options& options, Rewriter& rewriter) {
  const Target& target = rewriter.target();
  std::vector<const Runtime*> others(all_runtimes().begin(), all_runtimes().end());
  std::erase(others, target.runtime);
  std::vector<RuntimeVerdict> verdicts(others.size());
  std::vector<Search> searches;
  for (size_t i = 0; i < others.size(); ++i) {
    const Runtime& runtime = *others[i];
    RuntimeVerdict& verdict = verdicts[i] = {std::string(runtime.name), std::string(runtime.title)};
    if (target.opset < runtime.lowest_opset || target.opset > runtime.highest_opset) {
      add_reason(verdict,
                 cat(runtime.title, " reads opsets ", runtime.lowest_opset, " to ", runtime.highest_opset, "."));
    }
    if (&runtime == &default_runtime()) {
      for (const std::string& op : rewriter.census().ops) {
        const OpVersion* version = find_op_version(op, target.opset);
        const bool is_onnx = find_op_version(op, kCanonicalOpset) != nullptr;
        if (!is_onnx || (version && !has_kernel(*version))) add_reason(verdict, cannot_run(runtime, {op}));
      }
      continue;
    }
    for (Problem& problem : problems_of_ends(model, runtime)) add_reason(verdict, std::move(problem.message));
    const auto found = [&](const Node&, const Finding& finding) {
      const bool has_room = finding.is_caveat() || add_reason(verdict, cannot_run(runtime, finding));
      return has_room ? Next::other_faults : Next::nothing;
    };
    searches.push_back({&runtime, found});
  }
  find_faults(rewriter, std::move(searches));
  for (size_t i = 0; i < others.size(); ++i) {
    RuntimeVerdict& verdict = verdicts[i];
    const bool has_room = verdict.reasons.size() < kMostReasons;
    if (has_room) add_reason(verdict, shared_constants(rewriter.census(), target, *others[i]));
    add_reason(verdict, frozen_state(model, options, *others[i]));
    verdict.runs = verdict.reasons.empty();
  }
  return verdicts;
}

}  // namespace pb2onnx
