#include "export/draft.h"

#include <deque>
#include <map>

#include "ir/hash_index.h"
#include "ir/onnx/op_set.h"
#include "ir/onnx/protos.h"
#include "version.h"

namespace pb2onnx {
namespace {

constexpr uint64_t kMostInlineBytes = 1024;

// The IR version that was released with each opset.
int ir_version(int opset) {
  constexpr std::array kVersions{3, 4, 5, 6, 7, 7, 7, 8, 8, 8, 8, 9, 9, 10, 10, 11};
  return kVersions.at(opset - kLowestOpset);
}

// The names that it gives stay where they are.
class UniqueNames {
 public:
  explicit UniqueNames(size_t expected) : index_(expected) {}

  // Whether or not it was given before.
  const std::string& reserve(std::string name) { return take(std::move(name)).first->text; }

  const std::string& make(std::string wish) {
    const auto [wished, is_new] = take(std::move(wish));
    if (is_new) return wished->text;
    while (true) {
      const auto [numbered, is_free] = take(cat(wished->text, "_", ++wished->namesakes));
      if (is_free) return numbered->text;
    }
  }

 private:
  struct Name {
    std::string text;
    int namesakes = 0;
  };

  std::pair<Name*, bool> take(std::string text) {
    const uint32_t hash = hash_of(text);
    if (const auto taken = index_.find(hash, [&](uint32_t name) { return names_[name].text == text; })) {
      return {&names_[*taken], false};
    }
    index_.add(hash, names_.size());
    return {&names_.emplace_back(Name{std::move(text)}), true};
  }

  std::deque<Name> names_;
  HashIndex index_;
};

// ONNX Runtime rejects a Resize unless it can tell how many sizes it gets, and it may infer less than we know.
bool sizes_a_resize(const Value& value) {
  return std::ranges::any_of(value.uses(), [](const Use& use) { return use.node->op == "Resize" && use.index == 3; });
}

class Drafter {
 public:
  Drafter(const Model& model, const Options& options, Draft& draft)
      : model_(model),
        options_(options),
        draft_(draft),
        main_(*draft.model->mutable_graph()),
        names_(model.graph->module().value_count()),
        unique_(3 * model.graph->size()) {}

  void write_model() {
    const Graph& graph = *model_.graph;
    Names output_names;
    for (const Port& port : model_.outputs) output_names.push_back(unique_.reserve(port.name));
    for (size_t i = 0; i < model_.inputs.size(); ++i) {
      const Port& port = model_.inputs[i];
      names_[graph.inputs()[i]->id()] = unique_.reserve(port.name);
      write_end(port.name, *graph.inputs()[i], true, *main_.add_input());
      if (port.saved_value && !options_.require_state_inputs) add_initializer(port.name, *port.saved_value, true);
    }
    main_.set_name("model");
    write_body(graph, output_names, main_);

    draft_.model->set_ir_version(ir_version(options_.opset));
    draft_.model->set_producer_name("pb2onnx");
    draft_.model->set_producer_version(std::string(kVersion));
    for (const auto& [domain, version] : options_.extra_opsets) domains_[domain] = version;
    domains_[""] = options_.opset;
    for (const auto& [domain, version] : domains_) {
      auto& import = *draft_.model->add_opset_import();
      import.set_domain(domain);
      import.set_version(version);
    }
  }

 private:
  using Names = std::vector<std::string_view>;

  // A runtime may take sizes with one name for equal, which those of a body are only within one turn.
  static void write_end(std::string_view name, const Value& value, bool names_sizes, onnx::ValueInfoProto& proto) {
    proto.set_name(std::string(name));
    write_type(value.type, [&](Dim dim) { return names_sizes ? cat(dim) : ""; }, *proto.mutable_type());
  }

  void add_initializer(std::string name, const Tensor& tensor, bool is_input) {
    // Before IR version 4 every initializer is an input too.
    if (!is_input && ir_version(options_.opset) < 4) {
      main_.add_input()->set_name(name);
      write_type({tensor.dtype(), to_dims(tensor.shape())}, {}, *main_.mutable_input()->rbegin()->mutable_type());
      is_input = true;
    }
    if (tensor.byte_size() > kMostInlineBytes) {
      draft_.weights.push_back({std::move(name), tensor, is_input});
      return;
    }
    onnx::TensorProto& proto = *main_.add_initializer();
    proto.set_name(std::move(name));
    write_tensor(tensor, proto);
  }

  std::string name_of(const Value& value, const std::string& user, size_t index) {
    std::string_view& name = names_[value.id()];
    if (name.empty() && value.constant()) {
      name = unique_.make(cat(user, "/input", index));
      add_initializer(std::string(name), *value.constant(), false);
    }
    return std::string(name);
  }

  onnx::NodeProto& add_node(std::string_view op, std::string wish, onnx::GraphProto& graph) {
    onnx::NodeProto& proto = *graph.add_node();
    proto.set_op_type(std::string(op));
    proto.set_name(unique_.make(std::move(wish)));
    ++draft_.summary.nodes;
    ++draft_.summary.ops[proto.op_type()];
    return proto;
  }

  void write_body(const Graph& graph, const Names& output_names, onnx::GraphProto& proto) {
    for (size_t i = 0; i < output_names.size(); ++i) {
      const Value& value = *graph.outputs()[i];
      if (value.graph() == &graph && names_[value.id()].empty()) names_[value.id()] = output_names[i];
    }
    for (const Node* node = graph.first(); node; node = node->next()) write_node(*node, proto);
    for (size_t i = 0; i < output_names.size(); ++i) {
      const Value& value = *graph.outputs()[i];
      if (&proto == &main_ && value.constant() && names_[value.id()].empty() && ir_version(options_.opset) >= 4) {
        add_initializer(std::string(names_[value.id()] = output_names[i]), *value.constant(), false);
      }
      if (names_[value.id()] != output_names[i]) {
        onnx::NodeProto& copy = add_node("Identity", cat(output_names[i], "/Identity"), proto);
        copy.add_input(name_of(value, copy.name(), 0));
        copy.add_output(std::string(output_names[i]));
      }
      write_end(output_names[i], value, &proto == &main_, *proto.add_output());
    }
  }

  void write_node(const Node& node, onnx::GraphProto& graph) {
    std::string_view op = node.op;
    if (!node.domain.empty() && node.domain != kMlDomain) op.remove_prefix(node.domain.size() + 2);
    std::string wish = node.origins.empty() ? node.op : node.origins[0]->name;
    if (!node.origins.empty() && !node.origins[0]->op.starts_with(op)) wish += cat("/", op);
    onnx::NodeProto& proto = add_node(op, std::move(wish), graph);
    if (!node.domain.empty()) {
      proto.set_domain(node.domain);
      domains_[node.domain] = node.domain == kMlDomain ? ml_opset(options_.opset) : 1;
    }
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      proto.add_input(node.input(i) ? name_of(*node.input(i), proto.name(), i) : "");
    }
    for (const Value* output : node.outputs()) {
      std::string_view& name = names_[output->id()];
      if (name.empty()) name = unique_.make(cat(proto.name(), ":", output->output_index()));
      proto.add_output(std::string(name));
      if (sizes_a_resize(*output)) write_end(name, *output, false, *graph.add_value_info());
    }
    for (const Attributes::Entry& entry : node.attributes) write_attribute(entry, *proto.add_attribute());
    for (size_t i = 0; i < node.regions().size(); ++i) {
      onnx::AttributeProto& attribute = *proto.add_attribute();
      const char* branch = i == 0 ? "then_branch" : "else_branch";
      attribute.set_name(node.op == "If" ? branch : "body");
      attribute.set_type(onnx::AttributeProto::GRAPH);
      write_region(*node.regions()[i], cat(proto.name(), "/", attribute.name()), *attribute.mutable_g());
    }
  }

  void write_region(const Graph& region, const std::string& name, onnx::GraphProto& proto) {
    proto.set_name(name);
    for (const Value* input : region.inputs()) {
      names_[input->id()] = unique_.make(cat(name, "/input", input->output_index()));
      write_end(names_[input->id()], *input, false, *proto.add_input());
    }
    Names output_names;
    for (size_t i = 0; i < region.outputs().size(); ++i) output_names.push_back(unique_.make(cat(name, "/output", i)));
    write_body(region, output_names, proto);
  }

  const Model& model_;
  const Options& options_;
  Draft& draft_;
  onnx::GraphProto& main_;
  Names names_;  // by the value's id
  UniqueNames unique_;
  std::map<std::string, int> domains_;
};

}  // namespace

void fill_draft(const Model& model, const Options& options, Draft& draft) {
  Drafter(model, options, draft).write_model();
}

}  // namespace pb2onnx
