#include "read/tflite/writer.h"

#include <algorithm>
#include <utility>

#include "read/limits.h"
#include "read/tflite/constants.h"
#include "read/tflite/operation.h"

namespace pb2onnx::tflite {
namespace {

std::string variable_key(int64_t subgraph, int64_t tensor) { return cat("tensor ", subgraph, " ", tensor); }

// Wider integers are levels only as a layer's bias or sum. Elsewhere the kernels take no notice of their scale.
bool is_quantised(const TensorDef& tensor) { return !tensor.grid.empty() && byte_width(tensor.dtype) <= 2; }

Attributes attributes_of(const Grid& grid) {
  return {{"scales", grid.scales}, {"zeros", grid.zeros}, {"axis", grid.axis}};
}

// These are about the whole file, and not about one op.
bool is_fatal(const Refusal& refusal) {
  const std::string& code = refusal.problems().front().code;
  return code == "damaged-file" || code == "too-large";
}

}  // namespace

DType Writer::held_type(const TensorDef& tensor) const {
  return dequantizes_ && is_quantised(tensor) ? DType::f32 : tensor.dtype;
}

Value* Writer::dequantise(Value* levels, const Grid& grid) {
  return sketch_.typed_op("LiteDequantize", {levels}, attributes_of(grid), {DType::f32}).output();
}

Value* Writer::quantise(Value* real, const TensorDef& tensor) {
  if (tensor.grid.empty()) refuse_invalid(cat("gives real numbers, but ", tensor.name, " has no scale"));
  return sketch_.typed_op("LiteQuantize", {real}, attributes_of(tensor.grid), {tensor.dtype}).output();
}

Value* Writer::clamp(Value* x, double lowest, double highest) {
  return sketch_.op("ClipByValue", {x, sketch_.scalar(x->dtype(), lowest), sketch_.scalar(x->dtype(), highest)});
}

Value* Writer::clamp_to_range(Value* real, const TensorDef& tensor) {
  if (tensor.grid.scales.size() != 1) return real;
  const auto bound = [&](double level) {
    return (level - static_cast<double>(tensor.grid.zeros[0])) * tensor.grid.scales[0];
  };
  return clamp(real, bound(lowest_value(tensor.dtype)), bound(highest_value(tensor.dtype)));
}

Value* Writer::to_real(Value* held, const TensorDef& tensor) {
  return is_quantised(tensor) && is_integer(held->dtype()) ? dequantise(held, tensor.grid) : held;
}

// Without levels the range still counts: a converter drops a Relu that the range implies.
Value* Writer::to_held(Value* real, const TensorDef& tensor) {
  if (!is_floating(real->dtype()) || !is_integer(tensor.dtype)) return real;
  return held_type(tensor) == DType::f32 ? clamp_to_range(real, tensor) : quantise(real, tensor);
}

// A scale for each run along the last axis. These are only ever the weights of a float layer.
Value* Writer::from_blocks(const Subgraph& graph, const TensorDef& tensor, const Tensor& levels) {
  constexpr int kBlockwise = 2;
  const auto refuse_scheme = [&] {
    refuse("unsupported-case", cat("reads ", tensor.name, ", which is quantised in a way of its own"));
  };
  if (tensor.other_grid.type != kBlockwise || levels.dtype() != DType::i8) refuse_scheme();
  const Attributes fields = file_.fields(tensor.other_grid.table, "scales:i zeros:i block:i");
  const int64_t index = fields.get<int64_t>("scales");
  const int64_t block = fields.get<int64_t>("block");
  if (fields.get<int64_t>("zeros") != kAbsent || index < 0 || index >= std::ssize(graph.tensors)) refuse_scheme();
  const Tensor scales = stored_value(file_, graph.tensors[index]);
  if (!is_floating(scales.dtype()) || block <= 0 || levels.size() == 0 || levels.size() % block != 0 ||
      levels.size() / block != scales.size())
    refuse_scheme();
  file_.hold(scales.size() * (sizeof(float) + sizeof(int64_t)));
  const std::vector<double> numbers = scales.to_doubles();
  const Grid grid{Floats(numbers.begin(), numbers.end()), Ints(numbers.size(), 0)};
  const Tensor blocks = levels.reshaped({scales.size(), block});
  if (dequantizes_) return sketch_.constant(real_numbers(blocks, grid).reshaped(tensor.shape));
  return sketch_.op("Reshape", {dequantise(sketch_.constant(blocks), grid), sketch_.ints(tensor.shape)});
}

Value* Writer::constant(const Subgraph& graph, const TensorDef& tensor) {
  auto known = constants_.find(&tensor);
  if (known == constants_.end()) {
    if (!file_.has_value(tensor))
      refuse_invalid(cat("reads ", tensor.name, ", which is no input or constant, and which no earlier op writes"));
    const Tensor stored = stored_value(file_, tensor);
    known = constants_.emplace(&tensor, held_type(tensor) == tensor.dtype ? stored : real_numbers(stored, tensor.grid))
                .first;
  }
  return tensor.other_grid.type == 0 ? sketch_.constant(known->second) : from_blocks(graph, tensor, known->second);
}

void Writer::set(Frame& frame, int64_t tensor, Slot slot) {
  const TensorDef& definition = frame.graph.tensors[tensor];
  if (frame.is_main && slot.value) sketch_.name(slot.value, definition.name, definition.declared);
  frame.slots[tensor] = std::move(slot);
}

const Slot& Writer::slot(Frame& frame, int64_t tensor) {
  Slot& slot = frame.slots[tensor];
  const TensorDef& definition = frame.graph.tensors[tensor];
  const auto variable = definition.is_variable ? resources_.find(variable_key(frame.index, tensor)) : resources_.end();
  if (variable != resources_.end()) slot.value = variable->second.value;
  if (!slot.value && slot.resource.empty()) set(frame, tensor, {constant(frame.graph, definition)});
  return slot;
}

void Writer::update(Frame& frame, int64_t tensor, Value* value) {
  if (!frame.graph.tensors[tensor].is_variable) return;
  frame.slots[tensor].value = value;
  if (const auto variable = resources_.find(variable_key(frame.index, tensor)); variable != resources_.end()) {
    variable->second.value = value;
    variable->second.is_assigned = true;
  }
}

void Writer::start_variable(const std::string& key, const std::string& name, const Tensor& value) {
  Value* saved = sketch_.constant(value);
  sketch_.rename(*saved->producer(), name);
  resources_[key] = {saved, saved};
}

Slots Writer::translate(Frame& frame, const OperatorDef& definition, const Builtin& builtin) {
  Operation op(*this, frame, definition, builtin);
  Slots results = op.write();
  if (results.size() != definition.outputs.size())
    refuse_invalid(cat("has ", definition.outputs.size(), " outputs, not ", results.size()));
  for (size_t i = 0; i < results.size(); ++i) {
    const TensorDef& tensor = op.result(i);
    Value*& value = results[i].value;
    if (!value || builtin.kind == Kind::moves || builtin.kind == Kind::acts) continue;
    if (builtin.kind == Kind::computes || held_type(tensor) == tensor.dtype) value = to_held(value, tensor);
  }
  return results;
}

// A node of the op's own name, which is an error only if an output needs it.
Slots Writer::stand_in(Frame& frame, const OperatorDef& definition, const std::string& op, const Refusal* refusal) {
  Values inputs;
  for (const int64_t input : definition.inputs) {
    const bool is_readable = input != kAbsent && (!refusal || frame.slots[input].value);
    if (is_readable && slot(frame, input).value) inputs.push_back(frame.slots[input].value);
  }
  DTypes types;
  for (const int64_t output : definition.outputs) types.push_back(held_type(frame.graph.tensors[output]));
  // Should a translator have this name, the attribute that it leaves unread stops it.
  const Attributes options{{"custom_options", file_.bytes(definition.custom_options), true}};
  const Node& node = sketch_.typed_op(tf::builtin_op_def(op) ? cat("Custom", op) : op, inputs, options, types);
  Slots results;
  for (size_t i = 0; i < types.size(); ++i)
    set(frame, definition.outputs[i], results.emplace_back(Slot{node.output(i)}));
  if (refusal) sketch_.flaws().add_about(node, *refusal);
  return results;
}

void Writer::write(Frame& frame, const OperatorDef& definition) {
  const std::string name = name_of(definition);
  file_.hold(name.size());
  const std::string scope = definition.outputs.empty() ? name : frame.graph.tensors[definition.outputs[0]].name;
  sketch_.set_scope(scope.substr(0, std::min(scope.find(';'), size_t{200})));
  const Builtin* builtin = find_builtin(definition);
  const bool has_effects =
      (builtin && builtin->kind == Kind::acts) || std::ranges::any_of(definition.inputs, [&](int64_t input) {
        return input != kAbsent && !frame.slots[input].resource.empty();
      });
  Slots results;
  try {
    if (!builtin && has_effects) refuse("unsupported-op", "is not supported");
    results = builtin ? translate(frame, definition, *builtin) : stand_in(frame, definition, name, nullptr);
  } catch (const Refusal& refusal) {
    if (is_fatal(refusal) || !refusal.problems().front().op.empty()) throw;
    // What it does to a variable or a table would be lost.
    if (has_effects) {
      Problem problem = refusal.problems().front();
      problem.message = cat("The node ", scope, " (", name, ") ", problem.message, ".");
      problem.node = scope;
      problem.op = name;
      throw Refusal({std::move(problem)});
    }
    results = stand_in(frame, definition, name, &refusal);
  }
  if (!results.empty() && results[0].value) written_.push_back({results[0].value->producer(), name});
  for (size_t i = 0; i < results.size(); ++i) set(frame, definition.outputs[i], std::move(results[i]));
}

Slots Writer::run(Frame& frame, const Slots& arguments) {
  const Subgraph& graph = frame.graph;
  work_ += std::ssize(graph.tensors) + std::ssize(graph.operators) + 1;
  if (work_ > kMaxTensors)
    refuse("too-large",
           cat("With its calls inlined, the model is larger than the limit of ", kMaxTensors, " tensors."));
  if (arguments.size() != graph.inputs.size()) refuse_invalid("gives a subgraph the wrong number of inputs");
  frame.slots.resize(graph.tensors.size());
  for (size_t i = 0; i < arguments.size(); ++i) set(frame, graph.inputs[i], arguments[i]);
  for (const OperatorDef& definition : graph.operators) write(frame, definition);
  Slots results;
  for (const int64_t output : graph.outputs) {
    const TensorDef& tensor = graph.tensors[output];
    if (!frame.slots[output].value && tensor.dtype != DType::resource && !tensor.is_variable &&
        !file_.has_value(tensor))
      file_.refuse_damaged(cat("no op writes the output ", tensor.name));
    set(frame, output, results.emplace_back(slot(frame, output)));
  }
  return results;
}

Slots Writer::call(int64_t subgraph, const Slots& arguments) {
  if (++depth_ > kMaxNesting)
    refuse("too-large", cat("The model's subgraphs nest deeper than the limit of ", kMaxNesting, "."));
  Frame frame{subgraph, file_.subgraph(subgraph), {}, false};
  Slots results = run(frame, arguments);
  --depth_;
  return results;
}

void Writer::initialise(int64_t subgraph) {
  file_.subgraph(subgraph);
  if (has_run_[subgraph]) return;
  if (depth_ > 0) refuse("unsupported-case", "lies inside another subgraph");
  has_run_[subgraph] = is_initialising_ = true;
  call(subgraph, {});
  is_initialising_ = false;
}

void Writer::write_main(int64_t subgraph) {
  has_run_.resize(file_.subgraph_count());
  Frame frame{subgraph, file_.subgraph(subgraph), {}, true};
  Slots inputs;
  for (const int64_t input : frame.graph.inputs) {
    const TensorDef& tensor = frame.graph.tensors[input];
    sketch_.name(inputs.emplace_back(Slot{sketch_.placeholder(held_type(tensor))}).value, tensor.name, tensor.declared);
  }
  for (int64_t index = 0; index < static_cast<int64_t>(file_.subgraph_count()); ++index) {
    const Subgraph& graph = file_.subgraph(index);
    for (int64_t i = 0; i < std::ssize(graph.tensors); ++i) {
      const TensorDef& tensor = graph.tensors[i];
      if (!tensor.is_variable || std::ranges::count(graph.inputs, i) > 0) continue;
      const Tensor blank = blank_value(file_, tensor);
      start_variable(variable_key(index, i),
                     index == subgraph ? tensor.name : cat("subgraph_", index, "/", tensor.name),
                     held_type(tensor) == tensor.dtype ? blank : real_numbers(blank, tensor.grid));
    }
  }
  run(frame, inputs);
  for (const auto& [key, resource] : resources_) {
    if (resource.is_assigned && resource.saved)
      sketch_.add_state(resource.saved, resource.value, resource.changes_shape);
  }
}

GraphSummary Writer::summary() const {
  GraphSummary summary{.bytes = file_.input().bytes->size()};
  for (const Written& written : written_) {
    if (written.node && !written.node->graph()) continue;
    ++summary.nodes;
    ++summary.ops[written.op];
  }
  return summary;
}

}  // namespace pb2onnx::tflite
