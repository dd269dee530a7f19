// The weights that a model's files hold, in the three ways that Keras and TensorFlow.js arrange them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "read/keras/config.h"
#include "read/keras/layer.h"
#include "read/tfjs/weights.h"
#include "support/bytes.h"

namespace pb2onnx::keras {

struct Stored {
  std::string name;
  // Nothing where its type is no plain number.
  std::optional<tfjs::Weight> weight;
  bool is_used = false;
};

struct Group {
  std::string name;
  std::vector<Stored> weights;
};

struct Store {
  enum class Layout : uint8_t {
    by_layer,      // .h5: a group for each of the outermost model's layers, with its weights in order
    by_attribute,  // .keras and .weights.h5: one group, with names such as layers/dense_1/vars/0
    by_name,       // TensorFlow.js: one group, with names such as dense_1/kernel
  };

  std::string path;  // for messages
  Layout layout;
  std::vector<Group> groups{};
};

bool is_hdf5(std::string_view head);
// Each a list of texts. Refuses a damaged file, and any where the host has no HDF5 library.
Config hdf5_attributes(const InputFile& file, const std::string& path);
// Nothing where the file is not arranged as Keras does.
std::optional<Store::Layout> layout_of(const InputFile& file);
Store read_hdf5_store(const InputFile& file);
// Without the underscores and older names that versions differ in.
std::string plain_attribute_path(std::string path);

// Gives each Const that a layer asked for its value. Refuses unless the weights are the model's, one for one.
void bind_weights(const Layer& model, Store& store, Flaws& flaws);

}  // namespace pb2onnx::keras
