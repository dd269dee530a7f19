#include "passes/portable.h"

#include <algorithm>
#include <unordered_map>

#include "ir/op_traits.h"
#include "support/names.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kPortable{"portable"};
constexpr Topic kInputType{"input_type"};

// Every way of sampling one pixel gives that pixel.
Outcome expand_one_pixel(Node& node, Rewriter& rewriter) {
  Value* x = node.input(0);
  Value* y = node.output();
  if (!x->has_rank() || !y->has_rank() || x->rank() != 4 || x->dim(2) != 1 || x->dim(3) != 1) return no_match();
  if (x->dim(0) != y->dim(0) || x->dim(1) != y->dim(1) || node.input(1)) return no_match();
  const auto fixed = fixed_values(std::span(y->dims()).last(2));
  const bool has_last_sizes = node.input(3) && node.attributes.get("axes", Ints{2, 3}) == Ints{2, 3};
  if (!fixed && !has_last_sizes) return no_match();
  rewriter.replace(node, rewriter.expand(x, fixed ? rewriter.ints(*fixed) : node.input(3)));
  return applied("Wrote the Resize of one pixel ({name}) as an Expand");
}

bool only_reads_sizes(const Node& node) { return node.op == "Shape" || node.op == "Size"; }

// The nodes that only move the input's bytes about before one kind of Cast takes them, and those Casts; each after its
// producer. None where anything else sees the bytes.
Nodes way_to_casts(const Value* input) {
  Nodes way;
  std::vector<const Value*> bytes{input};
  DType type = DType::unknown;
  for (size_t i = 0; i < bytes.size(); ++i) {
    for (const Use& use : bytes[i]->uses()) {
      Node& user = *use.node;
      if (use.index != 0 || user.graph() != input->graph()) return {};
      if (user.op == "Cast" && (type == DType::unknown || type == user.output()->dtype())) {
        type = user.output()->dtype();
      } else if (is_one_of(user.op, {"Transpose", "Reshape", "Squeeze", "Unsqueeze", "Identity"})) {
        bytes.push_back(user.output());
      } else if (!only_reads_sizes(user)) {
        return {};
      }
      way.push_back(&user);
    }
  }
  return is_floating(type) ? way : Nodes{};
}

// Several runtimes take uint8 only as an input that is cast at once.
Outcome cast_first(Value* input, const Nodes& way, Rewriter& rewriter) {
  const DType type = (*std::ranges::find(way, "Cast", &Node::op))->output()->dtype();
  std::unordered_map<const Value*, Value*> in_floats{{input, rewriter.cast(input, type)}};
  for (Node* node : way) {
    Value* x = in_floats.at(node->input(0));
    if (node->op == "Cast") {
      rewriter.replace(*node, x);
    } else if (only_reads_sizes(*node)) {
      rewriter.set_input(*node, 0, x);
    } else {
      Values inputs = node->inputs();
      inputs[0] = x;
      rewriter.emit_before(*node);
      in_floats[node->output()] =
          rewriter.emit_typed(node->op, inputs, node->attributes, {{type, node->output()->type.shape}}).output();
    }
  }
  return applied("Cast an input of uint8 before anything else touches it ({name})");
}

size_t input_named(const Model& model, const std::string& name) {
  Strings names;
  for (const Port& port : model.inputs) names.push_back(port.name);
  auto found = std::ranges::find(model.inputs, name, &Port::name);
  if (found == model.inputs.end()) {
    found = std::ranges::find_if(model.inputs,
                                 [&](const Port& port) { return port.tensor == name || port.tensor == name + ":0"; });
  }
  if (found != model.inputs.end()) return found - model.inputs.begin();
  throw Refusal({{.code = "unknown-input",
                  .message = cat("The model has no input named ", name, " to give another type."),
                  .hint = cat("Its inputs are ", some_of(names), "."),
                  .choices = names}});
}

bool is_number(DType dtype) { return is_floating(dtype) || is_integer(dtype) || dtype == DType::boolean; }

DType type_for(const Port& port, const Value& input, const std::string& name) {
  const std::optional<DType> wanted = dtype_named(name);
  if (!wanted || !is_number(*wanted)) {
    refuse("invalid-option", cat("The input ", port.name, " cannot have the type ", name, "."),
           "Name a type of numbers as NumPy does, such as float32, int64, uint8 or bool.");
  }
  if (!is_number(input.dtype()) || port.saved_value) {
    refuse(
        "invalid-option",
        cat("The input ", port.name, port.saved_value ? " is state" : " holds strings", ", so it must keep its type."),
        "Give other types to inputs of numbers only.");
  }
  return *wanted;
}

// The caller feeds values that the old type can hold, so a Cast need not pass through that type.
Outcome retype(Value* input, DType wanted, Rewriter& rewriter) {
  const DType old = std::exchange(input->type.dtype, wanted);
  input->known_contents.reset();
  for (const Use& use : Uses(input->uses())) {
    if (only_reads_sizes(*use.node)) continue;
    if (use.node->op != "Cast") {
      rewriter.set_input(*use.node, use.index, rewriter.cast(input, old));
    } else if (use.node->output()->dtype() == wanted) {
      rewriter.replace(*use.node, input);
    }
  }
  return applied("");
}

}  // namespace

void spell_portably(Rewriter& rewriter) {
  static const std::vector<Rule> rules{{kPortable, {"Resize"}, expand_one_pixel}};
  rewriter.run(rules);
  if (rewriter.skips(kPortable)) return;
  Graph& graph = rewriter.main_graph();
  for (Value* input : graph.inputs()) {
    const Nodes way = input->dtype() == DType::u8 ? way_to_casts(input) : Nodes{};
    if (way.size() < 2) continue;
    rewriter.attempt(kPortable, *way[0], [&] {
      rewriter.emit_before(*graph.first());
      return cast_first(input, way, rewriter);
    });
  }
}

void retype_inputs(Model& model, const Options& options, Rewriter& rewriter) {
  Graph& graph = *model.graph;
  for (const auto& [name, type_name] : options.input_types) {
    const size_t index = input_named(model, name);
    Value* input = graph.inputs()[index];
    const DType old = input->dtype();
    const DType wanted = type_for(model.inputs[index], *input, type_name);
    if (wanted == old) continue;
    rewriter.attempt(kInputType, graph.first() ? *graph.first() : graph.exit(),
                     [&] { return retype(input, wanted, rewriter); });
    rewriter.note(kInputType, LogEntry::Kind::applied,
                  cat("Input ", model.inputs[index].name, " takes ", wanted, " in place of ", old));
  }
}

}  // namespace pb2onnx::passes
