// ONNX's own inference for one node. Symbolic sizes pass through it as named dimensions.
#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "api/problem.h"
#include "ir/build/target.h"
#include "ir/infer/inference.h"
#include "ir/onnx/op_set.h"
#include "ir/onnx/protos.h"

namespace pb2onnx {
namespace {

constexpr int64_t kMostShownElements = 256;

class Context final : public onnx::InferenceContext {
 public:
  explicit Context(const Call& call)
      : call_(call), inputs_(call.inputs.size()), data_(call.inputs.size()), outputs_(call.output_count) {
    const auto name_size = [&](Dim dim) {
      if (std::ranges::count(sizes_, dim) == 0) sizes_.push_back(dim);
      return std::to_string(std::ranges::find(sizes_, dim) - sizes_.begin());
    };
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!call.inputs[i]) continue;
      write_type(call.inputs[i]->type, name_size, inputs_[i]);
      const Tensor* tensor = call.inputs[i]->constant();
      if (tensor && tensor->size() <= kMostShownElements) write_tensor(*tensor, data_[i]);
    }
    for (const Attributes::Entry& entry : call.attributes) write_attribute(entry, attributes_[entry.name]);
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    const auto found = attributes_.find(name);
    return found == attributes_.end() ? nullptr : &found->second;
  }
  size_t getNumInputs() const override { return inputs_.size(); }
  const onnx::TypeProto* getInputType(size_t index) const override {
    return call_.input(index) ? &inputs_[index] : nullptr;
  }
  const onnx::TensorProto* getInputData(size_t index) const override {
    return index < data_.size() && data_[index].has_data_type() ? &data_[index] : nullptr;
  }
  size_t getNumOutputs() const override { return outputs_.size(); }
  onnx::TypeProto* getOutputType(size_t index) override { return &outputs_.at(index); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override { return nullptr; }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*index*/) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(size_t /*index*/) const override { return nullptr; }

  Types types() const {
    Types types;
    for (const onnx::TypeProto& output : outputs_) {
      const bool is_sequence = output.has_sequence_type();
      const auto& tensor = (is_sequence ? output.sequence_type().elem_type() : output).tensor_type();
      Type& type = types.emplace_back(Type{static_cast<DType>(tensor.elem_type()), std::nullopt, is_sequence});
      if (type.dtype == DType::unknown) throw std::logic_error(cat("no type was inferred for ", call_.op));
      // A sequence's elements may each have their own shape.
      if (!tensor.has_shape() || is_sequence) continue;
      Dims& dims = type.shape.emplace();
      for (const auto& size : tensor.shape().dim()) dims.push_back(read_size(size));
    }
    return types;
  }

 private:
  Dim read_size(const onnx::TensorShapeProto::Dimension& size) const {
    if (size.has_dim_value() && size.dim_value() >= 0) return size.dim_value();
    return size.has_dim_param() ? sizes_.at(std::stoul(size.dim_param())) : call_.symbols.fresh_size();
  }

  const Call& call_;
  Dims sizes_;
  std::vector<onnx::TypeProto> inputs_;
  std::vector<onnx::TensorProto> data_;
  std::vector<onnx::TypeProto> outputs_;
  std::map<std::string, onnx::AttributeProto> attributes_;
};

}  // namespace

Types infer_with_onnx(const Call& call) {
  const OpVersion* version = find_op_version(call.op, kCanonicalOpset);
  if (!version) throw std::logic_error(cat("ONNX has no op ", call.op));
  Context context(call);
  try {
    schema_of(*version).GetTypeAndShapeInferenceFunction()(context);
  } catch (const onnx::InferenceError& error) {
    refuse_invalid(cat("The inputs do not fit ONNX's ", call.op, ": ", error.what()));
  }
  return context.types();
}

}  // namespace pb2onnx
