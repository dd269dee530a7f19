#include <unordered_map>
#include <unordered_set>

#include "text/text.h"

namespace pb2onnx {
namespace {

class Printer {
 public:
  explicit Printer(bool with_types) : with_types_(with_types) {}

  void print(const Graph& graph, const std::string& indent) {
    for (const Value* input : graph.inputs()) text += cat(indent, "input ", define(*input, true), "\n");
    for (const Node* node : in_order_of_need(graph)) print(*node, indent);
    text += cat(indent, "output ", operands(graph.outputs()), "\n");
  }

  std::string text;

 private:
  static Nodes in_order_of_need(const Graph& graph) {
    Nodes order;
    std::unordered_set<const Node*> seen;
    std::vector<std::pair<Node*, bool>> waiting;  // true once its inputs are done
    const auto need = [&](const Values& values) {
      for (auto value = values.rbegin(); value != values.rend(); ++value) {
        if ((*value)->producer() && (*value)->graph() == &graph) waiting.emplace_back((*value)->producer(), false);
      }
    };
    need(graph.outputs());
    while (!waiting.empty()) {
      const auto [node, is_ready] = waiting.back();
      waiting.pop_back();
      if (is_ready) order.push_back(node);
      if (!seen.insert(node).second) continue;
      waiting.emplace_back(node, true);
      need(dependencies(*node));
    }
    return order;
  }

  std::string define(const Value& value, bool with_type) {
    const std::string& name = names_[&value] = cat("v", names_.size());
    if (!with_type) return name;
    return cat(name, ": ", value.type.is_sequence ? "sequence of " : "", value.dtype(),
               value.has_rank() ? cat(value.dims()) : "[*]");
  }

  std::string operands(const Values& values) {
    Strings parts;
    for (const Value* value : values) {
      if (!value) {
        parts.emplace_back("_");
      } else {
        parts.push_back(value->constant() ? cat(Attribute(*value->constant())) : names_[value]);
      }
    }
    return join(parts, ", ");
  }

  void print(const Node& node, const std::string& indent) {
    Strings results;
    for (const Value* output : node.outputs()) results.push_back(define(*output, with_types_));
    text += cat(indent, join(results, ", "), " = ", node.op, "(", operands(node.inputs()), ")");
    for (const Attributes::Entry& entry : node.attributes) text += cat(" ", entry.name, "=", entry.value);
    text += "\n";
    for (const Graph* region : node.regions()) {
      text += indent + "region\n";
      print(*region, indent + "  ");
      text += indent + "end\n";
    }
  }

  bool with_types_;
  std::unordered_map<const Value*, std::string> names_;
};

}  // namespace

std::string print_graph(const Graph& graph, bool with_types) {
  Printer printer(with_types);
  printer.print(graph, "");
  return printer.text;
}

}  // namespace pb2onnx
