#include "read/sketch.h"

#include <stdexcept>
#include <utility>

#include "read/limits.h"
#include "read/tf/ops/constants.h"

namespace pb2onnx {
namespace {

DTypes types_of(const Values& values) {
  DTypes types;
  for (const Value* value : values) types.push_back(value ? value->dtype() : DType::unknown);
  return types;
}

}  // namespace

const tf::OpSpec& Sketch::spec_of(std::string_view op) {
  if (const auto known = specs_.find(op); known != specs_.end()) return known->second;
  const auto definition = tf::builtin_op_def(op);
  if (!definition) throw std::logic_error(cat(op, " is no op of TensorFlow"));
  return specs_.emplace(op, tf::parse_op_spec(*definition).value()).first->second;
}

void Sketch::give_name(Node& node, const std::string& wanted) {
  node.name = wanted;
  while (!nodes_.try_emplace(node.name, &node).second) node.name = cat(wanted, "_", ++namesakes_[wanted]);
}

Node& Sketch::typed_op(std::string_view op, const Values& inputs, Attributes attributes, const DTypes& outputs) {
  if (main_.module().node_count() > kMaxNodes)
    refuse("too-large", cat("The model is larger than the limit of ", kMaxNodes, " nodes."));
  Node& node = graph_->add_node(op, inputs, std::move(attributes));
  give_name(node, cat(scope_, scope_.empty() ? "" : "/", op));
  for (const DType dtype : outputs) node.add_output({dtype});
  return node;
}

Node& Sketch::refused_op(std::string_view kind, const Values& inputs, const DTypes& outputs, const Problem& problem) {
  // The prefix keeps a class that has an op's name from that op's translator.
  return typed_op(cat("?", kind), inputs, {{"_problem", Strings{problem.code, problem.message, problem.hint}}},
                  outputs);
}

Values Sketch::op_multi(std::string_view op, const Values& inputs, Attributes attributes) {
  const tf::OpSpec& spec = spec_of(op);
  Attributes complete;
  for (const Attributes::Entry& entry : attributes) {
    const Attribute* usual = spec.defaults.find(entry.name);
    complete.set(entry.name, entry.value, !spec.is_told_by_arguments(entry.name) && !(usual && *usual == entry.value));
  }
  spec.complete(complete, types_of(inputs));
  DTypes outputs;
  for (const tf::ArgSpec& output : spec.outputs) output.append_types(complete, outputs);
  return typed_op(op, inputs, std::move(complete), outputs).outputs();
}

Value* Sketch::op(std::string_view op, const Values& inputs, Attributes attributes) {
  return op_multi(op, inputs, std::move(attributes)).at(0);
}

Value* Sketch::constant(Tensor tensor) {
  Node& node = tf::add_constant(*graph_, "", std::move(tensor));
  give_name(node, cat(scope_, scope_.empty() ? "" : "/", "Const"));
  return node.output();
}

Value* Sketch::ints(const Ints& numbers) {
  return constant(Tensor::from_ints(DType::i32, {std::ssize(numbers)}, numbers));
}

Value* Sketch::placeholder(DType dtype) { return typed_op("Placeholder", {}, {}, {dtype}).output(); }

Graph& Sketch::region(const Values& arguments, const RegionWriter& body) {
  Graph& inner = main_.module().add_graph(graph_);
  for (const Value* argument : arguments) inner.add_input({argument->dtype()});
  struct Inside {
    Graph*& current;
    Graph* outer;
    ~Inside() { current = outer; }
  };
  const Inside inside{graph_, std::exchange(graph_, &inner)};
  inner.set_outputs(body(inner.inputs()));
  return inner;
}

Values Sketch::with_regions(std::string_view op, const Values& inputs, Attributes attributes, Graph& first,
                            Graph& second) {
  attributes.set("output_shapes", DeclaredShapes{});
  Node& node = typed_op(op, inputs, std::move(attributes), types_of(second.outputs()));
  node.add_region(first);
  node.add_region(second);
  return node.outputs();
}

Values Sketch::branch(Value* condition, const Values& arguments, const RegionWriter& then_branch,
                      const RegionWriter& else_branch) {
  Graph& first = region(arguments, then_branch);
  Graph& second = region(arguments, else_branch);
  if (types_of(first.outputs()) != types_of(second.outputs())) refuse_invalid("has branches that give other types");
  Values inputs = arguments;
  inputs.insert(inputs.begin(), condition);
  return with_regions("If", inputs, {{"Tin", types_of(arguments)}, {"Tout", types_of(first.outputs())}}, first, second);
}

Values Sketch::loop(const Values& initial, const RegionWriter& test, const RegionWriter& body) {
  Graph& first = region(initial, test);
  Graph& second = region(initial, body);
  if (first.outputs().size() != 1 || types_of(second.outputs()) != types_of(initial))
    refuse_invalid("has a test or a body that does not fit its inputs");
  return with_regions("While", initial, {{"T", types_of(initial)}}, first, second);
}

void Sketch::name(Value* value, const std::string& tensor, DeclaredShape shape) {
  if (!tensors_.try_emplace(tensor, Named{value, std::move(shape)}).second) return;
  if (!tensor_of_.try_emplace(value, tensor).second || value->output_index() != 0) return;
  rename(*value->producer(), tensor.ends_with(":0") ? tensor.substr(0, tensor.size() - 2) : tensor);
}

void Sketch::rename(Node& node, const std::string& wanted) {
  nodes_.erase(node.name);
  give_name(node, wanted);
}

std::string Sketch::tensor_of(Value* value) {
  for (int attempt = 0; !tensor_of_.contains(value); ++attempt)
    name(value, cat(value->producer()->name, attempt > 0 ? cat("_", attempt) : "", ":", value->output_index()));
  return tensor_of_.at(value);
}

void Sketch::add_state(Value* first, Value* last, bool changes_shape) {
  Node* node = first->producer();
  const Ints& shape = node->attributes.get<Tensor>("value").shape();
  state_.push_back({node, node->name, {changes_shape ? Ints(shape.size(), -1) : shape}, last});
}

std::optional<std::string> Sketch::find(std::string_view spelling) {
  if (tensors_.contains(spelling)) return std::string(spelling);
  const size_t colon = spelling.rfind(':');
  const std::string port = colon == std::string_view::npos ? "" : std::string(spelling.substr(colon));
  const auto found = nodes_.find(std::string(spelling.substr(0, colon)));
  if (found == nodes_.end() || found->second->graph() != &main_) return std::nullopt;
  for (Value* value : found->second->outputs()) {
    const std::string own = cat(":", value->output_index());
    if (!port.empty() && port != own) continue;
    const std::string& tensor = tensor_of_.try_emplace(value, found->first + own).first->second;
    tensors_.try_emplace(tensor, Named{value, {}});
    return tensor;
  }
  return std::nullopt;
}

void Sketch::declare(End& input, bool /*is_named*/) {
  const Named& named = tensors_.at(input.tensor);
  input.dtype = named.value->dtype();
  if (!input.shape.sizes) input.shape = named.shape;
}

std::vector<std::string_view> Sketch::names() const {
  std::vector<std::string_view> names;
  for (const auto& entry : tensors_) names.emplace_back(entry.first);
  return names;
}

Model Sketch::finish(const Ends& own, uint64_t file_bytes, const Options& options, Report& report) {
  EndChooser chooser(*this, own, options, report.log);
  chooser.choose_outputs();
  chooser.choose_inputs();
  Ports ports(main_, std::move(chooser.ends()), options, report.log);
  Values outputs;
  for (const End& output : ports.ends().outputs) outputs.push_back(tensors_.at(output.tensor).value);
  main_.set_outputs(outputs);
  for (size_t i = 0; i < ports.ends().inputs.size(); ++i) {
    Value* cut = tensors_.at(ports.ends().inputs[i].tensor).value;
    cut->replace_uses_with(ports.stand_in(i));
    for (Variable& variable : state_) {
      if (variable.last_value == cut) variable.last_value = ports.stand_in(i);
    }
  }
  const Liveness liveness = ports.find_what_is_needed(state_);
  ports.add_inputs(liveness);
  for (const Variable& variable : state_) ports.add_state(variable);
  prune(main_, liveness);
  ports.warn_if_without_inputs();
  describe_ends(ports.model(), report);
  report.before = summarise(main_);
  report.before.bytes = file_bytes;
  if (auto problems = flaws_.in(main_); !problems.empty()) throw Refusal(std::move(problems));
  return ports.model();
}

}  // namespace pb2onnx
