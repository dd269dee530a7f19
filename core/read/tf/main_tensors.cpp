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

// None where they cannot be read; building the node says why.
std::vector<const Function*> MainTensors::functions_of(const NodeDef& node) const {
  std::vector<const Function*> functions;
  try {
    for (const std::string& name : program_.callees(node)) functions.push_back(&program_.function(name));
  } catch (const Refusal&) {
    return {};
  }
  erase_if(functions, [](const Function* function) {
    return !function->recursive_callee.empty() || function->inlined_size > kMaxNodes;
  });
  return functions;
}

MainTensors::Place MainTensors::place_of(const Body& body, std::string_view name, int depth) const {
  if (const int node = body.find(name); node != kNoNode) return {&body, node, node};
  for (size_t slash = name.find('/'); slash != std::string_view::npos && depth < kMaxNesting;
       slash = name.find('/', slash + 1)) {
    const int call = body.find(name.substr(0, slash));
    if (call == kNoNode) continue;
    for (const Function* function : functions_of(body[call])) {
      const Place inner = place_of(function->body, name.substr(slash + 1), depth + 1);
      if (inner.body) return {inner.body, inner.node, call};
    }
  }
  return {};
}

std::optional<std::string> MainTensors::find(std::string_view spelling) {
  const EdgeName edge = parse_edge(spelling);
  const Place place = edge.is_control || !edge.output.empty() ? Place{} : place_of(body_, edge.node);
  if (!place.body) return std::nullopt;
  const NodeDef& node = (*place.body)[place.node];
  const OpSpec* spec = program_.spec(node.op);
  const size_t count = program_.output_types(node).size();
  if ((count > 0 && edge.port >= static_cast<int>(count)) || (spec && spec->outputs.empty())) {
    refuse("unknown-name",
           cat("There is no tensor ", spelling, ": the node ", edge.node, " (", node.op, ") has ", count,
               count == 1 ? " output." : " outputs."),
           "A node's outputs count from 0.");
  }
  return cat(edge.node, ":", edge.port);
}

void MainTensors::declare(End& input, bool is_named) {
  const EdgeName edge = parse_edge(input.tensor);
  const Place place = place_of(body_, edge.node);
  const DType dtype = declared_type(*place.body, place.node, edge.port);
  // Pictures have taken the place of their files.
  if (dtype == DType::string && input.dtype != DType::unknown && input.dtype != dtype) return;
  if (input.dtype == DType::unknown) input.dtype = dtype;
  if (input.dtype == DType::unknown && is_named) input.dtype = type_expected_of(*place.body, place.node, edge.port);
  const NodeDef& node = (*place.body)[place.node];
  std::optional<Ints> sizes = declared_shape(node, edge.port).sizes;
  if (!sizes) return;
  if (is_decoder_op(node.op) && input.shape.sizes && input.shape.sizes->size() == sizes->size())
    std::ranges::transform(*sizes, *input.shape.sizes, sizes->begin(),
                           [](int64_t a, int64_t b) { return std::max(a, b); });
  if (input.shape.sizes && input.shape.sizes->size() != sizes->size()) input.size_names.clear();
  input.shape.sizes = std::move(sizes);
}

void MainTensors::add_tensors(const Body& body, const std::string& prefix, Strings& names) const {
  const auto saves_or_restores = [](const NodeDef& node) { return node.op == "SaveV2" || node.op == "RestoreV2"; };
  for (const NodeDef& node : body) {
    if (names.size() >= kMaxNodes) return;
    const OpSpec* spec = program_.spec(node.op);
    const bool is_plain = !spec || std::ranges::all_of(spec->outputs, [](const ArgSpec& arg) {
      return arg.count_attribute.empty() && arg.types_attribute.empty();
    });
    const size_t plain_count = spec ? spec->outputs.size() : 1;
    const size_t count = is_plain ? plain_count : program_.output_types(node).size();
    for (size_t port = 0; port < count; ++port) names.push_back(cat(prefix, node.name, ":", port));
    if (!region_op(node.op).empty()) continue;
    for (const Function* function : functions_of(node)) {
      if (std::ranges::none_of(function->body, saves_or_restores))
        add_tensors(function->body, cat(prefix, node.name, "/"), names);
    }
  }
}

Strings MainTensors::list() const {
  Strings names;
  add_tensors(body_, "", names);
  return names;
}

std::vector<std::string_view> MainTensors::names() const {
  listed_ = list();
  std::vector<std::string_view> names;
  for (const std::string& tensor : listed_) names.push_back(parse_edge(tensor).node);
  return names;
}

// Where a node has lost its T, that is its first input's type.
DType MainTensors::declared_type(const Body& body, int node, int port) {
  for (int steps = 0; node != kNoNode && steps < kMaxNesting; ++steps, port = 0) {
    const DTypes types = program_.output_types(body[node]);
    if (port < std::ssize(types) && types[port] != DType::unknown) return types[port];
    if (types.empty()) break;
    node = body[node].first_source();
  }
  return DType::unknown;
}

// An unknown op's output has the type that a known op takes it as.
DType MainTensors::type_expected_of(const Body& body, int node, int port) {
  for (int i = 0; i < body.size(); ++i) {
    const auto inputs = body[i].inputs;
    const auto use = std::ranges::find_if(inputs, [&](const InputDef& input) {
      return input.source == node && !input.is_control() && parse_edge(input.text).port == port;
    });
    if (use == inputs.end()) continue;
    const DTypes types = program_.input_types(body[i]);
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
