// What the function that writes a layer sees: one call of it, with its settings, its arguments and its weights.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "api/options.h"
#include "read/keras/layer.h"
#include "read/keras/table.h"

namespace pb2onnx::keras {

// What a file says of all its layers.
struct Dialect {
  bool is_keras3 = false;
  // The 4 of Keras 2.4. A file that does not say is taken to be recent.
  int minor_version = 99;
  bool is_theano = false;
  // Written by TensorFlow.js itself, and not converted from Keras.
  bool is_tfjs = false;
  // Whether weights and assets lie by attribute, as in a .keras file.
  bool is_by_attribute = false;
};

// The writing of one model.
struct Network {
  Canvas canvas;
  const Options& options;
  Dialect dialect;
  // The text of a .keras file's asset, by its path under assets/.
  std::function<std::optional<std::string>(const std::string&)> asset;
  // The first layer that could not be written. What follows it has a guessed shape.
  const Layer* first_failure = nullptr;
  int64_t calls = 0;
  bool is_in_loop = false;
};

// As in Python. `positional` is a list and `keywords` a dict.
struct Arguments {
  Config positional{};
  Config keywords{};
  bool is_training = false;  // whether an enclosing call asked for it

  static Arguments of(const Signals& inputs);
};

class Call {
 public:
  // `scope` names the layer's nodes.
  Call(Network& network, Layer& layer, const Entry& entry, Arguments arguments, std::string scope);

  // A setting. Each must be read, or be known not to matter.
  const Config& operator[](std::string_view key) const { return (*layer.config)[key]; }
  // `keys` has a space between them.
  void ignore(std::string_view keys) const;
  // By its place, or as a keyword or a setting of any of these names.
  const Config& argument(size_t position, std::string_view names) const;
  const Config& keyword(std::string_view names) const { return argument(SIZE_MAX, names); }

  // The tensors of the first argument.
  const Signals& inputs() const { return inputs_; }
  Signal input() const;
  // The mask that was given by name, or else that of the first input.
  Signal mask() const;
  // A tensor or Python's numbers, which get this type.
  Signal operand(const Config& given, DType numbers) const;

  bool is_keras3() const { return network.dialect.is_keras3; }
  bool is_channels_first() const;
  // The type in which the layer computes, and how its weights are quantised: "", or "int8".
  DType dtype() const { return dtype_; }
  std::string_view quantisation() const;

  // In the order in which Keras makes them. An unknown size fits any.
  Signal weight(std::string_view name, const Ints& shape, std::string_view holder = "") const;
  Signal weight(Weight wanted) const;
  // One that is saved but not used for inference.
  void skip_weight(std::string_view name, bool is_trainable = false) const;

  // Calls one of the layer's parts.
  Signals run(Layer& part, Arguments given) const;
  // Refuses a setting or an argument that was not read.
  void finish() const;

  // `reason` is a clause: "it is ragged".
  [[noreturn]] static void unsupported(std::string reason);
  // For a layer that `arguments.is_training` changes.
  [[noreturn]] static void refuse_training();

  Network& network;
  Layer& layer;
  const Entry& entry;
  Arguments arguments;
  const std::string scope;

 private:
  void read_policy();

  Signals inputs_;
  DType dtype_ = DType::f32;
  std::string quantisation_;
  mutable bool knows_quantisation_ = false;
};

// Finds the layer's entry and writes it. A refusal names the layer.
Signals call_layer(Network& network, Layer& layer, Arguments arguments, const std::string& scope);

// "float32", a policy of any version, or None for `usual`.
DType dtype_of(const Config& given, DType usual = DType::f32);

}  // namespace pb2onnx::keras
