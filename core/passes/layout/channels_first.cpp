// Puts the channels of the model's own inputs and outputs first. The layout sweep then cancels these Transposes
// against those of the first and the last layer.
#include "api/options.h"
#include "ir/model.h"
#include "passes/layout/layout.h"
#include "passes/passes.h"

namespace pb2onnx::passes {
namespace {

constexpr Topic kChannelsFirst{"channels_first"};

bool is_named(const Port& port, const std::string& name) {
  return port.name == name || port.tensor == name || port.name == name + ":0";
}

// The positions of the named ports, each once.
std::vector<size_t> find_ports(const std::vector<Port>& ports, const Strings& names, std::string_view kind) {
  std::vector<size_t> found;
  for (const std::string& name : names) {
    size_t index = 0;
    while (index < ports.size() && !is_named(ports[index], name)) ++index;
    if (index == ports.size()) {
      Strings known;
      for (const Port& port : ports) known.push_back(port.name);
      refuse("unknown-name", cat("The model has no ", kind, " named ", name, " to give its channels first."),
             cat("Its ", kind, "s are: ", join(known, ", "), "."));
    }
    erase(found, index);
    found.push_back(index);
  }
  return found;
}

Ints channels_to_front(const Value* value, const Port& port) {
  if (!value->has_rank() || value->type.is_sequence || value->rank() < 3 || value->rank() > 5) {
    const std::string rank = value->has_rank() ? cat(value->rank()) : "an unknown number of";
    refuse("invalid-option", cat(port.name, " has ", rank, " axes, so its channels cannot go first."),
           "Only a tensor of 3 to 5 axes has a channels-first form. Leave this one out, or give the inputs' shapes.");
  }
  Ints permutation = identity_permutation(value->rank() - 1);
  permutation.insert(permutation.begin() + 1, value->rank() - 1);
  return permutation;
}

}  // namespace

void put_channels_first(Model& model, const Options& options, Rewriter& rewriter) {
  Graph& graph = *model.graph;
  for (const size_t index : find_ports(model.inputs, options.inputs_as_nchw, "input")) {
    Value* input = graph.inputs().at(index);
    const Ints permutation = channels_to_front(input, model.inputs[index]);
    rewriter.attempt(kChannelsFirst, graph.first() ? *graph.first() : graph.exit(), [&] {
      const Dims dims = permuted(input->dims(), permutation);
      layout::relay_in_place(rewriter, input, dims, identity_permutation(input->rank()), inverse(permutation));
      return applied("");
    });
    rewriter.note(kChannelsFirst, LogEntry::Kind::applied,
                  cat("Input ", model.inputs[index].name, " takes its channels first"));
  }
  for (const size_t index : find_ports(model.outputs, options.outputs_as_nchw, "output")) {
    Value* output = graph.outputs().at(index);
    const Ints permutation = channels_to_front(output, model.outputs[index]);
    rewriter.attempt(kChannelsFirst, graph.exit(), [&] {
      rewriter.set_input(graph.exit(), index, rewriter.transpose(output, permutation));
      return applied("");
    });
    rewriter.note(kChannelsFirst, LogEntry::Kind::applied,
                  cat("Output ", model.outputs[index].name, " gives its channels first"));
  }
}

}  // namespace pb2onnx::passes
