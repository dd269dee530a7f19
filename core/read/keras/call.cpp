#include "read/keras/call.h"

#include <algorithm>
#include <utility>

#include "read/limits.h"

namespace pb2onnx::keras {
namespace {

constexpr std::string_view kExport =
    "Load the model in Keras, write a SavedModel with model.export(\"folder\"), and convert that.";

// Settings of any layer that only build or train it.
bool is_harmless(std::string_view key) {
  return has_word("name trainable batch_input_shape input_shape input_dtype input_length seed dynamic", key) ||
         key.ends_with("_initializer") || key.ends_with("_regularizer") || key.ends_with("_constraint");
}

void cast_floats(Config& config, DType dtype) {
  if (config.tensor && is_floating(config.tensor.dtype()))
    config.tensor = config.tensor.to(dtype).with_mask(config.tensor.mask());
  for (Config& item : config.items) cast_floats(item, dtype);
}

bool has_tensor(const Config& config) { return config.tensor || std::ranges::any_of(config.items, has_tensor); }

void flatten(const Config& config, const Ints& shape, size_t axis, std::vector<double>& numbers) {
  if (axis == shape.size()) return numbers.push_back(config.real());
  if (!config.is_list() || std::ssize(config.items) != shape[axis]) config.refuse_value();
  for (const Config& item : config.items) flatten(item, shape, axis + 1, numbers);
}

// "mixed_float16", or "int8_from_float32".
std::string policy_name(const Config& given) {
  if (!given.is_object()) return given.text();
  const Config& policy = given["config"];
  if (policy.has("mode")) return cat(policy["mode"].text(), "_from_", policy["source_name"].text("float32"));
  return policy["name"].text();
}

bool is_too_new(const Entry& entry, const Dialect& dialect) {
  return !dialect.is_keras3 &&
         (entry.traits & (kSinceKeras3 | (dialect.minor_version < 11 ? kSinceKeras2_11 : 0))) != 0;
}

const Entry& entry_of(const Layer& layer, const Dialect& dialect) {
  if (layer.kind == "Lambda" && !layer.is_custom) Call::unsupported("it holds Python code, which is never run");
  const Entry* entry = layer.is_custom ? nullptr : layer.is_op ? find_op(layer.kind) : find_layer(layer.kind);
  if (entry && !is_too_new(*entry, dialect)) return *entry;
  if (layer.is_op || (!layer.is_custom && layer.entry->has("module"))) Call::unsupported("it is not supported");
  Call::unsupported("it is none of the built-in layers that are supported, and a file does not hold a class's code");
}

}  // namespace

DType dtype_of(const Config& given, DType usual) {
  if (given.is_none()) return usual;
  const std::string policy = policy_name(given);
  const std::string_view name = std::string_view(policy).substr(policy.rfind('_') + 1);
  const std::optional<DType> dtype = name == "infer" ? usual : name == "half" ? DType::f16 : dtype_named(name);
  if (!dtype || (byte_width(*dtype) == 0 && *dtype != DType::string) || is_complex(*dtype)) given.refuse_value();
  return *dtype;
}

Arguments Arguments::of(const Signals& inputs) {
  Arguments arguments;
  arguments.positional.add("", inputs.size() == 1 ? Config(inputs[0]) : Config(inputs));
  return arguments;
}

Call::Call(Network& network, Layer& layer, const Entry& entry, Arguments arguments, std::string scope)
    : network(network), layer(layer), entry(entry), arguments(std::move(arguments)), scope(std::move(scope)) {
  network.canvas.sketch.set_scope(this->scope);
  constexpr std::string_view kFirst = "inputs sequences query data x";
  inputs_ = argument(0, kFirst).tensors();
  if (!layer.is_op) read_policy();
  if ((*this)["autocast"].flag(true) && !layer.is_op && (entry.traits & kKeepsTypes) == 0) {
    cast_floats(this->arguments.positional, dtype_);
    cast_floats(this->arguments.keywords, dtype_);
    inputs_ = argument(0, kFirst).tensors();
  }
  // Keras 3's predict() overrides what a call asked for.
  const Config& training = this->arguments.keywords["training"];
  if (!is_keras3() && !training.is_none()) this->arguments.is_training = !training.is_number() || training.flag();
  if (this->arguments.is_training && (entry.traits & kTrainsOnly) != 0) refuse_training();
}

// Before TensorFlow 2, a layer had no type of its own.
void Call::read_policy() {
  const Config& policy = (*this)["dtype"];
  const DType usual = !inputs_.empty() && is_floating(inputs_[0].dtype()) ? inputs_[0].dtype() : DType::f32;
  dtype_ = dtype_of(policy, usual);
  if (!is_floating(dtype_)) dtype_ = usual;
  const std::string name = policy.is_none() ? "" : policy_name(policy);
  if (const size_t end = name.find("_from_"); end != std::string::npos) quantisation_ = name.substr(0, end);
}

std::string_view Call::quantisation() const {
  knows_quantisation_ = true;
  if (!quantisation_.empty() && quantisation_ != "int8") unsupported(cat("it is quantised as ", quantisation_));
  return quantisation_;
}

void Call::ignore(std::string_view keys) const {
  for (const Config* group : {layer.config, &arguments.keywords}) {
    for (const Config& item : group->items) item.is_read |= has_word(keys, item.key);
  }
}

const Config& Call::argument(size_t position, std::string_view names) const {
  const Config* found = &arguments.positional.at(position);
  if (position < arguments.positional.items.size()) found->is_read = true;
  for (const Config* group : {&arguments.keywords, layer.config}) {
    for (const Config& item : group->items) {
      // A layer's own type is no argument of the function that it wraps.
      if (!has_word(names, item.key) || (group == layer.config && !layer.is_op && item.key == "dtype")) continue;
      item.is_read = true;
      if (found->is_none()) found = &item;
    }
  }
  return *found;
}

Signal Call::input() const {
  if (inputs_.size() != 1) refuse_invalid(cat("it takes one input, and gets ", inputs_.size()));
  return inputs_[0];
}

Signal Call::mask() const {
  const Config& given = arguments.keywords["mask"];
  const Signal mask = (given.is_list() ? given.at(0) : given).tensor;
  return mask ? mask.to(DType::boolean) : inputs_.empty() ? Signal() : inputs_[0].mask();
}

Signal Call::operand(const Config& given, DType numbers) const {
  if (given.tensor) return given.tensor;
  if (given.is_array()) return operand(given.elements(), dtype_of(given["config"]["dtype"]));
  if (given.is_object()) given.refuse_value();
  if (has_tensor(given)) {
    const DType dtype = given.tensors()[0].dtype();
    Signals parts;
    for (const Config& item : given.items) parts.push_back(operand(item, dtype));
    return stack(parts);
  }
  Ints shape;
  for (const Config* level = &given; level->is_list(); level = &level->at(0)) shape.push_back(std::ssize(level->items));
  std::vector<double> all;
  flatten(given, shape, 0, all);
  if (byte_width(numbers) == 0) given.refuse_value();
  return network.canvas.constant(Tensor::from_doubles(numbers, shape, all));
}

bool Call::is_channels_first() const {
  const Config& format = keyword("data_format");
  const bool is_first = has_word("channels_first NCHW NCW NCDHW", format.text(""));
  if (!is_first && !has_word("channels_last NHWC NWC NDHWC", format.text("NHWC"))) format.refuse_value();
  return is_first;
}

Signal Call::weight(std::string_view name, const Ints& shape, std::string_view holder) const {
  return weight({std::string(name), std::string(holder), shape, dtype_, true});
}

Signal Call::weight(Weight wanted) const {
  const auto is_same = [&](const Weight& known) { return known.name == wanted.name && known.holder == wanted.holder; };
  const auto found = std::ranges::find_if(layer.weights, is_same);
  Weight& weight = found == layer.weights.end() ? layer.weights.emplace_back(wanted) : *found;
  if (wanted.dtype == DType::unknown) return {};
  if (weight.signal && weight.signal.dtype() == wanted.dtype && !network.is_in_loop) return weight.signal;
  Sketch& sketch = network.canvas.sketch;
  const Signal signal = network.canvas.lift(sketch.scalar(wanted.dtype, 0), wanted.shape);
  weight.constants.push_back(signal.value()->producer());
  if (network.is_in_loop) return signal;
  sketch.name(signal.value(), cat(scope, "/", weight.holder, weight.holder.empty() ? "" : "/", weight.name));
  return weight.signal = signal;
}

void Call::skip_weight(std::string_view name, bool is_trainable) const {
  weight({std::string(name), "", {}, DType::unknown, is_trainable});
}

Signals Call::run(Layer& part, Arguments given) const {
  given.is_training = arguments.is_training;
  Signals outputs = call_layer(network, part, std::move(given), cat(scope, "/", part.name));
  network.canvas.sketch.set_scope(scope);
  return outputs;
}

void Call::finish() const {
  if (!quantisation_.empty() && !knows_quantisation_ && !layer.weights.empty())
    unsupported(cat("it is quantised as ", quantisation_));
  if ((entry.traits & kTrainsOnly) != 0 || layer.config->is_list()) return;
  for (const Config& item : layer.config->items) {
    if (!item.is_read && !is_harmless(item.key) && !(item.key == "dtype" && item.kind != Config::Kind::text))
      unsupported(cat("its setting ", item.key, " is not known, and may change what it computes"));
  }
  for (const Config* group : {&arguments.positional, &arguments.keywords}) {
    for (const Config& item : group->items) {
      if (!item.is_read && !item.is_none() && item.key != "name" && item.key != "mask")
        unsupported(
            cat("its argument ", group->is_list() ? cat(&item - group->items.data()) : item.key, " is not supported"));
    }
  }
}

void Call::unsupported(std::string reason) { refuse("unsupported-layer", std::move(reason)); }

void Call::refuse_training() { unsupported("it is called with training=True, so that it acts as in training"); }

Signals call_layer(Network& network, Layer& layer, Arguments arguments, const std::string& scope) {
  if (++network.calls > kMaxNodes)
    refuse("too-large", cat("The model is larger than the limit of ", kMaxNodes, " calls of layers."));
  try {
    Call call(network, layer, entry_of(layer, network.dialect), std::move(arguments), scope);
    Signals outputs = call.entry.write(call);
    if (outputs.empty()) refuse_invalid("it has no outputs");
    if ((call.entry.traits & kPassesMask) != 0) outputs[0] = outputs[0].with_mask(call.mask());
    call.finish();
    return outputs;
  } catch (const Refusal& refusal) {
    Problem problem = refusal.problems().front();
    if (problem.code == "too-large" || !problem.op.empty()) throw;
    if (problem.code != "unsupported-layer" && network.first_failure) {
      problem.code = "unsupported-layer";
      problem.message = cat("it depends on the shape that ", network.first_failure->name, " gives");
    }
    problem.message = cat("Cannot convert the layer ", scope.empty() ? layer.name : scope, " (", layer.kind,
                          "): ", problem.message, problem.message.ends_with('.') ? "" : ".");
    if (problem.hint.empty()) problem.hint = kExport;
    problem.op = layer.kind;
    throw Refusal({std::move(problem)});
  }
}

}  // namespace pb2onnx::keras
