#include "export/draft.h"

#include <map>

#include "api/version.h"
#include "export/check.h"
#include "export/framing.h"
#include "export/unique_names.h"
#include "ir/onnx/op_set.h"
#include "ir/onnx/protos.h"
#include "target/runtime.h"

namespace pb2onnx {
namespace {

constexpr uint64_t kMostInlineBytes = 1024;

// The IR version that was released with each opset.
int ir_version(int opset) {
  constexpr std::array kVersions{3, 4, 5, 6, 7, 7, 7, 8, 8, 8, 8, 9, 9, 10, 10, 11};
  return kVersions.at(opset - kLowestOpset);
}

// A runtime may reject a Resize unless it can tell how many sizes it gets, and it may infer less than we know.
bool sizes_a_resize(const Value& value) {
  return std::ranges::any_of(value.uses(), [](const Use& use) { return use.node->op == "Resize" && use.index == 3; });
}

// A runtime infers shapes before it reads external data, and of the lists that it needs only these can be long.
bool sizes_a_split(const Value& value) {
  return std::ranges::any_of(value.uses(), [](const Use& use) {
    return use.index == 1 && (use.node->op == "Split" || use.node->op == "SplitToSequence");
  });
}

// Each node of the main graph is checked and encoded as soon as it is whole, so that one message serves for all.
class Drafter {
 public:
  Drafter(const Model& model, const Options& options, Draft& draft)
      : model_(model),
        options_(options),
        opset_(target_of(options).opset),
        shares_constants_(!target_of(options).has(Quirk::no_shared_constants)),
        draft_(draft),
        checker_(opset_, ir_version(opset_)),
        names_(model.graph->module().value_count()),
        unique_(3 * model.graph->size()),
        domains_(options.extra_opsets) {
    domains_[""] = opset_;
    checker_.set_opsets(domains_);
  }

  void write_model() {
    const Graph& graph = *model_.graph;
    Names output_names;
    for (const Port& port : model_.outputs) output_names.push_back(unique_.reserve(port.name));
    for (size_t i = 0; i < model_.inputs.size(); ++i) {
      const Port& port = model_.inputs[i];
      checker_.define_end(port.name);
      names_[graph.inputs()[i]->id()] = unique_.reserve(port.name);
      write_end(port.name, *graph.inputs()[i], true, *main_.add_input());
      if (port.saved_value && !options_.require_state_inputs) add_initializer(port.name, *port.saved_value, true);
    }
    main_.set_name("model");
    write_body(graph, output_names, main_);
    for (const auto* ends : {&main_.input(), &main_.output()}) {
      for (const onnx::ValueInfoProto& end : *ends) checker_.check(end);
    }
    draft_.ends = main_.SerializeAsString();

    draft_.model.set_ir_version(ir_version(opset_));
    draft_.model.set_producer_name("pb2onnx");
    draft_.model.set_producer_version(std::string(kVersion));
    for (const auto& [key, value] : model_.metadata) {
      auto& entry = *draft_.model.add_metadata_props();
      entry.set_key(key);
      entry.set_value(value);
    }
    for (const auto& [domain, version] : domains_) {
      auto& import = *draft_.model.add_opset_import();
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

  void add_initializer(std::string_view name, const Tensor& tensor, bool is_input, bool stays_inside = false) {
    // Before IR version 4 every initializer is an input too.
    if (!is_input && ir_version(opset_) < 4) {
      onnx::ValueInfoProto& input = *main_.add_input();
      input.set_name(std::string(name));
      write_type({tensor.dtype(), to_dims(tensor.shape())}, {}, *input.mutable_type());
    }
    if (tensor.byte_size() > kMostInlineBytes && !stays_inside) {
      draft_.weights.push_back({std::string(name), tensor});
      return;
    }
    tensor_.Clear();
    tensor_.mutable_name()->assign(name);
    write_tensor(tensor, tensor_);
    checker_.check(tensor_);
    append_field(draft_.small_tensors, onnx::GraphProto::kInitializerFieldNumber, tensor_);
  }

  void add_input(onnx::NodeProto& user, const Value* value) {
    std::string& input = *user.add_input();
    if (!value) return;
    std::string_view& name = names_[value->id()];
    const bool is_copied = !shares_constants_ && value->constant() &&
                           (value->constant()->byte_size() <= kMostInlineBytes || user.op_type() == "Concat");
    if (value->constant() && (name.empty() || is_copied)) {
      name = unique_.make(cat(user.name(), "/input", user.input_size() - 1));
      add_initializer(name, *value->constant(), false, sizes_a_split(*value));
    }
    if (&user != &node_ && (value->constant() || value->graph() == model_.graph)) outer_names_.push_back(name);
    input.assign(name);
  }

  onnx::NodeProto& begin_node(std::string_view op, std::string wish, onnx::GraphProto& graph) {
    onnx::NodeProto& proto = &graph == &main_ ? node_ : *graph.add_node();
    proto.mutable_op_type()->assign(op);
    proto.mutable_name()->assign(unique_.make(std::move(wish)));
    ++draft_.summary.nodes;
    ++draft_.summary.ops[proto.op_type()];
    return proto;
  }

  // A region's nodes are checked and encoded with its owner.
  void end_node(const onnx::NodeProto& proto) {
    if (&proto != &node_) return;
    checker_.check(node_, outer_names_);
    append_field(draft_.nodes, onnx::GraphProto::kNodeFieldNumber, node_);
    node_.Clear();
    outer_names_.clear();
  }

  void write_body(const Graph& graph, const Names& output_names, onnx::GraphProto& proto) {
    const bool is_main = &proto == &main_;
    for (size_t i = 0; i < output_names.size(); ++i) {
      const Value& value = *graph.outputs()[i];
      if (value.graph() != &graph || !names_[value.id()].empty()) continue;
      names_[value.id()] = output_names[i];
      if (is_main) checker_.define_end(output_names[i]);
    }
    for (const Node* node = graph.first(); node; node = node->next()) write_node(*node, proto);
    for (size_t i = 0; i < output_names.size(); ++i) write_output(*graph.outputs()[i], output_names[i], proto);
  }

  void write_output(const Value& value, std::string_view name, onnx::GraphProto& graph) {
    const bool is_main = &graph == &main_;
    if (is_main && names_[value.id()] != name) checker_.define_end(name);
    if (is_main && value.constant() && names_[value.id()].empty() && ir_version(opset_) >= 4) {
      add_initializer(names_[value.id()] = name, *value.constant(), false);
    }
    if (names_[value.id()] != name) {
      onnx::NodeProto& copy = begin_node("Identity", cat(name, "/Identity"), graph);
      add_input(copy, &value);
      copy.add_output(std::string(name));
      end_node(copy);
    }
    write_end(name, value, is_main, *graph.add_output());
  }

  void write_node(const Node& node, onnx::GraphProto& graph) {
    std::string_view op = node.op;
    if (node.is_custom()) op.remove_prefix(node.domain.size() + 2);
    std::string wish = node.origins.empty() ? node.op : node.origins[0]->name;
    if (!node.origins.empty() && !node.origins[0]->op.starts_with(op)) wish.append("/").append(op);
    onnx::NodeProto& proto = begin_node(op, std::move(wish), graph);
    if (!node.domain.empty()) {
      proto.set_domain(node.domain);
      const int version = node.domain == kMlDomain ? ml_opset(opset_) : 1;
      if (domains_.try_emplace(node.domain, version).second) checker_.set_opsets(domains_);
    }
    for (const Value* input : node.inputs()) add_input(proto, input);
    for (const Value* output : node.outputs()) {
      std::string_view& name = names_[output->id()];
      if (name.empty()) name = unique_.make(cat(proto.name(), ":", output->output_index()));
      proto.add_output()->assign(name);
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
    end_node(proto);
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
  int opset_;
  bool shares_constants_;
  Draft& draft_;
  Checker checker_;
  onnx::GraphProto main_;  // without its nodes and initializers
  onnx::NodeProto node_;
  onnx::TensorProto tensor_;
  Names outer_names_;  // of what the regions of `node_` use
  Names names_;        // by the values' ids
  UniqueNames unique_;
  std::map<std::string, int> domains_;
};

}  // namespace

void fill_draft(const Model& model, const Options& options, Draft& draft) {
  verify(*model.graph);
  Drafter(model, options, draft).write_model();
}

}  // namespace pb2onnx
