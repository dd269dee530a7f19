#include "read/tf/import.h"

#include <algorithm>
#include <map>
#include <utility>

#include "read/ports.h"
#include "read/switches.h"
#include "read/tf/control_flow/rebuild.h"
#include "read/tf/decoders.h"
#include "read/tf/instantiate.h"
#include "read/tf/main_tensors.h"
#include "read/tf/ops/constants.h"
#include "read/tf/ops/implied.h"
#include "read/tf/own_ends.h"
#include "read/tf/pivots.h"
#include "read/tf/source.h"
#include "read/tf/state/saved_values.h"
#include "read/tf/state/variables.h"
#include "read/tf/traced_functions.h"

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
    spell_out_implied(*source_.program, graph_);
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
    return with_regions();
  }

  Model with_regions() {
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
  // What was frozen at one number, by its tensor.
  const std::map<std::string, double>& scalar_defaults() const { return scalar_defaults_; }

 private:
  void build_nodes() {
    const Body& body = source_.program->main();
    Feeds feeds;
    InnerFeeds inner_feeds;
    for (size_t i = 0; i < ports_.ends().inputs.size(); ++i) {
      const EdgeName edge = parse_edge(ports_.ends().inputs[i].tensor);
      ports_.stand_in(i)->producer()->name = edge.node;
      const int node = body.find(edge.node);
      (node == kNoNode ? inner_feeds[ports_.ends().inputs[i].tensor] : feeds[{node, edge.port}]) = ports_.stand_in(i);
    }
    Strings roots;
    for (const End& output : ports_.ends().outputs) roots.push_back(output.tensor);
    graph_.set_outputs(instantiate(*source_.program, graph_, roots, feeds, flaws_, log_, inner_feeds));
  }

  void give_saved_values() {
    SavedValues saved(graph_.module(), source_, log_);
    for (const Variable& variable : variables_) {
      saved.bind(variable);
      if (variable.last_value) ports_.add_state(variable);
    }
    for (Node* node : graph_.all_nodes()) {
      const bool is_unfilled = group_of(node->op) == OpGroup::mutable_table || node->inputs().empty();
      if (is_table_op(node->op) && is_unfilled) saved.fill(*node);
    }
  }

  void freeze_defaults() {
    for (Node* node : graph_.all_nodes()) {
      if (node->op != "PlaceholderWithDefault" || flaws_.find(*node)) continue;
      log_.note(kFrozenInput, cat("Froze ", node->name, " at its default; name it as an input to keep it"),
                {node->name});
      const Tensor* value = constant_behind(node->input(0));
      if (value && value->size() == 1 && (value->dtype() == DType::boolean || is_floating(value->dtype())) &&
          !node->graph()->owner())
        scalar_defaults_.emplace(node->name + ":0", value->to_doubles().front());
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
  std::map<std::string, double> scalar_defaults_;
  bool is_unsorted_ = false;
};

// The graph with other inputs, and without its weights. Nothing where it is refused: the import itself will tell,
// unless the options cut the fault off.
std::optional<Model> trial_graph(Module& module, const ModelSource& source, const Ends& own, const Options& options) {
  Report unheard{.log = Log(false)};
  try {
    Importer trial(module, source, choose_ends(source, own, options, unheard), options, unheard.log);
    if (!trial.build().empty()) return std::nullopt;
    return trial.with_regions();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

// A frozen default leaves no trace of what it switched, so each is tried as an input.
void point_out_training_defaults(const ModelSource& source, const Ends& own, Options options,
                                 const std::map<std::string, double>& defaults, Report& report) {
  options.rename_inputs.clear();
  options.use_default.clear();
  for (const auto& [tensor, number] : defaults) options.inputs.push_back({tensor});
  Module module;
  const std::optional<Model> trial = trial_graph(module, source, own, options);
  std::vector<Switch> switches;
  for (size_t i = 0; trial && i < trial->inputs.size(); ++i) {
    const auto frozen = defaults.find(trial->inputs[i].tensor);
    const Value& input = *trial->graph->inputs()[i];
    const std::optional<double> number = frozen == defaults.end() ? std::nullopt : value_for_inference(input);
    if (number && *number != frozen->second) switches.push_back({frozen->first, frozen->first, input.dtype(), *number});
  }
  point_out_switches(switches, true, report);
}

// Puts what decoders yield among the model's own inputs. A feature of an example may be a picture's file in turn.
std::vector<Decoding> take_decoded(const ModelSource& source, Ends& own, const Options& options) {
  std::vector<Decoding> taken;
  bool may_have_more = may_decode(*source.program, own);
  for (int round = 0; round < 2 && std::exchange(may_have_more, false); ++round) {
    Module module;
    const std::optional<Model> trial = trial_graph(module, source, own, {.outputs = options.outputs});
    for (Decoding& decoding : trial ? find_decodings(*trial) : std::vector<Decoding>()) {
      if (is_wanted_encoded(decoding, options)) continue;
      // Two parsers may be given batches of different lengths.
      for (End& end : decoding.decoded) {
        if (!taken.empty() && !end.size_names.empty()) end.size_names = {cat("batch_", taken.size())};
      }
      const auto is_old = [&](const End& end) { return end.name == decoding.encoded.name; };
      auto place = std::ranges::find_if(own.inputs, is_old);
      if (place != own.inputs.end() && (place->decoded.empty() || place->dtype == DType::string))
        place = own.inputs.erase(place);
      own.inputs.insert(place, decoding.decoded.begin(), decoding.decoded.end());
      may_have_more = may_have_more || std::ranges::count(decoding.decoded, DType::string, &End::dtype) > 0;
      taken.push_back(std::move(decoding));
    }
  }
  return taken;
}

class TensorFlowSource final : public Source {
 public:
  explicit TensorFlowSource(std::unique_ptr<ModelSource> model)
      : model_(std::move(model)),
        lacks_signatures_(model_->format == "saved-model" && model_->program->has_functions() &&
                          signatures_of(*model_).empty()) {}

  Model import(Module& module, const Options& options, Report& report) override {
    Ends own = own_ends(options, report);
    const std::vector<Decoding> decodings = take_decoded(*model_, own, options);
    Importer importer(module, *model_, choose_ends(*model_, own, options, report), options, report.log);
    std::vector<Problem> problems = importer.build();
    describe_ends(importer.model(), report);
    report.before = summarise(*importer.model().graph);
    report.before.bytes = model_->byte_size();
    if (!problems.empty()) throw Refusal(std::move(problems));
    Model model = importer.finish();
    for (const Decoding& decoding : decodings) finish_decoding(decoding, model, report.log);
    if (!importer.scalar_defaults().empty() && holds_training(*model.graph))
      point_out_training_defaults(*model_, own, options, importer.scalar_defaults(), report);
    return model;
  }

  void list_choices(Inspection& inspection) override {
    inspection.tag_sets = model_->tag_sets;
    try {
      if (lacks_signatures_) traces_of_call();
    } catch (const Refusal& refusal) {
      inspection.problems = refusal.problems();
    }
    inspection.tensors = MainTensors(*model_->program).list();
    for (const Signature& signature : signatures_of(*model_)) inspection.signatures.push_back(describe(signature));
  }

 private:
  const Strings& traces_of_call() {
    if (!traces_of_call_) traces_of_call_ = model_->format == "saved-model" ? add_traced_functions(*model_) : Strings{};
    return *traces_of_call_;
  }

  Ends own_ends(Options options, Report& report) {
    if (lacks_signatures_) traces_of_call();
    if (const auto index = options.concrete_function) {
      const Strings& traces = traces_of_call();
      if (*index < 0 || *index >= std::ssize(traces)) {
        refuse("invalid-option",
               cat("There is no concrete function ", *index, ": the model has ", traces.size(), " traces of __call__."),
               "They count from 0, and only a SavedModel of TensorFlow 2 has any.");
      }
      options.signature = traces[*index];
    }
    const std::vector<Signature> signatures = signatures_of(*model_);
    const Signature* signature = choose_signature(signatures, options, report);
    if (!signature && options.outputs.empty() && lacks_signatures_) {
      refuse("no-signature", "The SavedModel has no signature and no traced function, so nothing says what to convert.",
             "Save it again with tf.saved_model.save(model, folder, signatures=...), or with Keras's "
             "model.export(folder).");
    }
    return signature ? signature->ends : Ends{};
  }

  std::unique_ptr<ModelSource> model_;
  bool lacks_signatures_;
  std::optional<Strings> traces_of_call_;
};

}  // namespace

std::unique_ptr<Source> as_source(std::unique_ptr<ModelSource> model) {
  return std::make_unique<TensorFlowSource>(std::move(model));
}

}  // namespace pb2onnx::tf
