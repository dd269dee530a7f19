#include "read/tf/decoders.h"

#include <algorithm>
#include <utility>

#include "ir/op_traits.h"
#include "read/tf/ops/constants.h"
#include "read/tf/ops/op_kinds.h"
#include "support/names.h"

namespace pb2onnx::tf {
namespace {

constexpr double kUsualSampleRate = 16000;

bool decodes_picture(std::string_view op) { return group_of(op) == OpGroup::picture_decoder; }

// Hands each string on as it is, or as the bytes that it stands for.
bool hands_on(std::string_view op) {
  return is_one_of(op, {"Identity", "Reshape", "Squeeze", "ExpandDims", "DecodeBase64", "ReadFile"});
}

std::string tensor_of(const Node& node, size_t port) { return cat(node.name, ":", port); }
int64_t or_unknown(int64_t size) { return size > 0 ? size : -1; }

End picture_of(const Node& decoder) {
  Ints sizes{-1, -1, or_unknown(decoder.attributes.get<int64_t>("channels", 3))};
  if (decoder.op == "DecodeGif") sizes.insert(sizes.begin(), -1);
  return {.tensor = tensor_of(decoder, 0), .dtype = decoder.output()->dtype(), .shape = {sizes}, .decoded = "image"};
}

std::vector<End> sound_of(const Node& decoder) {
  const Ints sizes{or_unknown(decoder.attributes.get<int64_t>("desired_samples")),
                   or_unknown(decoder.attributes.get<int64_t>("desired_channels"))};
  return {{.tensor = tensor_of(decoder, 0), .dtype = DType::f32, .shape = {sizes}, .decoded = "wav"},
          {.name = "sample_rate",
           .tensor = tensor_of(decoder, 1),
           .dtype = DType::i32,
           .shape = {Ints{}},
           .decoded = "wav",
           .example_value = kUsualSampleRate}};
}

// The strings of some constant inputs, in a row.
Strings keys_of(const Node& parser, size_t first, size_t count) {
  Strings keys;
  for (size_t i = first; i < first + count; ++i) {
    const Tensor* tensor = constant_behind(parser.input(i));
    if (!tensor || tensor->dtype() != DType::string) refuse_invalid("has keys that are no constants");
    keys.insert(keys.end(), tensor->strings().begin(), tensor->strings().end());
  }
  return keys;
}

// ParseExampleV2 takes one example or a vector of them.
bool parses_one(const Node& parser) {
  if (parser.op != "ParseExampleV2") return parser.op == "ParseSingleExample";
  const Value* value = parser.input(0);
  while (value->producer_if("Identity")) value = value->producer()->input(0);
  if (value->has_rank()) return value->rank() == 0;
  return parser.name.find("ParseSingleExample") != std::string::npos;
}

// The outputs are the sparse features' indices, values and shapes, the dense features, and the ragged ones' values and
// splits.
std::vector<End> features_of(const Node& parser) {
  const Attributes& attributes = parser.attributes;
  const auto& shapes = attributes.get<DeclaredShapes>("dense_shapes");
  const size_t sparse_count = attributes.get<DTypes>("sparse_types").size();
  Strings sparse;
  Strings dense;
  Strings ragged;
  if (parser.op == "ParseSingleExample") {
    sparse = attributes.get<Strings>("sparse_keys");
    dense = attributes.get<Strings>("dense_keys");
  } else if (parser.op == "ParseExample") {
    sparse = keys_of(parser, 2, sparse_count);
    dense = keys_of(parser, 2 + sparse_count, shapes.size());
  } else {
    sparse = keys_of(parser, 2, 1);
    dense = keys_of(parser, 3, 1);
    ragged = keys_of(parser, 4, 1);
  }
  if (dense.size() != shapes.size() ||
      (3 * sparse.size()) + dense.size() + (2 * ragged.size()) != parser.outputs().size())
    refuse_invalid("has other keys than outputs");
  const bool is_batch = !parses_one(parser);
  const int64_t sparse_rank = is_batch ? 2 : 1;
  std::vector<End> ends;
  const auto add = [&](const std::string& name, std::optional<Ints> sizes, std::optional<double> example = {}) {
    ends.push_back({.name = name,
                    .tensor = tensor_of(parser, ends.size()),
                    .dtype = parser.output(ends.size())->dtype(),
                    .shape = {std::move(sizes)},
                    .decoded = "example",
                    .example_value = example});
  };
  for (const std::string& key : sparse) add(key + "_indices", Ints{-1, sparse_rank}, 0);
  for (const std::string& key : sparse) add(key + "_values", Ints{-1});
  for (const std::string& key : sparse) add(key + "_dense_shape", Ints{sparse_rank}, 1);
  for (size_t i = 0; i < dense.size(); ++i) {
    std::optional<Ints> sizes = shapes[i].sizes;
    if (sizes && is_batch) sizes->insert(sizes->begin(), -1);
    add(dense[i], sizes);
    if (is_batch) ends.back().size_names = {"batch"};
  }
  for (const std::string& key : ragged) add(key + "_values", Ints{-1});
  for (const std::string& key : ragged) add(key + "_row_splits", Ints{-1});
  std::ranges::stable_sort(ends, {}, &End::name);
  return ends;
}

// Null where the strings are computed.
const Value* origin_of(const Value* value) {
  while (const Node* node = value->producer()) {
    if (node->op == "Const") break;
    if (!hands_on(node->op) && !is_one_of(node->op, {"StridedSlice", "Unpack", "GatherV2"})) return nullptr;
    value = node->input(0);
  }
  return value;
}

// Before TensorFlow 2.4, decode_image is branches on a file's first bytes, with a decoder in each.
const Node* picture_decoder_in(const Node& node) {
  if (decodes_picture(node.op)) return &node;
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

// The way of an input's strings to the one decoder that takes each of them.
struct Route {
  Nodes carriers;  // lists, and what only hands the strings on
  Values values;
  Node* decoder = nullptr;
  bool is_batch = false;
};

bool reads_only_length(const Node& shape) {
  return std::ranges::all_of(shape.output()->uses(), [](const Use& use) {
    const Tensor* begin = use.node->op == "StridedSlice" ? constant_behind(use.node->input(1)) : nullptr;
    return begin && begin->to_ints() == Ints{0} && use.node->attributes.get<int64_t>("shrink_axis_mask") == 1;
  });
}

// False for a use that needs the strings themselves.
bool extend(Route& route, Node& node, size_t index) {
  const std::string_view op = node.op;
  const auto carry = [&](Value* value) {
    if (std::ranges::count(route.values, value) == 0) route.values.push_back(value);
  };
  if (picture_decoder_in(node)) return std::exchange(route.decoder, &node) == nullptr;
  if (op == "While") {
    for (const Graph* region : node.regions()) carry(region->inputs()[index]);
    carry(node.output(index));
    return true;
  }
  if (&node == &node.graph()->exit()) return node.graph()->owner() && node.graph()->owner()->op == "While";
  const bool reads_item = (op == "TensorListGetItem" && index == 0) || (op == "TensorArrayReadV3" && index == 2);
  const bool makes_list = (op == "TensorListFromTensor" && index == 0) || (op == "TensorArrayScatterV3" && index == 2);
  if (reads_item || makes_list || (hands_on(op) && index == 0)) {
    if (op == "TensorArrayScatterV3" && !node.input(0)->producer_if("TensorArrayV3")) return false;
    route.is_batch = route.is_batch || reads_item;
    route.carriers.push_back(&node);
    carry(node.output());
    return true;
  }
  // A Substr tells the formats apart, and goes with the branches.
  return op == "Substr" || (op == "Shape" && reads_only_length(node));
}

std::optional<Route> route_of(Value& input) {
  Route route{.values = {&input}};
  for (size_t i = 0; i < route.values.size(); ++i) {
    for (const Use& use : route.values[i]->uses()) {
      if (use.node != route.decoder && !extend(route, *use.node, use.index)) return std::nullopt;
    }
  }
  return route.decoder ? std::optional(route) : std::nullopt;
}

std::vector<End> results_of(const Node& decoder) {
  if (decodes_picture(decoder.op)) return {picture_of(decoder)};
  return decoder.op == "DecodeWav" ? sound_of(decoder) : features_of(decoder);
}

End old_input(const Model& model, size_t index) {
  End end{.name = model.inputs[index].name, .tensor = model.inputs[index].tensor};
  const Value& input = *model.graph->inputs()[index];
  if (input.has_rank()) end.shape.sizes.emplace(input.dims().size(), -1);
  return end;
}

}  // namespace

std::vector<Decoding> find_decodings(const Model& model) {
  std::vector<Decoding> found;
  const Values& inputs = model.graph->inputs();
  // Some published graphs hold a sample picture where the input should be.
  const bool lacks_inputs = std::ranges::all_of(inputs, [](const Value* input) {
    return input->dtype() != DType::string && (!input->has_rank() || input->rank() == 0);
  });
  for (const Node* node = model.graph->first(); node; node = node->next()) {
    const Value* origin = is_decoder_op(node->op) ? origin_of(node->input(0)) : nullptr;
    if (!origin || (origin->producer() && !lacks_inputs)) continue;
    Decoding decoding{origin->producer() ? End{} : old_input(model, origin->output_index()), results_of(*node),
                      node->op, node->name};
    for (End& end : decoding.decoded) {
      if (end.name.empty()) end.name = origin->producer() ? end.tensor : decoding.encoded.name;
    }
    found.push_back(std::move(decoding));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<Route> route = inputs[i]->dtype() == DType::string ? route_of(*inputs[i]) : std::nullopt;
    if (!route || (route->decoder->graph() == model.graph && route->decoder->regions().empty())) continue;
    const Node& decoder = *picture_decoder_in(*route->decoder);
    const End encoded = old_input(model, i);
    End pictures = picture_of(decoder);
    pictures.name = encoded.name;
    pictures.tensor = encoded.tensor;
    if (pictures.shape.sizes && route->is_batch) pictures.shape.sizes->insert(pictures.shape.sizes->begin(), -1);
    found.push_back({encoded, {pictures}, decoder.op, decoder.name});
  }
  return found;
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

std::string describe_decoding(const Decoding& decoding, const Strings& names) {
  const End& first = decoding.decoded.front();
  const std::string start = cat("Left out ", decoding.op, " (", decoding.node, "), which ONNX lacks. ");
  if (first.decoded == "example") {
    return cat(start, "In place of serialised tf.Examples, feed each feature: ", some_of(names),
               ". Where an example lacks one, feed its default.");
  }
  if (first.decoded == "wav") {
    const bool has_rate = std::ranges::count(names, decoding.decoded.back().name) > 0;
    return cat(start, "Decode the WAV file yourself, and feed ", first.name,
               " its samples as floats from -1 to 1, by time and channel",
               has_rate ? ", and sample_rate its samples a second." : ".");
  }
  const bool is_batch = first.tensor == decoding.encoded.tensor && first.shape.sizes.value_or(Ints{}).size() > 3;
  return cat(start, "Decode the ", is_batch ? "pictures" : "picture", " yourself, and feed ", first.name,
             " the pixels as ", first.dtype, ", by ", is_batch ? "picture, " : "",
             decoding.op == "DecodeGif" ? "frame, " : "", "row, column and channel, with red first.",
             is_batch ? " The pictures of a batch must have one size." : "");
}

}  // namespace pb2onnx::tf
