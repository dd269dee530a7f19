#include "read/tf/import.h"

#include <algorithm>

#include "read/limits.h"
#include "read/ports.h"
#include "read/tf/control_flow/rebuild.h"
#include "read/tf/instantiate.h"
#include "read/tf/ops/constants.h"
#include "read/tf/own_ends.h"
#include "read/tf/pivots.h"
#include "read/tf/source.h"
#include "read/tf/state/saved_values.h"
#include "read/tf/state/variables.h"

namespace pb2onnx::tf {
namespace {

constexpr Topic kPruning{"prune"};
constexpr Topic kFrozenInput{"freeze_input"};

void sort_everywhere(Graph& graph) {
  if (!graph.sort()) refuse("cycle", "The graph has a cycle: a table is filled from its own look-ups.");
  for (const Node* node = graph.first(); node; node = node->next()) {
    for (Graph* region : node->regions()) sort_everywhere(*region);
  }
}

class Importer {
 public:
  Importer(Module& module, const ModelSource& source, Ends ends, const Options& options, Log& log)
      : source_(source), log_(log), graph_(module.add_graph()), ports_(graph_, std::move(ends), options, log) {}

  // Returns the problems of the nodes that are needed.
  std::vector<Problem> build() {
    build_nodes();
    // Rebuilding comes last where it can, so that it meets only what is needed.
    if (assigns_behind_switches(graph_)) rebuild_control_flow(graph_, log_);
    variables_ = resolve_variables(*source_.program, graph_, flaws_);
    is_unsorted_ = connect_tables(graph_, flaws_);
    keep_only_pivots(graph_);
    const Liveness liveness = ports_.find_what_is_needed(variables_);
    ports_.add_inputs(liveness);
    prune(graph_, liveness);
    freeze_defaults();
    log_what_went();
    ports_.warn_if_without_inputs();
    return flaws_.in(graph_);
  }

  Model finish() {
    give_saved_values();
    const Nodes nodes = graph_.all_nodes();
    if (std::ranges::any_of(nodes, [](const Node* node) { return is_switching_op(node->op); })) {
      rebuild_control_flow(graph_, log_);
    } else if (is_unsorted_) {
      sort_everywhere(graph_);
    }
    for (Node* node : nodes) node->control_inputs.clear();
    return model();
  }

  const Model& model() const { return ports_.model(); }

 private:
  void build_nodes() {
    const Body& body = source_.program->main();
    Feeds feeds;
    for (size_t i = 0; i < ports_.ends().inputs.size(); ++i) {
      const EdgeName edge = parse_edge(ports_.ends().inputs[i].tensor);
      ports_.stand_in(i)->producer()->name = edge.node;
      feeds[{body.find(edge.node), edge.port}] = ports_.stand_in(i);
    }
    Strings roots;
    for (const End& output : ports_.ends().outputs) roots.push_back(output.tensor);
    graph_.set_outputs(instantiate(*source_.program, graph_, roots, feeds, flaws_, log_));
  }

  void give_saved_values() {
    SavedValues saved(graph_.module(), source_, log_);
    for (const Variable& variable : variables_) {
      saved.bind(variable);
      if (variable.last_value) ports_.add_state(variable);
    }
    for (Node* node : graph_.all_nodes()) {
      if (is_table_op(node->op) && node->inputs().empty()) saved.fill(*node);
    }
  }

  void freeze_defaults() {
    for (Node* node : graph_.all_nodes()) {
      if (node->op != "PlaceholderWithDefault" || flaws_.find(*node)) continue;
      log_.note(kFrozenInput, cat("Froze ", node->name, " at its default; name it as an input to keep it"),
                {node->name});
      node->op = "Identity";
      node->attributes = {{"T", node->output()->dtype()}};
    }
  }

  void log_what_went() {
    const Body& body = source_.program->main();
    size_t kept = model().inputs.size();
    if (!log_.keeps_rewrites() || source_.program->has_functions() || kept + graph_.size() >= body.size()) return;
    for (const Node* node = graph_.first(); node; node = node->next()) kept += body.find(node->name) == kNoNode ? 0 : 1;
    log_.note(kPruning,
              cat("Left out ", body.size() - kept, " of ", body.size(), " nodes, which the outputs do not need"));
  }

  const ModelSource& source_;
  Log& log_;
  Graph& graph_;
  Ports ports_;
  Flaws flaws_;
  std::vector<Variable> variables_;
  bool is_unsorted_ = false;
};

Ends find_ends(const ModelSource& source, const Options& options, Report& report) {
  const std::vector<Signature> signatures = signatures_of(source);
  const Signature* signature = choose_signature(signatures, options, report);
  if (!signature && options.outputs.empty() && source.format == "saved-model" && source.program->has_functions()) {
    refuse(
        "no-signature", "The SavedModel has no signature, so nothing says which of its functions to convert.",
        "Save it again with tf.saved_model.save(model, folder, signatures=...), or with Keras's model.export(folder).");
  }
  return choose_ends(*source.program, signature, options, report.log);
}

Strings tensor_names(Program& program) {
  Strings names;
  for (int i = 0; i < program.main().size(); ++i) {
    const NodeDef& node = program.main()[i];
    const OpSpec* spec = program.spec(node.op);
    const bool is_plain = !spec || std::ranges::all_of(spec->outputs, [](const ArgSpec& arg) {
      return arg.count_attribute.empty() && arg.types_attribute.empty();
    });
    const size_t plain_count = spec ? spec->outputs.size() : 1;
    const size_t count = is_plain ? plain_count : program.output_types(node).size();
    for (size_t port = 0; port < count && names.size() < kMaxTensors; ++port)
      names.push_back(cat(node.name, ":", port));
  }
  return names;
}

class TensorFlowSource final : public Source {
 public:
  explicit TensorFlowSource(std::unique_ptr<ModelSource> model) : model_(std::move(model)) {}

  Model import(Module& module, const Options& options, Report& report) override {
    Importer importer(module, *model_, find_ends(*model_, options, report), options, report.log);
    std::vector<Problem> problems = importer.build();
    describe_ends(importer.model(), report);
    report.before = summarise(*importer.model().graph);
    report.before.bytes = model_->byte_size();
    if (!problems.empty()) throw Refusal(std::move(problems));
    return importer.finish();
  }

  void list_choices(Inspection& inspection) override {
    inspection.tag_sets = model_->tag_sets;
    inspection.tensors = tensor_names(*model_->program);
    for (const Signature& signature : signatures_of(*model_)) inspection.signatures.push_back(describe(signature));
  }

 private:
  std::unique_ptr<ModelSource> model_;
};

}  // namespace

std::unique_ptr<Source> as_source(std::unique_ptr<ModelSource> model) {
  return std::make_unique<TensorFlowSource>(std::move(model));
}

}  // namespace pb2onnx::tf
