#include "read/tf/decoder_route.h"

#include <algorithm>
#include <utility>

#include "api/problem.h"
#include "ir/op_traits.h"
#include "read/tf/ops/constants.h"
#include "read/tf/ops/op_kinds.h"

namespace pb2onnx::tf {
namespace {

bool decodes_picture(std::string_view op) { return group_of(op) == OpGroup::picture_decoder; }

bool reads_only_length(const Node& shape) {
  return std::ranges::all_of(shape.output()->uses(), [](const Use& use) {
    const Tensor* begin = use.node->op == "StridedSlice" ? constant_behind(use.node->input(1)) : nullptr;
    return begin && begin->to_ints() == Ints{0} && use.node->attributes.get<int64_t>("shrink_axis_mask") == 1;
  });
}

// As `files[i]` does.
bool takes_one_row(const Node& node) {
  const Tensor* strides = node.op == "StridedSlice" ? constant_behind(node.input(3)) : nullptr;
  return strides && strides->size() == 1 && node.attributes.get<int64_t>("shrink_axis_mask") == 1;
}

// False for a use that needs the strings themselves.
bool extend(Route& route, Node& node, size_t index) {
  const std::string_view op = node.op;
  const auto carry = [&](Value* value) {
    if (std::ranges::count(route.values, value) == 0) route.values.push_back(value);
  };
  if (decoder_in(node)) return std::exchange(route.decoder, &node) == nullptr;
  if (op == "While") {
    for (const Graph* region : node.regions()) carry(region->inputs()[index]);
    carry(node.output(index));
    return true;
  }
  if (const Graph& graph = *node.graph(); &node == &graph.exit())
    return graph.owner() && graph.owner()->op == "While" &&
           std::ranges::count(route.values, graph.inputs().at(index)) > 0;
  const bool reads_item = (op == "TensorListGetItem" && index == 0) || (op == "TensorArrayReadV3" && index == 2) ||
                          (index == 0 && node.graph()->owner() && takes_one_row(node));
  const bool makes_list = (op == "TensorListFromTensor" && index == 0) || (op == "TensorArrayScatterV3" && index == 2);
  if (reads_item || makes_list || (hands_on(op) && index == 0)) {
    if (op == "TensorArrayScatterV3" && !node.input(0)->producer_if("TensorArrayV3")) return false;
    route.batch_axes += reads_item ? 1 : 0;
    route.carriers.push_back(&node);
    carry(node.output());
    return true;
  }
  // A Substr tells the formats apart, and goes with the branches.
  return op == "Substr" || (op == "Shape" && reads_only_length(node));
}

// A length that is read before the batch is reshaped is not the number of pictures.
bool measures_before_reshaping(const Route& route) {
  const Graph* main = route.values.front()->graph();
  bool is_measured = false;
  for (const Value* value : route.values) {
    const auto is_used_by = [&](std::initializer_list<std::string_view> ops) {
      return std::ranges::any_of(value->uses(), [&](const Use& use) { return is_one_of(use.node->op, ops); });
    };
    is_measured = is_measured || is_used_by({"Shape"});
    if (is_measured && value->graph() == main && is_used_by({"Reshape", "Squeeze", "ExpandDims"})) return true;
  }
  return false;
}

}  // namespace

bool hands_on(std::string_view op) {
  return is_one_of(op, {"Identity", "Reshape", "Squeeze", "ExpandDims", "DecodeBase64", "ReadFile"});
}

// Before TensorFlow 2.4, decode_image is branches on a file's first bytes, with a decoder in each.
const Node* decoder_in(const Node& node) {
  if (decodes_picture(node.op) || (node.op == "DecodeWav" && !node.output(1)->is_used())) return &node;
  if (node.op != "If" || node.outputs().size() != 1) return nullptr;
  const Node* found = nullptr;
  for (const Graph* branch : node.regions()) {
    for (const Node* inner : branch->all_nodes()) {
      if (decodes_picture(inner->op) && inner->op != "DecodeGif" && !found) found = inner;
      const bool may_be_part =
          decodes_picture(inner->op) || hands_on(inner->op) ||
          is_one_of(inner->op, {"If", "Const", "Substr", "Equal", "NotEqual", "LogicalAnd", "GatherV2", "Cast"});
      if (!may_be_part) return nullptr;
    }
  }
  return found && found->output()->dtype() == node.output()->dtype() ? found : nullptr;
}

std::optional<Route> route_of(Value& input) {
  Route route{.values = {&input}};
  for (size_t i = 0; i < route.values.size(); ++i) {
    for (const Use& use : route.values[i]->uses()) {
      if (use.node != route.decoder && !extend(route, *use.node, use.index)) return std::nullopt;
    }
  }
  return route.decoder && !measures_before_reshaping(route) ? std::optional(route) : std::nullopt;
}

void bypass_decoders(Graph& graph, Value& input) {
  const std::optional<Route> route = route_of(input);
  if (!route) refuse("unsupported-case", "The pictures of a batch are used in another way than by their decoder.");
  const DType dtype = input.dtype();
  const auto any_shape = [](Node& user) {
    return add_constant(*user.graph(), user.name + "/any_shape", Tensor::scalar(DType::i32, -1), &user).output();
  };
  const auto retype = [&](Node& node) {
    for (const std::string_view key : {"T", "dtype", "element_dtype"}) {
      if (node.attributes.has(key)) node.attributes.set(key, dtype);
    }
  };
  for (Value* value : route->values) {
    if (value->dtype() == DType::string) value->type.dtype = dtype;
    // What a loop declares of its variables was true of the strings.
    if (Node* loop = value->producer_if("While")) loop->attributes.set("output_shapes", DeclaredShapes{});
  }
  for (Node* node : route->carriers) {
    retype(*node);
    if (hands_on(node->op)) node->output()->replace_uses_with(node->input(0));
    if (is_one_of(node->op, {"TensorListFromTensor", "TensorListGetItem"}))
      node->set_input(node->inputs().size() - 1, any_shape(*node));
    if (node->op != "TensorArrayScatterV3") continue;
    Node& array = *node->input(0)->producer();
    retype(array);
    array.attributes.set("element_shape", DeclaredShape{});
  }
  const Values& operands = route->decoder->inputs();
  route->decoder->output()->replace_uses_with(*std::ranges::find_first_of(operands, route->values));
  graph.erase_dead_nodes();
}

}  // namespace pb2onnx::tf
