#include "read/ports.h"

#include <algorithm>

#include "read/tf/ops/constants.h"
#include "support/names.h"

namespace pb2onnx {
namespace {

constexpr Topic kFrozenInput{"freeze_input"};
constexpr Topic kState{"state"};
constexpr Topic kNames{"unique_names"};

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

}  // namespace

Ports::Ports(Graph& graph, Ends ends, const Options& options, Log& log)
    : graph_(graph), ends_(std::move(ends)), options_(options), log_(log), model_{.graph = &graph} {
  Node* const first = graph.first();
  for (const End& input : ends_.inputs) {
    Node& node =
        input.value ? tf::add_constant(graph, "", *input.value, first) : graph.add_node("Placeholder", {}, {}, first);
    node.name = input.tensor;
    fed_.push_back(input.value ? node.output() : node.add_output({input.dtype}));
  }
  for (const End& output : ends_.outputs) model_.outputs.push_back({output.name, output.tensor});
}

void Ports::warn_if_without_inputs() {
  if (model_.inputs.empty())
    log_.warn(kFrozenInput, "The model has no inputs. To feed one of its tensors, name that as an input.");
}

// A variable's last value is an output if anything needs its first, and may in turn need other variables.
Liveness Ports::find_what_is_needed(std::vector<Variable>& variables) {
  Liveness liveness;
  for (const Variable& variable : variables) {
    if (variable.last_value) liveness.need_along(variable.node->output(), variable.last_value);
  }
  for (Value* output : graph_.outputs()) liveness.need(output);
  erase_if(variables, [&](const Variable& variable) { return !liveness.is_needed(*variable.node); });
  std::ranges::stable_sort(variables, {},
                           [](const Variable& variable) { return std::string_view(variable.node->name); });
  for (const Variable& variable : variables) {
    if (variable.last_value) graph_.exit().set_input(graph_.outputs().size(), variable.last_value);
  }
  return liveness;
}

void Ports::add_state(const Variable& variable) {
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
  const std::string_view start = options_.require_state_inputs
                                     ? ". Its saved value, for the first call, is in a .npy file."
                                     : ", with its saved value as the default.";
  log_.warn(kState,
            cat("The model assigns the variable ", state.variable, ", so it is the input ", state.input, start,
                " Feed the output ", state.output, " to the next call."),
            {state.variable});
}

Type Ports::input_type(const std::string& name, DType dtype, const DeclaredShape& shape, const Strings& size_names) {
  if (!shape.sizes) return {dtype};
  Dims dims;
  for (const int64_t size : *shape.sizes) {
    const size_t axis = dims.size();
    Symbols& symbols = graph_.module().symbols();
    if (axis < size_names.size() && !size_names[axis].empty()) {
      dims.push_back(symbols.input_size(size_names[axis]));
    } else {
      dims.push_back(size >= 0 ? size : new_size(symbols, name, axis));
    }
  }
  return {dtype, std::move(dims)};
}

void Ports::replace_by_input(Node& node, Type type) {
  node.output()->replace_uses_with(graph_.add_input(std::move(type)));
  graph_.erase(node);
}

void Ports::add_inputs(const Liveness& liveness) {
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
    model_.inputs.push_back(
        {input.name, input.tensor, std::nullopt, input.decoded, input.example_value, input.is_unsized_cut});
  }
  name_ends();
  for (size_t i = 0; i < kept.size(); ++i) {
    const End& input = ends_.inputs[kept[i]];
    replace_by_input(*fed_[kept[i]]->producer(),
                     input_type(model_.inputs[i].name, input.dtype, input.shape, input.size_names));
  }
}

// A signature may give an input and an output one key, which ONNX does not allow.
void Ports::name_ends() {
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

}  // namespace pb2onnx
