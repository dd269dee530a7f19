// The tree of a model's layers, and the weights that each asks for while it is written.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/problem.h"
#include "read/keras/config.h"

namespace pb2onnx::keras {

// Where a weight lies can depend on how many all other layers have. So a layer gets a Const without its value, and
// `bind_weights` fills that in once the whole model is written.
struct Weight {
  std::string name;    // "kernel"
  std::string holder;  // the attribute of the inner layer that has it, if any: "cell"
  Ints shape;
  DType dtype;  // unknown for one that inference does not use, whose shape may be any
  bool is_trainable;
  Signal signal{};  // in the main graph
  Nodes constants{};
};

struct Layer {
  const Config* entry;   // with the class and the inbound nodes
  const Config* config;  // the class's own settings
  std::string kind;      // the class
  std::string name;
  // How its parent holds it, which names its group in a .keras file: "layers/dense_1", "cell".
  std::string attribute{};
  bool is_op = false;      // of keras.ops
  bool is_custom = false;  // whatever its class is called
  bool is_trainable = true;
  // The backward half of a Bidirectional that has only the forward one's configuration.
  bool is_mirror = false;
  const Layer* parent = nullptr;
  // A model's layers, a wrapper's layer, or cells.
  std::vector<std::unique_ptr<Layer>> parts{};
  // The first place of a layer that several models share.
  const Layer* original = nullptr;

  std::deque<Weight> weights{};
  std::optional<Problem> failure{};
  int calls = 0;

  bool is_model() const;
  // With slashes, from the outermost model's attribute down.
  std::string attribute_path() const;
};

// `entry` must outlive the result.
std::unique_ptr<Layer> read_layers(const Config& entry, bool is_keras3);

// The stem of a layer's group in a .keras file: conv2d_transpose.
std::string group_stem(const Layer& layer);

}  // namespace pb2onnx::keras
