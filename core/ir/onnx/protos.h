// The IR's types, tensors and attributes as ONNX's messages.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <string>

#include "ir/graph.h"

namespace pb2onnx {

// `name_size` names each size that is not fixed; an empty name leaves it unnamed.
void write_type(const Type& type, const std::function<std::string(Dim)>& name_size, onnx::TypeProto& proto);
void write_tensor_header(const Tensor& tensor, onnx::TensorProto& proto);
void write_tensor(const Tensor& tensor, onnx::TensorProto& proto);
void write_attribute(const Attributes::Entry& entry, onnx::AttributeProto& proto);

}  // namespace pb2onnx
