#include "read/tf/decoders.h"

#include <algorithm>
#include <utility>

#include "ir/op_traits.h"
#include "read/tf/decoder_route.h"
#include "read/tf/ops/constants.h"
#include "read/tf/ops/op_kinds.h"
#include "support/names.h"

namespace pb2onnx::tf {
namespace {

constexpr Topic kDecodedInput{"decoded_input"};
constexpr double kUsualSampleRate = 16000;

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
    if (tensor && tensor->dtype() == DType::string)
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

// None where the keys are computed. The outputs are the sparse features' indices, values and shapes, the dense
// features, and the ragged ones' values and splits.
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
    return {};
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

std::vector<End> results_of(const Node& decoder) {
  if (group_of(decoder.op) == OpGroup::picture_decoder) return {picture_of(decoder)};
  return decoder.op == "DecodeWav" ? sound_of(decoder) : features_of(decoder);
}

End old_input(const Model& model, size_t index) {
  End end{.name = model.inputs[index].name, .tensor = model.inputs[index].tensor};
  const Value& input = *model.graph->inputs()[index];
  if (input.has_rank()) end.shape.sizes.emplace(input.dims().size(), -1);
  return end;
}

// What the caller must now do. `names` are those of the new inputs that the model has.
std::string describe_decoding(const Decoding& decoding, const Strings& names) {
  const End& first = decoding.decoded.front();
  const std::string start = cat("Left out ", decoding.op, " (", decoding.node, "), which ONNX lacks. ");
  if (first.decoded == "example") {
    return cat(start, "In place of serialised tf.Examples, feed each feature: ", some_of(names),
               ". Where an example lacks one, feed its default.");
  }
  if (first.decoded == "wav") {
    const bool has_rate = decoding.decoded.size() > 1 && std::ranges::count(names, decoding.decoded.back().name) > 0;
    return cat(start, "Decode the WAV file yourself, and feed ", first.name, " its samples as floats from -1 to 1, by ",
               decoding.decoded.size() > 1 ? "" : "file, ", "time and channel",
               has_rate ? ", and sample_rate its samples a second." : ".");
  }
  const bool is_batch = first.tensor == decoding.encoded.tensor && first.shape.sizes.value_or(Ints{}).size() > 3;
  return cat(start, "Decode the ", is_batch ? "pictures" : "picture", " yourself, and feed ", first.name,
             " the pixels as ", first.dtype, ", by ", is_batch ? "picture, " : "",
             decoding.op == "DecodeGif" ? "frame, " : "", "row, column and channel, with red first.",
             is_batch ? " The pictures of a batch must have one size." : "");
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
    if (!decoding.decoded.empty()) found.push_back(std::move(decoding));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<Route> route = inputs[i]->dtype() == DType::string ? route_of(*inputs[i]) : std::nullopt;
    if (!route || (route->decoder->graph() == model.graph && route->decoder->regions().empty())) continue;
    const Node& decoder = *decoder_in(*route->decoder);
    const End encoded = old_input(model, i);
    End batch = results_of(decoder).front();
    batch.name = encoded.name;
    batch.tensor = encoded.tensor;
    for (int axis = 0; batch.shape.sizes && axis < route->batch_axes; ++axis)
      batch.shape.sizes->insert(batch.shape.sizes->begin(), -1);
    found.push_back({encoded, {batch}, decoder.op, decoder.name});
  }
  return found;
}

bool may_decode(Program& program, const Ends& own) {
  return std::ranges::count(own.inputs, DType::string, &End::dtype) > 0 ||
         std::ranges::any_of(program.main(), [&](const NodeDef& node) {
           return is_decoder_op(node.op) || (own.inputs.empty() && node.op == "Placeholder" &&
                                             program.output_types(node) == DTypes{DType::string});
         });
}

bool is_wanted_encoded(const Decoding& decoding, const Options& options) {
  const End& old = decoding.encoded;
  const auto names_it = [&](const std::string& name) {
    return name == old.name || name == old.tensor || name + ":0" == old.tensor;
  };
  const End& first = decoding.decoded.front();
  const auto keeps_it = [&](const InputChoice& choice) {
    const bool has_new_shape = choice.shape && first.name == old.name && first.shape.sizes &&
                               choice.shape->size() == first.shape.sizes->size();
    return names_it(choice.name) && !has_new_shape;
  };
  return options.continue_on_error || options.custom_ops.contains(decoding.op) ||
         std::ranges::any_of(options.inputs, keeps_it) ||
         std::ranges::any_of(options.set, [&](const auto& entry) { return names_it(entry.first); });
}

void finish_decoding(const Decoding& decoding, const Model& model, Log& log) {
  Strings names;
  for (const End& end : decoding.decoded) {
    const auto port = std::ranges::find(model.inputs, end.tensor, &Port::tensor);
    if (port == model.inputs.end()) continue;
    if (!port->decoded.empty()) names.push_back(port->name);
    if (end.tensor == decoding.encoded.tensor)
      bypass_decoders(*model.graph, *model.graph->inputs()[port - model.inputs.begin()]);
  }
  if (!names.empty()) log.warn(kDecodedInput, describe_decoding(decoding, names), {decoding.node});
}

}  // namespace pb2onnx::tf
