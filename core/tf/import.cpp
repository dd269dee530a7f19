#include "tf/import.h"

#include <algorithm>
#include <set>

#include "tf/constants.h"
#include "tf/control_flow/rebuild.h"
#include "tf/ends.h"
#include "tf/instantiate.h"
#include "tf/limits.h"
#include "tf/names.h"
#include "tf/prune.h"
#include "tf/saved_values.h"
#include "tf/source.h"
#include "tf/variables.h"

namespace pb2onnx::tf {
namespace {

constexpr Topic kPruning{"prune", "Unneeded nodes"};
constexpr Topic kFrozenInput{"freeze_input", "Frozen inputs"};
constexpr Topic kState{"state", "State"};
constexpr Topic kNames{"unique_names", "Names"};

// "images_dim0": plain, since some tools take a size's name for an identifier.
std::string size_name(std::string_view input, size_t axis) {
  if (input.ends_with(":0")) input.remove_suffix(2);
  std::string name(input);
  std::ranges::replace_if(
      name, [](char c) { return c >= 0 && (c < '0' || c > '9') && ((c | 0x20) < 'a' || (c | 0x20) > 'z'); }, '_');
  return cat(name, "_dim", axis);
}

void rename(std::span<Port> ports, const Strings& names, std::string_view side) {
  if (names.empty()) return;
  if (names.size() != ports.size() || std::ranges::count(names, "") > 0) {
    Strings present;
    for (const Port& port : ports) present.push_back(port.name);
    refuse("invalid-option",
           cat("There are ", names.size(), " new names for ", ports.size(), " ", side, ": ", some_of(present), "."),
           "Give one name for each, in order.");
  }
  for (size_t i = 0; i < names.size(); ++i) ports[i].name = names[i];
}

std::string take_unique(std::set<std::string>& taken, const std::string& wanted) {
  std::string name = wanted;
  for (int number = 1; !taken.insert(name).second; ++number) name = cat(wanted, "_", number);
  return name;
}

bool concerns_variables(std::string_view op) { return op.find("Var") != std::string_view::npos; }

void sort_everywhere(Graph& graph) {
  if (!graph.sort()) refuse("cycle", "The graph has a cycle: a table is filled from its own look-ups.");
  for (const Node* node = graph.first(); node; node = node->next()) {
    for (Graph* region : node->regions()) sort_everywhere(*region);
  }
}

class Importer {
 public:
  Importer(Module& module, const ModelSource& source, const Options& options, Log& log)
      : source_(source), options_(options), log_(log), graph_(module.add_graph()) {
    model_.graph = &graph_;
  }

  // Returns the problems of the nodes that are needed.
  std::vector<Problem> build(Ends ends) {
    ends_ = std::move(ends);
    build_nodes();
    Program& program = *source_.program;
    // Rebuilding comes last where it can, so that it meets only what is needed.
    if (program.has_met(is_switching_op) && assigns_behind_switches(graph_)) rebuild_control_flow(graph_, log_);
    if (program.has_met(concerns_variables)) variables_ = resolve_variables(program, graph_, flaws_);
    if (program.has_met(is_table_op)) is_unsorted_ = connect_tables(graph_, flaws_);
    keep_only_pivots(graph_);
    const Liveness liveness = find_what_is_needed();
    add_inputs(liveness);
    prune(graph_, liveness);
    freeze_defaults();
    log_what_went();
    if (model_.inputs.empty())
      log_.warn(kFrozenInput, "The model has no inputs. To feed one of its tensors, name that as an input.");
    return flaws_.in(graph_);
  }

  Model finish() {
    give_saved_values();
    const Nodes nodes = source_.program->has_met(is_switching_op) ? graph_.all_nodes() : Nodes();
    if (std::ranges::any_of(nodes, [](const Node* node) { return is_switching_op(node->op); })) {
      rebuild_control_flow(graph_, log_);
    } else if (is_unsorted_) {
      sort_everywhere(graph_);
    }
    for (Node* node : nodes) node->control_inputs.clear();
    return std::move(model_);
  }

  const Model& model() const { return model_; }

 private:
  void build_nodes() {
    Feeds feeds;
    for (const End& input : ends_.inputs) {
      Node& node = input.value ? add_constant(graph_, "", *input.value) : graph_.add_node("Placeholder", {});
      node.name = source_.program->main()[input.node].name;
      fed_.push_back(input.value ? node.output() : node.add_output({input.dtype}));
      feeds[{input.node, input.port}] = fed_.back();
    }
    Strings roots;
    for (const End& output : ends_.outputs) {
      roots.push_back(output.tensor);
      model_.outputs.push_back({output.name, output.tensor});
    }
    graph_.set_outputs(instantiate(*source_.program, graph_, roots, feeds, flaws_, log_));
  }

  // A variable's last value is an output if anything needs its first, and may in turn need other variables.
  Liveness find_what_is_needed() {
    Liveness liveness;
    for (const Variable& variable : variables_) {
      if (variable.last_value) liveness.need_along(variable.node->output(), variable.last_value);
    }
    for (Value* output : graph_.outputs()) liveness.need(output);
    erase_if(variables_, [&](const Variable& variable) { return !liveness.is_needed(*variable.node); });
    std::ranges::stable_sort(variables_, {},
                             [](const Variable& variable) { return std::string_view(variable.node->name); });
    for (const Variable& variable : variables_) {
      if (variable.last_value) graph_.exit().set_input(graph_.outputs().size(), variable.last_value);
    }
    return liveness;
  }

  void give_saved_values() {
    SavedValues saved(graph_.module(), source_, log_);
    for (const Variable& variable : variables_) {
      saved.bind(variable);
      if (variable.last_value) add_state(variable);
    }
    if (!source_.program->has_met(is_table_op)) return;
    for (Node* node : graph_.all_nodes()) {
      if (is_table_op(node->op) && node->inputs().empty()) saved.fill(*node);
    }
  }

  void add_state(const Variable& variable) {
    Node& node = *variable.node;
    if (node.op != "Const")
      refuse("unsupported-state",
             cat("The model assigns the variable ", node.name, ", which has no saved value to start from."));
    const auto& value = node.attributes.get<Tensor>("value");
    const StateInfo& state = model_.state.emplace_back(
        StateInfo{node.name, take_unique(taken_, node.name), take_unique(taken_, node.name + "_next")});
    model_.inputs.push_back({state.input, node.name + ":0", value});
    model_.outputs.push_back({state.output, node.name + ":0"});
    const bool is_declared = variable.shape.sizes && std::ssize(*variable.shape.sizes) == value.rank();
    const DeclaredShape shape = is_declared ? variable.shape : DeclaredShape{Ints(value.rank(), -1)};
    replace_by_input(node, input_type(state.input, value.dtype(), shape));
    log_.warn(kState,
              cat("The model assigns the variable ", state.variable, ", so it is the input ", state.input,
                  ", with its saved value as the default. Feed the output ", state.output, " to the next call."),
              {state.variable});
  }

  Type input_type(const std::string& name, DType dtype, const DeclaredShape& shape) {
    if (!shape.sizes) return {dtype};
    Dims dims;
    for (const int64_t size : *shape.sizes) {
      dims.push_back(
          size >= 0 ? size
                    : graph_.module().symbols().input_size(take_unique(size_names_, size_name(name, dims.size()))));
    }
    return {dtype, std::move(dims)};
  }

  void replace_by_input(Node& node, Type type) {
    node.output()->replace_uses_with(graph_.add_input(std::move(type)));
    graph_.erase(node);
  }

  void add_inputs(const Liveness& liveness) {
    std::vector<size_t> kept;
    for (size_t i = 0; i < fed_.size(); ++i) {
      const End& input = ends_.inputs[i];
      if (input.value || (!input.is_named && !liveness.is_needed(fed_[i]))) continue;
      if (input.dtype != DType::string && byte_width(input.dtype) == 0) {
        refuse("unsupported-type",
               cat("The input ", input.name, " has the type ", input.dtype, ", which an ONNX model cannot take."),
               "Name a tensor further on as the input.");
      }
      kept.push_back(i);
      model_.inputs.push_back({input.name, input.tensor});
    }
    name_ends();
    for (size_t i = 0; i < kept.size(); ++i) {
      const End& input = ends_.inputs[kept[i]];
      replace_by_input(*fed_[kept[i]]->producer(), input_type(model_.inputs[i].name, input.dtype, input.shape));
    }
  }

  // A signature may give an input and an output one key, which ONNX does not allow.
  void name_ends() {
    rename(model_.inputs, options_.rename_inputs, "inputs");
    rename(model_.outputs, options_.rename_outputs, "outputs");
    std::set<std::string> passed_through;
    for (auto* ports : {&model_.inputs, &model_.outputs}) {
      for (Port& port : *ports) {
        const std::string both = cat(port.name.size(), ":", port.name, port.tensor);
        if (ports == &model_.outputs && passed_through.erase(both) > 0) continue;
        if (ports == &model_.inputs) passed_through.insert(both);
        const std::string name = take_unique(taken_, port.name);
        if (name != port.name) log_.warn(kNames, cat("Two ends are named ", port.name, ", so the later one is ", name));
        port.name = name;
      }
    }
  }

  void freeze_defaults() {
    if (!source_.program->has_met([](std::string_view op) { return op == "PlaceholderWithDefault"; })) return;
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
    size_t kept = model_.inputs.size();
    if (!log_.keeps_rewrites() || source_.program->has_functions() || kept + graph_.size() >= body.size()) return;
    for (const Node* node = graph_.first(); node; node = node->next()) kept += body.find(node->name) == kNoNode ? 0 : 1;
    log_.note(kPruning,
              cat("Left out ", body.size() - kept, " of ", body.size(), " nodes, which the outputs do not need"));
  }

  const ModelSource& source_;
  const Options& options_;
  Log& log_;
  Graph& graph_;
  Ends ends_;
  Values fed_;  // what stands in for each of the inputs
  Flaws flaws_;
  std::vector<Variable> variables_;
  bool is_unsorted_ = false;
  std::set<std::string> size_names_;
  Model model_;
  std::set<std::string> taken_;  // the names of the ends
};

Ends find_ends(const ModelSource& source, const Options& options, Report& report) {
  const std::vector<Signature> signatures = signatures_of(source);
  for (const Signature& signature : signatures) report.signatures.push_back(signature.name);
  const Signature* signature = choose_signature(signatures, options);
  if (signature) report.signature = signature->name;
  if (!signature && options.outputs.empty() && source.format == "saved-model" && source.program->has_functions()) {
    refuse(
        "no-signature", "The SavedModel has no signature, so nothing says which of its functions to convert.",
        "Save it again with tf.saved_model.save(model, folder, signatures=...), or with Keras's model.export(folder).");
  }
  return choose_ends(*source.program, signature, options, report.log);
}

TensorInfo describe_declared(const End& end) {
  TensorInfo info{end.name, std::string(name_of(end.dtype)), std::nullopt, end.tensor};
  if (end.shape.sizes) info.shape.emplace();
  for (const int64_t size : end.shape.sizes.value_or(Ints{})) {
    info.shape->push_back(size >= 0 ? ReportedSize(size) : ReportedSize(size_name(end.name, info.shape->size())));
  }
  return info;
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

}  // namespace

Model import_model(Module& module, std::span<const InputFile> files, const Options& options, Report& report) {
  const auto source = open_model(files, options);
  report.format = source->format;
  Importer importer(module, *source, options, report.log);
  if (auto problems = importer.build(find_ends(*source, options, report)); !problems.empty())
    throw Refusal(std::move(problems));
  report.before = summarise(*importer.model().graph);
  report.before.bytes = source->byte_size();
  return importer.finish();
}

Inspection inspect_model(std::span<const InputFile> files, const Options& options) {
  const auto source = open_model(files, options);
  Inspection inspection{
      .format = source->format, .tag_sets = source->tag_sets, .tensors = tensor_names(*source->program)};
  for (const Signature& signature : signatures_of(*source)) {
    SignatureInfo& info = inspection.signatures.emplace_back(SignatureInfo{.name = signature.name});
    for (const End& end : signature.ends.inputs) info.inputs.push_back(describe_declared(end));
    for (const End& end : signature.ends.outputs) info.outputs.push_back(describe_declared(end));
  }
  try {
    Module module;
    Report report{.log = Log(false)};
    Importer importer(module, *source, options, report.log);
    inspection.problems = importer.build(find_ends(*source, options, report));
    const Model& model = importer.model();
    for (size_t i = 0; i < model.inputs.size(); ++i)
      inspection.inputs.push_back(describe(model.inputs[i], model.graph->inputs()[i]->type));
    for (size_t i = 0; i < model.outputs.size(); ++i)
      inspection.outputs.push_back(describe(model.outputs[i], model.graph->outputs()[i]->type));
    inspection.ops = summarise(*model.graph).ops;
    if (inspection.problems.empty()) importer.finish();
  } catch (const Refusal& refusal) {
    inspection.problems = refusal.problems();
  }
  return inspection;
}

}  // namespace pb2onnx::tf
