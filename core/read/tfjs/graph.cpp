#include "read/tfjs/graph.h"

#include <algorithm>
#include <map>
#include <set>

#include "read/tf/ops/op_kinds.h"
#include "read/tf/wire/body.h"
#include "read/tf/wire/decode.h"
#include "read/tfjs/to_binary.h"

namespace pb2onnx::tfjs {
namespace {

constexpr std::string_view kInitialiserScope = "modelInitializer/";

// The one op of TensorFlow.js that TensorFlow has no twin of.
constexpr std::string_view kPrelu = R"({
  "signature": {"name": "Prelu", "inputArg": [{"name": "x", "type": 1}, {"name": "slope", "type": 1}],
                "outputArg": [{"name": "output", "type": 1}]},
  "nodeDef": [
    {"name": "zero", "op": "Const", "attr": {"value": {"tensor": {"dtype": 1}}}},
    {"name": "Greater", "op": "Greater", "input": ["x", "zero:output:0"]},
    {"name": "Mul", "op": "Mul", "input": ["x", "slope"]},
    {"name": "Select", "op": "SelectV2", "input": ["Greater:z:0", "x", "Mul:z:0"]}],
  "ret": {"output": "Select:output:0"}})";

const std::string& text_of(const Json& json) { return json.get_ref<const std::string&>(); }

// A list that JSON leaves out where it is empty.
Json::array_t& list_at(Json& object, const char* key) {
  Json& list = object[key];
  if (list.is_null()) list = Json::array();
  return list.get_ref<Json::array_t&>();
}

Json node_of(const std::string& name, const char* op, Json inputs) {
  Json node;
  node["name"] = name;
  node["op"] = op;
  node["input"] = std::move(inputs);
  return node;
}

class Restorer {
 public:
  explicit Restorer(const Weights& weights) : weights_(weights) {}

  void restore(Json::array_t& nodes, bool is_function) {
    is_function_ = is_function;
    for (Json& node : nodes) {
      if (node.at("op") == "FusedDepthwiseConv2dNative") node["op"] = "_FusedDepthwiseConv2dNative";
      if (node["op"] == "_FusedConv2D") declare_arguments(node);
      if (node["op"] == "Const") give_value(node);
    }
    std::ranges::move(added_, std::back_inserter(nodes));
    added_.clear();
  }

  std::vector<Tensor> take_constants() { return std::move(constants_); }

 private:
  static void declare_arguments(Json& conv) {
    const auto is_data = [](const Json& input) { return !text_of(input).starts_with('^'); };
    const auto count = static_cast<size_t>(std::ranges::count_if(list_at(conv, "input"), is_data));
    Json& attributes = conv["attr"];
    const Json type = attributes.at("T").at("type");
    attributes["TArgs"]["list"]["type"] = Json::array_t(std::max<size_t>(count, 2) - 2, type);
  }

  void set_value(Json& node, Tensor value) {
    node["attr"] = Json::object();
    node["attr"]["value"]["i"] = constants_.size();
    constants_.push_back(std::move(value));
  }

  // Returns its edge.
  std::string add(Json node, const char* output) {
    const std::string& name = text_of(added_.emplace_back(std::move(node))["name"]);
    return is_function_ ? cat(name, ":", output, ":0") : name;
  }

  // The control edges of `like` tie it to its loop.
  std::string add_constant(Json& like, const char* suffix, Tensor value) {
    Json node = node_of(text_of(like["name"]) + suffix, "Const", list_at(like, "input"));
    set_value(node, std::move(value));
    return add(std::move(node), "output");
  }

  void give_value(Json& node) {
    const std::string name = text_of(node.at("name"));
    const auto found = weights_.by_name.find(name);
    // Without its value the node is refused where an output needs it, and not read as zeros.
    if (found == weights_.by_name.end()) {
      node.erase("attr");
      return;
    }
    const auto& [stored, levels] = found->second;
    const Json type = node.at("attr").at("dtype").at("type");
    if (!levels && tf::decode_dtype(static_cast<int>(integer_of(type))) == stored.dtype()) {
      set_value(node, stored);
      return;
    }
    // TensorFlow.js has one type for integers and one for floats, and may have quantised the latter.
    std::string edge = add_constant(node, "/stored", stored);
    if (levels) {
      edge = add_cast(name + "/levels", edge, "DT_FLOAT");
      const std::string scale = add_constant(node, "/scale", Tensor::scalar(DType::f32, levels->scale));
      edge = add(node_of(name + "/scaled", "Mul", Json::array({edge, scale})), "z");
      const std::string min = add_constant(node, "/min", Tensor::scalar(DType::f32, levels->min));
      edge = add(node_of(name + "/shifted", "AddV2", Json::array({edge, min})), "z");
    }
    node = node_of(name, "Identity", Json::array({add_cast(name + "/Cast", edge, type)}));
  }

  std::string add_cast(const std::string& name, const std::string& edge, const Json& type) {
    Json cast = node_of(name, "Cast", Json::array({edge}));
    cast["attr"]["DstT"]["type"] = type;
    return add(std::move(cast), "y");
  }

  const Weights& weights_;
  bool is_function_ = false;
  Json::array_t added_;
  std::vector<Tensor> constants_;
};

// The tensors of the initialiser that stand for the main graph's Placeholders, which leave the signature.
std::map<std::string, std::string> take_resources(Json& model) {
  std::map<std::string, std::string> resources;
  if (!model.contains("initializerSignature")) return resources;
  const Json made = model["initializerSignature"]["outputs"];
  Json& inputs = model["signature"]["inputs"];
  Json kept = Json::object();
  for (const auto& [key, input] : inputs.get_ref<const Json::object_t&>()) {
    if (!input.contains("resourceId")) {
      kept[key] = input;
      continue;
    }
    for (const Json& output : made) {
      if (output.value("resourceId", Json()) == input["resourceId"])
        resources.emplace(tf::parse_edge(text_of(input.at("name"))).node, text_of(output.at("name")));
    }
  }
  inputs = std::move(kept);
  return resources;
}

// Moves the initialiser's nodes into the main graph. A table that both name is one. Returns the nodes' new names.
Strings join_initialiser(Json::array_t& initialiser, Json::array_t& nodes,
                         const std::map<std::string, std::string>& resources) {
  std::set<std::string, std::less<>> shared;
  for (const Json& node : nodes) {
    if (tf::is_table_op(text_of(node.at("op")))) shared.insert(text_of(node.at("name")));
  }
  const auto moved = [&](const std::string& edge) {
    const tf::EdgeName parsed = tf::parse_edge(edge);
    if (shared.contains(parsed.node)) return edge;
    return cat(parsed.is_control ? "^" : "", kInitialiserScope, edge.substr(parsed.is_control ? 1 : 0));
  };
  for (Json& node : nodes) {
    const auto resource = resources.find(text_of(node.at("name")));
    if (resource != resources.end())
      node = node_of(resource->first, "Identity", Json::array({moved(resource->second)}));
  }
  Strings names;
  for (Json& node : initialiser) {
    if (shared.contains(text_of(node.at("name")))) continue;
    node["name"] = names.emplace_back(moved(text_of(node["name"])));
    for (Json& input : list_at(node, "input")) input = moved(text_of(input));
    nodes.push_back(std::move(node));
  }
  return names;
}

}  // namespace

RestoredGraph restore_graph(Json& model, const Weights& weights) {
  const auto resources = take_resources(model);
  Json graph = std::move(model.at("modelTopology"));
  Json initialiser = std::move(model["modelInitializer"]);
  Restorer restorer(weights);
  restorer.restore(list_at(graph, "node"), false);
  restorer.restore(list_at(initialiser, "node"), false);
  Strings initialisers = join_initialiser(list_at(initialiser, "node"), list_at(graph, "node"), resources);

  // The converter leaves empty functions under the names of its own ops. Of two with one name, the first counts.
  Json::array_t functions(1, Json::parse(kPrelu));
  for (Json* owner : {&graph, &initialiser}) {
    for (Json& function : list_at((*owner)["library"], "function")) {
      restorer.restore(list_at(function, "nodeDef"), true);
      functions.push_back(std::move(function));
    }
  }
  graph["library"]["function"] = std::move(functions);
  return {std::move(graph), restorer.take_constants(), std::move(initialisers)};
}

}  // namespace pb2onnx::tfjs
