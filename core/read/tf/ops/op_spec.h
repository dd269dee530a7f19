// What TensorFlow's registry says of an op: its inputs, outputs and defaults.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/attributes.h"

namespace pb2onnx::tf {

// One tensor, or a list of them.
struct ArgSpec {
  std::string name;
  DType type;
  std::string type_attribute;
  std::string count_attribute;
  std::string types_attribute;
  bool is_reference;

  // Both refuse where an attribute is missing or out of range.
  size_t count(const Attributes& attributes) const;
  void append_types(const Attributes& attributes, DTypes& types) const;
};

struct OpSpec {
  std::vector<ArgSpec> inputs;
  std::vector<ArgSpec> outputs;
  Attributes defaults;
  bool is_stateful = false;

  // Whether the attribute only gives the type or the number of inputs or outputs.
  bool is_told_by_arguments(std::string_view attribute) const;
  // Adds the defaults, and the types and counts that were left out but follow from the inputs.
  void complete(Attributes& attributes, const DTypes& input_types) const;
};

// The serialised OpDef of one of TensorFlow's own ops.
std::optional<std::string_view> builtin_op_def(std::string_view op);
std::optional<OpSpec> parse_op_spec(std::string_view op_def);

}  // namespace pb2onnx::tf
