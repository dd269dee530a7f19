#include "ir/onnx/protos.h"

#include "api/problem.h"

namespace pb2onnx {
namespace {

using onnx::AttributeProto;

struct AttributeWriter {
  AttributeProto& proto;

  AttributeProto::AttributeType operator()(int64_t number) const {
    proto.set_i(number);
    return AttributeProto::INT;
  }
  AttributeProto::AttributeType operator()(float number) const {
    proto.set_f(number);
    return AttributeProto::FLOAT;
  }
  AttributeProto::AttributeType operator()(const std::string& text) const {
    proto.set_s(text);
    return AttributeProto::STRING;
  }
  AttributeProto::AttributeType operator()(const Tensor& tensor) const {
    write_tensor(tensor, *proto.mutable_t());
    return AttributeProto::TENSOR;
  }
  AttributeProto::AttributeType operator()(const Ints& numbers) const {
    proto.mutable_ints()->Add(numbers.begin(), numbers.end());
    return AttributeProto::INTS;
  }
  AttributeProto::AttributeType operator()(const Floats& numbers) const {
    proto.mutable_floats()->Add(numbers.begin(), numbers.end());
    return AttributeProto::FLOATS;
  }
  AttributeProto::AttributeType operator()(const Strings& texts) const {
    for (const std::string& text : texts) proto.add_strings(text);
    return AttributeProto::STRINGS;
  }
  AttributeProto::AttributeType operator()(DType dtype) const { return (*this)(static_cast<int64_t>(dtype)); }
  AttributeProto::AttributeType operator()(const DTypes& dtypes) const {
    for (const DType dtype : dtypes) proto.add_ints(static_cast<int64_t>(dtype));
    return AttributeProto::INTS;
  }
  // Only an op that is passed through untranslated has shapes.
  AttributeProto::AttributeType operator()(const DeclaredShape& shape) const {
    return (*this)(shape.sizes.value_or(Ints{}));
  }
  AttributeProto::AttributeType operator()(const DeclaredShapes& shapes) const {
    for (const DeclaredShape& shape : shapes) proto.add_strings(cat(Attribute(shape)));
    return AttributeProto::STRINGS;
  }
};

}  // namespace

void write_type(const Type& type, const std::function<std::string(Dim)>& name_size, onnx::TypeProto& proto) {
  onnx::TypeProto& element = type.is_sequence ? *proto.mutable_sequence_type()->mutable_elem_type() : proto;
  onnx::TypeProto::Tensor& tensor = *element.mutable_tensor_type();
  tensor.set_elem_type(static_cast<int32_t>(type.dtype));
  if (!type.shape) return;
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  for (const Dim dim : *type.shape) {
    auto& size = *shape.add_dim();
    if (dim.is_fixed()) {
      size.set_dim_value(dim.value());
    } else if (std::string name = name_size(dim); !name.empty()) {
      size.set_dim_param(std::move(name));
    }
  }
}

void write_tensor_header(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int32_t>(tensor.dtype()));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
}

void write_tensor(const Tensor& tensor, onnx::TensorProto& proto) {
  write_tensor_header(tensor, proto);
  if (tensor.dtype() == DType::string) {
    for (const std::string& text : tensor.strings()) proto.add_string_data(text);
  } else if (tensor.size() > 0) {
    proto.set_raw_data(tensor.bytes());
  }
}

void write_attribute(const Attributes::Entry& entry, onnx::AttributeProto& proto) {
  proto.set_name(entry.name);
  proto.set_type(std::visit(AttributeWriter{proto}, entry.value.variant()));
}

}  // namespace pb2onnx
