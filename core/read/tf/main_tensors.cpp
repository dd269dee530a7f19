#include "read/tf/main_tensors.h"

#include <algorithm>

#include "read/limits.h"
#include "read/tf/ops/op_kinds.h"

namespace pb2onnx::tf {
namespace {

// Up to this producer version a Placeholder's empty shape means an unknown one.
constexpr int kLastVersionWithoutScalars = 21;

template <typename T>
std::optional<T> held(const std::optional<Attribute>& attribute) {
  const T* value = attribute ? std::get_if<T>(&attribute->variant()) : nullptr;
  return value ? std::optional(*value) : std::nullopt;
}

}  // namespace

std::optional<std::string> MainTensors::find(std::string_view spelling) {
  const EdgeName edge = parse_edge(spelling);
  const int node = edge.is_control || !edge.output.empty() ? kNoNode : body_.find(edge.node);
  if (node == kNoNode) return std::nullopt;
  const OpSpec* spec = program_.spec(body_[node].op);
  const size_t count = program_.output_types(body_[node]).size();
  if ((count > 0 && edge.port >= static_cast<int>(count)) || (spec && spec->outputs.empty())) {
    refuse("unknown-name",
           cat("There is no tensor ", spelling, ": the node ", edge.node, " (", body_[node].op, ") has ", count,
               count == 1 ? " output." : " outputs."),
           "A node's outputs count from 0.");
  }
  return cat(edge.node, ":", edge.port);
}

void MainTensors::declare(End& input, bool is_named) {
  const int node = node_of(input);
  const int port = parse_edge(input.tensor).port;
  if (input.dtype == DType::unknown) input.dtype = declared_type(node, port);
  if (input.dtype == DType::unknown && is_named) input.dtype = type_expected_of(node, port);
  if (const DeclaredShape declared = declared_shape(body_[node], port); declared.sizes) input.shape = declared;
}

std::vector<std::string_view> MainTensors::names() const {
  std::vector<std::string_view> names;
  for (const NodeDef& node : body_) names.push_back(node.name);
  return names;
}

// Where a node has lost its T, that is its first input's type.
DType MainTensors::declared_type(int node, int port) {
  for (int steps = 0; node != kNoNode && steps < kMaxNesting; ++steps, port = 0) {
    const DTypes types = program_.output_types(body_[node]);
    if (port < std::ssize(types) && types[port] != DType::unknown) return types[port];
    if (types.empty()) break;
    node = body_[node].first_source();
  }
  return DType::unknown;
}

// An unknown op's output has the type that a known op takes it as.
DType MainTensors::type_expected_of(int node, int port) {
  for (int i = 0; i < body_.size(); ++i) {
    const auto inputs = body_[i].inputs;
    const auto use = std::ranges::find_if(inputs, [&](const InputDef& input) {
      return input.source == node && !input.is_control() && parse_edge(input.text).port == port;
    });
    if (use == inputs.end()) continue;
    const DTypes types = program_.input_types(body_[i]);
    if (use - inputs.begin() < std::ssize(types)) return types[use - inputs.begin()];
  }
  return DType::unknown;
}

DeclaredShape MainTensors::listed_shape(const NodeDef& node, std::string_view attribute, int port) {
  const auto shapes = held<DeclaredShapes>(program_.attribute(node, attribute));
  return shapes && port < std::ssize(*shapes) ? (*shapes)[port] : DeclaredShape{};
}

DeclaredShape MainTensors::declared_shape(const NodeDef& node, int port) {
  DeclaredShape shape;
  if (group_of(node.op) == OpGroup::placeholder || node.op == "PlaceholderWithDefault") {
    shape = held<DeclaredShape>(program_.attribute(node, "shape")).value_or(DeclaredShape{});
    if (node.op == "Placeholder" && program_.producer_version() <= kLastVersionWithoutScalars && shape.sizes == Ints{})
      shape = {};
  } else if (group_of(node.op) == OpGroup::from_iterator) {
    shape = listed_shape(node, "output_shapes", port);
  } else if (group_of(node.op) == OpGroup::from_queue && node.first_source() != kNoNode) {
    shape = listed_shape(body_[node.first_source()], "shapes", port);
    const bool takes_several = node.op != "QueueDequeue" && node.op != "QueueDequeueV2";
    if (shape.sizes && takes_several) shape.sizes->insert(shape.sizes->begin(), -1);
  }
  return shape.sizes ? shape : listed_shape(node, "_output_shapes", port);
}

}  // namespace pb2onnx::tf
