#include "lower/lowering.h"

#include <algorithm>
#include <stdexcept>

#include "ir/logged.h"

namespace pb2onnx::lower {
namespace {

constexpr Topic kFolding{"constant_folding"};
constexpr Topic kNoOps{"no_ops"};
constexpr Topic kInputRank{"input_rank"};

Problem missing_translator(const Node& node) {
  // A reader has said why: see Sketch::refused_op.
  const Strings own = node.op.starts_with('?') ? node.attributes.get<Strings>("_problem", {}) : Strings();
  if (own.size() == 3) return {own[0], own[1], own[2]};
  const std::string_view reason = translators().why_impossible(node.op);
  return {"unsupported-op",
          reason.empty() ? cat("The op ", node.op, " is not supported.")
                         : cat("The op ", node.op, " is not supported: ", reason, "."),
          "Cut the graph around it with --inputs or --outputs, or keep it as a custom op with --custom-ops."};
}

bool has_translator(const OpEntry* entry) { return entry && (entry->translate || entry->translate_complex); }

bool is_plain(DType dtype) { return is_floating(dtype) || is_integer(dtype) || dtype == DType::boolean; }

// ONNX has the type of a graph's end, or there is no model to give.
void require_plain_end(const Port& port, DType dtype) {
  if (is_plain(dtype) || dtype == DType::string) return;
  refuse("unsupported-type", cat(port.name, " is of type ", dtype, ", which an ONNX model cannot take or give."),
         "Name other tensors with --inputs and --outputs.");
}

// Gives TensorFlow's inputs the ranks that translators found. True if there were any.
bool adopt_ranks(const Model& tensorflow, const Graph& lowered) {
  bool found_any = false;
  for (size_t i = 0; i < lowered.inputs().size(); ++i) {
    Value& input = *tensorflow.graph->inputs()[i];
    if (input.has_rank() || !lowered.inputs()[i]->has_rank()) continue;
    input.type.shape = sizes_of_input(tensorflow, i, lowered.inputs()[i]->dims().size());
    found_any = true;
  }
  return found_any;
}

}  // namespace

std::vector<Lowered> Lowering::lower_graph(const Graph& source, std::vector<Lowered> arguments, Graph& into) {
  if (arguments.size() != source.inputs().size())
    refuse_invalid("A function is called with the wrong number of inputs.");
  if (lowered_.empty()) lowered_.resize(source.module().value_count());
  const auto look_up = [&](const Values& values) {
    std::vector<Lowered> found;
    found.reserve(values.size());
    for (Value* value : values)
      found.push_back(value && !value->constant() ? lowered_.at(value->id()) : Lowered(value));
    return found;
  };
  for (size_t i = 0; i < arguments.size(); ++i) lowered_.at(source.inputs()[i]->id()) = std::move(arguments[i]);
  for (const Node* node = source.first(); node; node = node->next()) {
    std::vector<Lowered> outputs = lower_node(*node, look_up(node->inputs()), into);
    outputs.resize(node->outputs().size());
    for (size_t i = 0; i < outputs.size(); ++i) lowered_.at(node->output(i)->id()) = std::move(outputs[i]);
  }
  return look_up(source.outputs());
}

std::vector<Lowered> Lowering::lower_node(const Node& node, const std::vector<Lowered>& inputs, Graph& into) {
  try {
    std::vector<Lowered> outputs = translate(node, inputs, into);
    if (log_.keeps_rewrites()) log_if_vanished(node, inputs, outputs);
    return outputs;
  } catch (const MissingInput&) {
    // Its regions were not reached, and the user should still hear of every op that we lack.
    for (const Graph* region : node.regions()) {
      for (const Node* inner : region->all_nodes()) {
        if (!translators().find(inner->op)) fail(*inner, missing_translator(*inner));
      }
    }
  } catch (const Refusal& refusal) {
    Problem problem = refusal.problems().front();
    if (problem.code != "unsupported-op" && !node.op.starts_with('?'))
      problem.message = cat("Cannot convert ", node.op, ": ", problem.message);
    if (!problem.message.ends_with('.')) problem.message += '.';
    fail(node, std::move(problem));
  } catch (const std::out_of_range&) {
    // Translators read the graph's lists with at(), so that one that is too short ends up here.
    fail(node, {"invalid-graph", cat("Cannot convert ", node.op, ": its inputs or attributes do not fit it."),
                "If TensorFlow runs this graph, this is a fault in pb2onnx. Please report it."});
  }
  return {};
}

std::vector<Lowered> Lowering::translate(const Node& node, const std::vector<Lowered>& inputs, Graph& into) {
  const OpEntry* entry = translators().find(node.op);
  const auto keep_as_custom = [&] {
    OpContext op(*this, into, node, inputs);
    return pass_through(op, options_).items;
  };
  if (options_.custom_ops.contains(node.op)) return keep_as_custom();
  try {
    if (!has_translator(entry)) throw Refusal({missing_translator(node)});
    const auto holds_complex = [](const Value* value) { return value && is_complex(value->dtype()); };
    const bool is_real =
        std::ranges::none_of(node.inputs(), holds_complex) && std::ranges::none_of(node.outputs(), holds_complex);
    if (is_real ? !entry->translate : entry->translate_complex != nullptr)
      return run(entry->translate_complex, node, inputs, into);
    if (!is_real && entry->works_on_each_part) return run_on_each_part(entry->translate, node, inputs, into);
    if (!is_real && node.regions().empty() && std::ranges::none_of(node.inputs(), holds_complex)) {
      refuse("unsupported-case", "its result is complex.");
    }
    return run(entry->translate, node, inputs, into);
  } catch (const Refusal& refusal) {
    if (!options_.continue_on_error || !refusal.problems()[0].code.starts_with("unsupported") ||
        !node.regions().empty())
      throw;
    return keep_as_custom();
  }
}

std::vector<Lowered> Lowering::run(Translator translator, const Node& node, std::vector<Lowered> inputs, Graph& into) {
  OpContext op(*this, into, node, std::move(inputs));
  const size_t earlier_failures = failures_.size();
  std::vector<Lowered> outputs = translator(op).items;
  for (const Attributes::Entry& entry : node.attributes) {
    if (entry.must_be_read && std::ranges::count(op.read_, &entry.value) == 0) {
      op.unsupported(cat("its attribute ", entry.name, " = ", cat(entry.value).substr(0, 80), " is not supported"));
    }
  }
  outputs.resize(node.outputs().size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const DType dtype = real_type(node.output(i)->dtype());
    for (Value** part : {&outputs[i].value, &outputs[i].imaginary}) {
      if (*part && is_plain(dtype) && !(*part)->type.is_sequence) *part = op.cast(*part, dtype);
    }
    const bool is_explained =
        failures_.size() > earlier_failures || std::ranges::any_of(op.inputs_, &Lowered::is_empty);
    if (outputs[i].is_empty() && op.wants(i) && !is_explained) {
      fail(node, {"unsupported-case", cat("Cannot convert ", node.op, ": its output ", i, " is not supported.")});
    }
  }
  return outputs;
}

std::vector<Lowered> Lowering::run_on_each_part(Translator translator, const Node& node,
                                                const std::vector<Lowered>& inputs, Graph& into) {
  std::vector<Lowered> reals = inputs;
  std::vector<Lowered> imaginaries = inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].imaginary) continue;
    reals[i] = inputs[i].value;
    imaginaries[i] = inputs[i].imaginary;
  }
  reals = run(translator, node, std::move(reals), into);
  imaginaries = run(translator, node, std::move(imaginaries), into);
  for (size_t i = 0; i < reals.size(); ++i) {
    if (is_complex(node.output(i)->dtype())) reals[i].imaginary = imaginaries[i].value;
  }
  return reals;
}

void Lowering::fail(const Node& node, Problem problem) {
  problem.node = node.name;
  problem.op = node.op;
  failures_.push_back({&node, std::move(problem)});
}

void Lowering::log_if_vanished(const Node& node, const std::vector<Lowered>& inputs,
                               const std::vector<Lowered>& outputs) {
  if (inputs.empty() || outputs.size() != 1 || !outputs[0].value || outputs[0].imaginary != inputs[0].imaginary) return;
  const bool does_nothing = outputs[0].value == inputs[0].value;
  if (!does_nothing && !outputs[0].value->constant()) return;
  log_.add({does_nothing ? kNoOps : kFolding,
            LogEntry::Kind::applied,
            does_nothing ? cat("Removed ", node.op, " (", node.name, "), which does not change its input")
                         : cat("Computed ", node.op, " (", node.name, ") in advance"),
            {node.name},
            {logged(node)}});
}

Model lower_model(const Model& tensorflow, const Options& options, Log& log) {
  const Graph& source = *tensorflow.graph;
  const size_t log_size = log.entries().size();
  Model model = tensorflow;
  model.graph = &source.module().add_graph();
  std::vector<Lowered> arguments;
  for (size_t i = 0; i < source.inputs().size(); ++i) {
    require_plain_end(model.inputs[i], source.inputs()[i]->dtype());
    arguments.emplace_back(model.graph->add_input(source.inputs()[i]->type));
  }
  Lowering lowering(options, log);
  const std::vector<Lowered> results = lowering.lower_graph(source, std::move(arguments), *model.graph);

  // The nodes before the one that fixed a rank were translated without it.
  if (adopt_ranks(tensorflow, *model.graph)) {
    model.graph->clear();
    log.truncate(log_size);
    log.note(kInputRank, "Gave each input without a declared shape the rank that its consumers need");
    return lower_model(tensorflow, options, log);
  }
  if (std::ranges::any_of(results, &Lowered::is_empty)) throw Refusal(to_problems(lowering.failures(), tensorflow));

  Values outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].value) {
      throw Refusal({{.code = "unsupported-type",
                      .message = cat("The output ", model.outputs[i].name,
                                     " is a list or a table, which an ONNX model cannot give."),
                      .hint = "Name the tensor that is made from it as the output.",
                      .node = model.outputs[i].tensor.substr(0, model.outputs[i].tensor.rfind(':'))}});
    }
    const bool is_tensor = !results[i].imaginary;
    require_plain_end(model.outputs[i], is_tensor ? results[i].value->dtype() : source.outputs()[i]->dtype());
    outputs.push_back(results[i].tensor());
  }
  model.graph->set_outputs(outputs);
  model.graph->erase_dead_nodes();
  return model;
}

}  // namespace pb2onnx::lower
