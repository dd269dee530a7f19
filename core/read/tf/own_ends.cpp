#include "read/tf/own_ends.h"

#include <algorithm>

#include "read/limits.h"
#include "read/tf/guess/flow.h"
#include "read/tf/guess/likely_outputs.h"
#include "read/tf/main_tensors.h"
#include "support/names.h"

namespace pb2onnx::tf {
namespace {

constexpr Topic kEnds{"find_ends"};

class Chooser {
 public:
  Chooser(const ModelSource& source, const Ends& own, const Options& options, Report& report)
      : source_(source),
        program_(*source.program),
        body_(program_.main()),
        options_(options),
        report_(report),
        tensors_(program_),
        chooser_(tensors_, own, options, report.log),
        ends_(chooser_.ends()) {}

  Ends run() {
    chooser_.choose_outputs();
    if (ends_.outputs.empty()) take_likely_outputs();
    chooser_.choose_inputs();
    for (int i = 0; i < body_.size(); ++i) {
      // No edge can name a node with a colon in its name.
      if (is_input_op(body_[i].op) && body_.find(parse_edge(body_[i].name).node) == i) add_outputs_as_inputs(i);
    }
    for (const std::string& name : options_.ignore_default) chooser_.add_input(with_default(name), true);
    for (const std::string& name : options_.use_default)
      defaults_to_use_.push_back(tensors_.node_of(with_default(name)));
    if (options_.outputs.empty()) take_defaults_if_alone();
    erase_if(ends_.inputs, [&](const End& end) { return is_default_wanted(tensors_.node_of(end)); });
    for (End& input : ends_.inputs) {
      if (is_input_op(body_[tensors_.node_of(input)].op)) input.is_unsized_cut = false;
    }
    return std::move(ends_);
  }

 private:
  void take_likely_outputs() {
    const LikelyOutputs likely = likely_outputs(program_, source_.meta.saver_def().restore_op_name());
    const Strings& found = likely.tensors;
    if (found.empty())
      refuse("no-outputs", "The graph has no tensor that looks like an output.", "Name them with --outputs.");
    for (const std::string& name : found) ends_.outputs.push_back(chooser_.resolve(name, Side::output));
    const std::string took = cat("Took ", some_of(found), found.size() == 1 ? " as the output" : " as the outputs");
    report_.are_outputs_guessed = likely.has_leftovers || !likely.runners_up.empty();
    if (!report_.are_outputs_guessed) {
      report_.log.note(kEnds, took);
      return;
    }
    for (const std::string& name : likely.runners_up) {
      Strings outputs = likely.has_leftovers ? Strings{} : found;
      outputs.push_back(name);
      report_.suggestions.push_back(
          {"outputs", cat("Take ", name, likely.has_leftovers ? " as the output" : " as an output too"), outputs});
    }
    const char* others = likely.runners_up.size() == 1 ? "The runner-up is " : "The runners-up are ";
    report_.log.warn(kEnds, cat(took, ". The file does not name its outputs, so that is a guess. ",
                                likely.runners_up.empty() ? "If it is wrong, name them with --outputs"
                                                          : cat(others, in_words(likely.runners_up)),
                                "."));
  }

  End with_default(const std::string& name) {
    End end = chooser_.resolve(name, Side::input);
    const std::string_view op = body_[tensors_.node_of(end)].op;
    if (op == "PlaceholderWithDefault") return end;
    refuse("invalid-option", cat(name, " has no default: it is a ", op, ", not a PlaceholderWithDefault."),
           "To freeze it, give it a value with --set.");
  }

  bool is_default_wanted(int node) const { return std::ranges::find(defaults_to_use_, node) != defaults_to_use_.end(); }

  void add_outputs_as_inputs(int node) {
    const size_t count = std::max<size_t>(program_.output_types(body_[node]).size(), 1);
    if (ends_.inputs.size() + count > kMaxNodes)
      refuse("too-large", cat("The graph has more inputs than the limit of ", kMaxNodes, "."));
    for (size_t port = 0; port < count; ++port) {
      const std::string tensor = cat(body_[node].name, ":", port);
      chooser_.add_input({tensor, tensor}, false);
    }
  }

  // A model must have something to be fed. A default that is computed from a real input only lets a caller skip that
  // work. Beside a default that is no scalar, a scalar one is taken for a setting.
  void take_defaults_if_alone() {
    if (std::ranges::count(body_, "PlaceholderWithDefault", &NodeDef::op) == 0) return;
    std::vector<bool> is_fed(body_.size());
    std::vector<bool> is_seen(body_.size());
    for (const End& input : ends_.inputs) {
      const int node = tensors_.node_of(input);
      if (is_default_wanted(node)) continue;
      if (input.is_named && !input.value) return;
      is_fed[node] = true;
      is_seen[node] = input.value.has_value();
    }
    const Flow flow(program_);
    const auto is_real_input = [&](int i) {
      return group_of(flow.op(i)) == OpGroup::placeholder || is_decoder_op(flow.op(i));
    };
    const Marks follows_input = reach(flow.nodes_where(is_real_input), flow.value_users);
    std::vector<End> found;
    std::vector<int> waiting;
    for (const End& output : ends_.outputs) waiting.push_back(tensors_.node_of(output));
    while (!waiting.empty()) {
      const int node = waiting.back();
      waiting.pop_back();
      if (node == kNoNode || is_seen[node]) continue;
      is_seen[node] = true;
      if (body_[node].op == "PlaceholderWithDefault" && !is_default_wanted(node) && !follows_input[node]) {
        const std::string tensor = cat(body_[node].name, ":0");
        found.push_back({.name = tensor, .tensor = tensor, .shape = tensors_.declared_shape(body_[node], 0)});
        if (is_fed[node]) return;
        continue;
      }
      if (is_fed[node] || is_decoder_op(body_[node].op)) return;
      for (const InputDef& input : body_[node].inputs) {
        if (!input.is_control()) waiting.push_back(input.source);
      }
    }
    if (found.size() > 1) erase_if(found, [](const End& end) { return end.shape.sizes == Ints{}; });
    if (found.size() != 1) return;
    chooser_.add_input(found.front(), true);
  }

  const ModelSource& source_;
  Program& program_;
  const Body& body_;
  const Options& options_;
  Report& report_;
  MainTensors tensors_;
  EndChooser chooser_;
  Ends& ends_;
  std::vector<int> defaults_to_use_;
};

}  // namespace

Ends choose_ends(const ModelSource& source, const Ends& own, const Options& options, Report& report) {
  return Chooser(source, own, options, report).run();
}

}  // namespace pb2onnx::tf
