#include <algorithm>

#include "read/tf/own_ends.h"
#include "read/tf/wire/decode.h"

namespace pb2onnx::tf {
namespace {

using NamedTensors = google::protobuf::RepeatedPtrField<proto::SignatureDef::End>;

// A sparse or ragged end is its dense parts.
void add_ends(const std::string& key, const proto::TensorRef& tensor, std::vector<End>& ends) {
  if (tensor.has_coo_sparse()) {
    const auto& sparse = tensor.coo_sparse();
    ends.push_back({key + "_indices", sparse.indices_tensor_name()});
    ends.push_back({key + "_values", sparse.values_tensor_name()});
    ends.push_back({key + "_dense_shape", sparse.dense_shape_tensor_name()});
  } else if (tensor.has_composite_tensor()) {
    const auto& parts = tensor.composite_tensor().components();
    for (int i = 0; i < parts.size(); ++i) add_ends(cat(key, "_", i), parts[i], ends);
  } else {
    ends.push_back({.name = key,
                    .tensor = tensor.name(),
                    .dtype = decode_dtype(tensor.dtype()),
                    .shape = tensor.has_tensor_shape() ? decode_shape(tensor.tensor_shape()) : DeclaredShape{}});
  }
}

std::vector<End> ends_of(const NamedTensors& tensors) {
  std::vector<End> ends;
  for (const auto& entry : tensors) add_ends(entry.key(), entry.value(), ends);
  std::ranges::stable_sort(ends, {}, &End::name);
  return ends;
}

}  // namespace

std::vector<Signature> signatures_of(const ModelSource& source) {
  std::vector<Signature> signatures;
  for (const auto& entry : source.meta.signature_def()) {
    if (entry.key().starts_with("__saved_model_")) continue;
    signatures.push_back({entry.key(), {ends_of(entry.value().inputs()), ends_of(entry.value().outputs())}});
  }
  std::ranges::stable_sort(signatures, {}, &Signature::name);
  return signatures;
}

}  // namespace pb2onnx::tf
