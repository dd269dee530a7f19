// The layers in which Keras 2 wraps a function of TensorFlow. Keras 3's ops are classes of their own.
#include <charconv>
#include <utility>

#include "read/keras/call.h"

namespace pb2onnx::keras {
namespace {

Signals call_op(Call& outer, const Entry* entry, std::string_view name, Arguments arguments) {
  if (!entry) Call::unsupported(cat("its function ", name, " is not supported"));
  Call call(outer.network, outer.layer, *entry, std::move(arguments), outer.scope);
  Signals outputs = entry->write(call);
  call.finish();
  outer.arguments = {};
  for (Signal& output : outputs) output = output.with_mask({});
  return outputs;
}

Signals op_lambda(Call& call) {
  const std::string& function = call["function"].text();
  return call_op(call, find_op(function), function, call.arguments);
}

const Entry* find_raw_op(std::string_view op) {
  if (op == "Add") op = "AddV2";
  for (const Family& family : families()) {
    for (const Entry& entry : family.has_ops ? family.entries() : Entries()) {
      if (op == entry.op) return &entry;
    }
  }
  return nullptr;
}

// protobuf's JSON: {"b": true}, {"i": "3"}, {"type": "DT_FLOAT"}, {"list": {"i": ["1"]}}.
Config attribute_value(const Config& given) {
  Config value =
      given.is_object() ? (given.items.empty() ? Config(Signals()) : attribute_value(given.items[0])) : given;
  for (Config& item : value.items) item = attribute_value(item);
  if (value.kind != Config::Kind::text) return value;
  constexpr std::pair<std::string_view, const char*> kTypes[] = {{"DT_FLOAT", "float32"}, {"DT_DOUBLE", "float64"},
                                                                 {"DT_HALF", "float16"},  {"DT_INT32", "int32"},
                                                                 {"DT_INT64", "int64"},   {"DT_BOOL", "bool"}};
  for (const auto& [own, plain] : kTypes) value.words = value.words == own ? plain : value.words;
  const char* end = value.words.data() + value.words.size();
  if (!value.words.empty() && std::from_chars(value.words.data(), end, value.whole).ptr == end) {
    value.kind = Config::Kind::integer;
    value.number = static_cast<double>(value.whole);
  }
  return value;
}

// Up to TensorFlow 2.3: one node, with the inputs that are constants beside it. The functions of the same names take
// the inputs in the same order, but for lists.
Signals raw_op_layer(Call& call) {
  const Config& node = call["node_def"];
  const std::string& op = node["op"].text();
  const Config& constants = call["constants"];
  Config inputs{Signals()};
  for (size_t i = 0, next = 0; i < call.inputs().size() + constants.items.size(); ++i) {
    const bool is_constant = constants.has(cat(i));
    if (!is_constant && next == call.inputs().size()) constants.refuse_value();
    inputs.add("", is_constant ? constants[cat(i)] : Config(call.inputs()[next++]));
  }
  Arguments arguments;
  if ((op == "ConcatV2" || op == "Pack") && !inputs.items.empty()) {
    const Config axis = inputs.items.back();
    if (op == "ConcatV2") inputs.items.pop_back();
    arguments.positional.add("", inputs);
    if (op == "ConcatV2") arguments.positional.add("", axis);
  } else if (op == "Split") {
    arguments.positional.add("", inputs.at(1));
    arguments.keywords.add("axis", inputs.at(0));
  } else {
    arguments.positional = inputs;
  }
  for (const Config& attribute : node["attr"].items) {
    const bool follows_from_inputs = attribute.key.starts_with('T') || has_word("N Index SrcT _cloned", attribute.key);
    if (!follows_from_inputs && !attribute.key.empty())
      arguments.keywords.add(attribute.key, attribute_value(attribute));
  }
  return call_op(call, find_raw_op(op), op, std::move(arguments));
}

constexpr Entry kLayers[] = {
    {"TFOpLambda SlicingOpLambda", op_lambda, kKeepsTypes, 0, "", "With the functions below."},
    {"TensorFlowOpLayer", raw_op_layer, kKeepsTypes, 0, "", "With the raw ops behind most of those functions."},
};

}  // namespace

Entries op_layers() { return kLayers; }

}  // namespace pb2onnx::keras
