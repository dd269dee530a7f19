#include "read/keras/table.h"

#include "read/keras/config.h"

namespace pb2onnx::keras {
namespace {

constexpr Family kFamilies[] = {
    {"Models and wrappers", model_layers},
    {"Core", core_layers},
    {"Activations", activation_layers},
    {"Convolution", convolution_layers},
    {"Pooling", pooling_layers},
    {"Normalisation", normalisation_layers},
    {"Merging", merging_layers},
    {"Reshaping", reshaping_layers},
    {"Recurrent", recurrent_layers},
    {"Attention", attention_layers},
    {"Images", image_layers},
    {"Categories and text", encoding_layers},
    {"Ops as layers", op_layers},
    {"Arithmetic ops", arithmetic_ops, true},
    {"Shape ops", shape_ops, true},
    {"Network ops", network_ops, true},
};

const Entry* find(std::string_view name, bool is_op) {
  for (const Family& family : kFamilies) {
    for (const Entry& entry : family.has_ops == is_op ? family.entries() : Entries()) {
      if (has_word(entry.names, name)) return &entry;
    }
  }
  return nullptr;
}

}  // namespace

std::span<const Family> families() { return kFamilies; }
const Entry* find_layer(std::string_view kind) { return find(kind, false); }
const Entry* find_op(std::string_view name) { return find(name, true); }

}  // namespace pb2onnx::keras
