#include "read/keras/models.h"

#include <algorithm>
#include <utility>

#include "read/limits.h"

namespace pb2onnx::keras {
namespace {

std::optional<Ints> given_shape(const Network& network, const std::string& tensor) {
  for (const InputChoice& input : network.options.inputs) {
    if (input.shape && (input.name == tensor || input.name == tensor + ":0"))
      return Ints(input.shape->begin(), input.shape->end());
  }
  return std::nullopt;
}

std::string tensor_name(const std::string& scope, size_t output) {
  return output == 0 ? scope : cat(scope, ":", output);
}

bool is_shape(const Config& shape) {
  return shape.is_list() && !shape.items.empty() &&
         std::ranges::all_of(shape.items, [](const Config& size) { return size.is_none() || size.is_number(); });
}

Signals stand_in(Network& network, Layer& layer, const Signals& inputs, const Hints& hints, const std::string& scope) {
  const Values values = values_of(inputs);
  DTypes types;
  for (const Hint& hint : hints) types.push_back(hint.dtype ? dtype_of(*hint.dtype) : DType::f32);
  network.canvas.sketch.set_scope(scope);
  const Node& node = network.canvas.sketch.refused_op(layer.kind, values, types, *layer.failure);
  Signals outputs;
  for (size_t i = 0; i < hints.size(); ++i) {
    const Ints guess(inputs.empty() ? 0 : inputs[0].shape().size(), kUnknown);
    const Ints shape =
        given_shape(network, tensor_name(scope, i)).value_or(hints[i].shape ? hints[i].shape->shape() : guess);
    // Such a layer may have a mask, which no cut could feed.
    outputs.push_back(network.canvas.lift(node.output(i), shape));
    if (!inputs.empty() && inputs[0].mask())
      outputs.back() = outputs.back().with_mask(network.canvas.lift(
          network.canvas.sketch.refused_op(layer.kind, values, {DType::boolean}, *layer.failure).output(),
          inputs[0].mask().shape()));
  }
  return outputs;
}

const Config& declared_shape(const Config& config) {
  return config.has("batch_shape") ? config["batch_shape"] : config["batch_input_shape"];
}

Signals sequential(Call& call) {
  call.ignore("layers build_input_shape");
  const auto& layers = call.layer.parts;
  Signals signals;
  for (size_t i = 0; i < call.inputs().size(); ++i) signals.push_back(model_input(call, i));
  for (size_t i = 0; i < layers.size(); ++i) {
    if (layers[i]->kind == "InputLayer") {
      if (signals.size() == 1) signals[0] = conform(signals[0], *layers[i]);
      continue;
    }
    const Hint hint = i + 1 < layers.size() ? hint_from_reader(*layers[i + 1]) : Hint{};
    signals = call_member(call, *layers[i], Arguments::of(signals), {hint});
  }
  return signals;
}

Signals input_layer(Call& /*call*/) { refuse_invalid("it is not among its model's inputs"); }

// Time joins the batch, so the layer runs once.
Signals time_distributed(Call& call) {
  const Signal x = call.input();
  const auto fold = [](Signal steps) {
    Signals sizes = steps.lengths();
    sizes[1] = steps.length(0) * steps.length(1);
    return steps.reshape({sizes.begin() + 1, sizes.end()});
  };
  const auto unfold = [&](Signal folded) {
    Signals sizes = folded.lengths();
    sizes[folded.axis(0)] = x.length(1);
    sizes.insert(sizes.begin(), x.length(0));
    return folded.reshape(sizes);
  };
  Signal mask = call.mask();
  if (call.layer.parts.empty() || x.axis(1) != 1 || (mask && mask.axis(1) != 1)) call["layer"].refuse_value();
  Layer& inner = *call.layer.parts[0];
  // A dense layer takes any rank as it is.
  const bool is_direct = inner.kind == "Dense" && x.rank() > 2;
  Signals outputs = call.run(inner, Arguments::of({is_direct ? x : fold(x).with_mask(mask ? fold(mask) : mask)}));
  for (Signal& output : outputs) {
    const Signal own = call.is_keras3() || is_direct ? Signal() : output.mask();
    if (mask && !call.is_keras3() && !is_direct && !own && mask.rank() > 2)
      mask = mask.reduce("Any", count_from(2, mask.rank()));
    output = (is_direct ? output : unfold(output)).with_mask(own ? unfold(own) : mask);
  }
  return outputs;
}

// The kernel was normalised while training. A .keras file has it twice.
Signals spectral_normalisation(Call& call) {
  call.ignore("power_iterations");
  if (call.arguments.is_training) Call::refuse_training();
  if (call.layer.parts.empty()) call["layer"].refuse_value();
  if (call.network.dialect.is_by_attribute) call.skip_weight("kernel", true);
  call.skip_weight("vector_u");
  return {call.run(*call.layer.parts[0], Arguments::of(call.inputs()))[0].with_mask({})};
}

constexpr Entry kLayers[] = {
    {"Sequential", sequential, kKeepsTypes},
    {"Pipeline", sequential, kKeepsTypes | kSinceKeras3},
    {"Functional Model", functional, kKeepsTypes},
    {"InputLayer", input_layer, kKeepsTypes, 0, "", "Not ragged. A sparse input becomes a dense one."},
    {"TimeDistributed", time_distributed, kKeepsTypes},
    {"SpectralNormalization", spectral_normalisation, kSinceKeras2_11},
};

struct Declared {
  std::string tensor;
  const Config* config;
  const Config* shape;
  std::string name{};
};

std::vector<Declared> declared_inputs(const Layer& model) {
  std::vector<Declared> found;
  for (const NamedReference& end : ends_of(model, "input_layers")) {
    for (const auto& layer : model.parts) {
      if (end.reference->at(0).is(layer->name))
        found.push_back({layer->name, layer->config, &declared_shape(*layer->config), end.name});
    }
  }
  if (!found.empty() || model.parts.empty()) return found;
  const Layer& first = *model.parts[0];
  if (first.kind == "InputLayer") return {{first.name, first.config, &declared_shape(*first.config)}};
  const Config* shape = &declared_shape(*first.config);
  if (shape->is_none() && first.is_model()) return declared_inputs(first);
  if (shape->is_none()) shape = &(*model.config)["build_input_shape"];
  if (shape->is_none()) shape = &(*model.entry)["build_config"]["input_shape"];
  return {{first.name + "_input", first.config, shape}};
}

Signal write_input(Network& network, const Declared& input) {
  if ((*input.config)["ragged"].flag())
    refuse("unsupported-layer", cat("The input ", input.tensor, " is ragged, which an ONNX model's cannot be."));
  std::optional<Ints> given = given_shape(network, input.name.empty() ? input.tensor : input.name);
  if (!given && !is_shape(*input.shape)) {
    refuse("invalid-shape", cat("The model does not say what shape its input ", input.tensor, " has."),
           cat("Give it with --inputs '", input.tensor, "[-1,...]' or the option `inputs`."));
  }
  const Ints declared = is_shape(*input.shape) ? input.shape->shape() : *given;
  Value* value = network.canvas.sketch.placeholder(dtype_of((*input.config)["dtype"]));
  network.canvas.sketch.name(value, input.tensor, {declared});
  return network.canvas.lift(value, given && given->size() == declared.size() ? *given : declared);
}

}  // namespace

Hint hint_from_reader(const Layer& reader) {
  const Config& shape = (*reader.entry)["build_config"]["input_shape"];
  return {is_shape(shape) ? &shape : nullptr};
}

Signals call_member(Call& model, Layer& layer, Arguments arguments, const Hints& hints) {
  Network& network = model.network;
  const std::string scope =
      cat(model.scope, model.scope.empty() ? "" : "/", layer.name, ++layer.calls > 1 ? cat("_call", layer.calls) : "");
  Signals inputs = arguments.positional.tensors();
  for (const Signal input : arguments.keywords.tensors()) inputs.push_back(input);
  arguments.is_training = model.arguments.is_training;
  Signals outputs;
  try {
    outputs = call_layer(network, layer, std::move(arguments), scope);
  } catch (const Refusal& refusal) {
    if (refusal.problems().front().code == "too-large") throw;
    layer.failure = refusal.problems().front();
    if (!network.first_failure) network.first_failure = &layer;
    outputs = stand_in(network, layer, inputs, hints, scope);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    Signal& output = outputs[i];
    // A layer that vanishes still has a tensor of its own to cut at.
    if (std::ranges::count(inputs, output.value(), &Signal::value) > 0)
      output = output.apply("Identity").with_mask(output.mask());
    network.canvas.sketch.name(output.value(), tensor_name(scope, i), {output.shape()});
  }
  return outputs;
}

Signal conform(Signal x, const Layer& input) {
  const Config& declared = declared_shape(*input.config);
  Signal y = x.to(dtype_of((*input.config)["dtype"], x.dtype()));
  const int64_t rank = declared.is_list() ? std::ssize(declared.items) : x.rank();
  if (x.rank() == rank + 1 && x.size(-1) == 1) y = y.squeeze(-1);
  if (x.rank() == rank - 1 && declared.items.back().integer(0) == 1) y = y.expand(-1);
  return y.with_mask(x.mask());
}

Signal model_input(const Call& model, size_t index) {
  const Config& masks = model.arguments.keywords["mask"];
  const Signal mask = masks.is_object() && index < masks.items.size() ? masks.ordered()[index]->tensor
                      : masks.is_list()                               ? masks.at(index).tensor
                                                                      : masks.tensor;
  return mask ? model.inputs()[index].with_mask(mask) : model.inputs()[index];
}

Entries model_layers() { return kLayers; }

Ends write_model(Network& network, Layer& model) {
  Ends ends;
  Signals inputs;
  for (const Declared& input : declared_inputs(model)) {
    inputs.push_back(write_input(network, input));
    ends.inputs.push_back({input.name, input.tensor});
  }
  const Signals outputs = call_layer(network, model, Arguments::of(inputs), "");
  const auto named = ends_of(model, "output_layers");
  for (size_t i = 0; i < outputs.size(); ++i) {
    // A model inside this one has named the tensor first, but its user knows it by the outer layer.
    const bool is_listed = named.size() == outputs.size();
    const std::string layer = is_listed             ? named[i].reference->at(0).text()
                              : model.parts.empty() ? ""
                                                    : model.parts.back()->name;
    const std::string tensor = network.canvas.sketch.tensor_of(outputs[i].value());
    std::string name = is_listed && !named[i].name.empty() ? named[i].name : layer;
    for (int number = 1; std::ranges::count(ends.outputs, name, &End::name) > 0; ++number)
      name = cat(layer, ":", number);
    ends.outputs.push_back({name, tensor});
  }
  return ends;
}

}  // namespace pb2onnx::keras
