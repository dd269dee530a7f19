#include <algorithm>
#include <map>
#include <utility>

#include "read/keras/models.h"
#include "read/limits.h"

namespace pb2onnx::keras {
namespace {

// [layer, call, output], with a call's keywords after it in Keras 2.
bool is_reference(const Config& config) {
  return config.is_list() && config.at(0).kind == Config::Kind::text && config.at(1).is_number();
}

void list_ends(const Config& ends, const std::string& name, std::vector<NamedReference>& found) {
  if (is_reference(ends)) return found.push_back({&ends, name});
  for (const Config* end : ends.ordered())
    list_ends(*end, ends.is_object() && is_reference(*end) ? end->key : "", found);
}

// The calls of a functional model. They are not listed in an order in which they can run.
class Functional {
 public:
  explicit Functional(Call& call) : call_(call) {
    for (const auto& layer : call.layer.parts) {
      Member& member = members_[layer->name];
      if (member.layer) refuse_invalid(cat("it has two layers named ", layer->name));
      member.layer = layer.get();
      for (const Config& node : (*layer->entry)["inbound_nodes"].items)
        member.steps.push_back({layer.get(), arguments_of(node)});
      if (member.steps.empty()) member.steps.push_back({layer.get()});
    }
  }

  Signals run() {
    const auto inputs = ends_of(call_.layer, "input_layers");
    const auto outputs = ends_of(call_.layer, "output_layers");
    if (inputs.size() != call_.inputs().size())
      refuse_invalid(cat("it takes ", inputs.size(), " inputs, and gets ", call_.inputs().size()));
    for (const NamedReference& output : outputs) note_call(*output.reference);
    for_each_reference([&](Step&, Config& reference) { note_call(history_of(reference)); });
    for_each_reference([&](Step& step, Config& reference) { link(step, reference); });
    for (size_t i = 0; i < inputs.size(); ++i) {
      Step& step = step_of(*inputs[i].reference, true);
      step.outputs = {conform(model_input(call_, i), *step.layer)};
    }
    std::vector<Step*> needed;
    for (const NamedReference& output : outputs) {
      Step& last = step_of(*output.reference, true);
      hint_of(last, *output.reference);
      list_up_to(last, needed);
    }
    for (Step* step : by_depth(needed)) {
      if (step->outputs.empty()) write(*step);
    }
    Signals results;
    for (const NamedReference& output : outputs)
      results.push_back(output_of(step_of(*output.reference, true), *output.reference));
    return results;
  }

 private:
  struct Step {
    Layer* layer;
    Arguments arguments{};
    std::vector<Step*> sources{};
    Hints hints{Hint{}};
    Signals outputs{};
    bool is_started = false;
    bool is_listed = false;
    int64_t depth = -1;
  };
  struct Member {
    Layer* layer = nullptr;
    std::deque<Step> steps;
    int64_t first_call = INT32_MAX;
    int64_t depth = 0;
  };

  // Keras 2 lists the tensors of the first argument, each with all the keywords.
  static void take_first_argument(Config& config, Config& keywords) {
    if (!is_reference(config)) {
      for (Config& item : config.items) take_first_argument(item, keywords);
      return;
    }
    if (config.items.size() > 3) keywords = config.items[3];
    config.items.resize(3);
    if (config.at(0).is("_CONSTANT_VALUE")) config = config.items[2];
  }

  static Arguments arguments_of(const Config& node) {
    if (node.has("args")) return {node["args"], node["kwargs"]};
    Arguments arguments;
    Config first = node;
    take_first_argument(first, arguments.keywords);
    arguments.positional.add("", std::move(first));
    return arguments;
  }

  static const Config& history_of(const Config& reference) {
    return reference.is_list() ? reference : reference["config"]["keras_history"];
  }

  template <typename Visit>
  void visit_references(Config& config, const Visit& visit) {
    const bool is_keras2 = is_reference(config) && config.items.size() == 3 && members_.contains(config.at(0).words);
    if (is_keras2 || config["class_name"].is("__keras_tensor__")) return visit(config);
    for (Config& item : config.items) visit_references(item, visit);
  }

  void for_each_reference(const std::function<void(Step&, Config&)>& visit) {
    for (auto& [name, member] : members_) {
      for (Step& step : member.steps) {
        for (Config* group : {&step.arguments.positional, &step.arguments.keywords})
          visit_references(*group, std::function([&](Config& reference) { visit(step, reference); }));
      }
    }
  }

  Member& member_of(const Config& history) {
    const auto found = members_.find(history.at(0).text());
    if (found == members_.end()) refuse_invalid(cat("it has no layer named ", history.at(0).text()));
    return found->second;
  }

  void note_call(const Config& history) {
    Member& member = member_of(history);
    member.first_call = std::min(member.first_call, history.at(1).integer());
  }

  // A model that is a layer may count its own making as its first call: in Keras 2 if it has an input, and in Keras 3
  // only where a functional one gives an output.
  Step& step_of(const Config& history, bool is_end) {
    Member& member = member_of(history);
    int64_t index = history.at(1).integer();
    if (member.layer->is_model())
      index -= !call_.is_keras3() ? member.first_call : is_end && member.layer->kind == "Functional" ? 1 : 0;
    if (member.steps.size() == 1) index = 0;
    if (index < 0 || index >= std::ssize(member.steps)) refuse_invalid(cat("it lacks a call of ", member.layer->name));
    return member.steps[index];
  }

  static Hint& hint_of(Step& source, const Config& history) {
    const int64_t index = history.at(2).integer();
    if (index < 0 || index >= kMaxOutputsOfNode) history.at(2).refuse_value();
    source.hints.resize(std::max<size_t>(source.hints.size(), index + 1));
    return source.hints[index];
  }

  void link(Step& step, const Config& reference) {
    Step& source = step_of(history_of(reference), false);
    step.sources.push_back(&source);
    Hint& hint = hint_of(source, history_of(reference));
    if (reference.is_object()) {
      hint = {&kept_.emplace_back(reference["config"]["shape"]), &kept_.emplace_back(reference["config"]["dtype"])};
    } else if (!hint.shape && step.sources.size() == 1) {
      hint = hint_from_reader(*step.layer);
    }
  }

  static Signal output_of(const Step& step, const Config& history) {
    if (history.at(2).integer() >= std::ssize(step.outputs))
      refuse_invalid(cat("its layer ", step.layer->name, " has no output ", history.at(2).integer()));
    return step.outputs[history.at(2).integer()];
  }

  // Each after those that it reads.
  static void list_up_to(Step& last, std::vector<Step*>& listed) {
    std::vector<Step*> waiting{&last};
    while (!waiting.empty()) {
      Step& step = *waiting.back();
      if (!std::exchange(step.is_started, true)) {
        for (auto source = step.sources.rbegin(); source != step.sources.rend(); ++source) {
          if ((*source)->is_started && !(*source)->is_listed) refuse_invalid("its layers form a cycle");
          waiting.push_back(*source);
        }
        continue;
      }
      if (!std::exchange(step.is_listed, true)) listed.push_back(&step);
      waiting.pop_back();
    }
  }

  // Keras's order: the farthest from the outputs first. It matters where a layer erases its input's mask.
  std::vector<Step*> by_depth(const std::vector<Step*>& listed) {
    std::vector<Step*> met;
    const auto deepen = [&](Step* step, int64_t depth) {
      if (step->depth < 0) met.push_back(step);
      step->depth = std::max(step->depth, depth);
    };
    for (auto step = listed.rbegin(); step != listed.rend(); ++step) {
      int64_t& of_layer = members_.at((*step)->layer->name).depth;
      deepen(*step, of_layer);
      of_layer = (*step)->depth;
      for (Step* source : (*step)->sources) deepen(source, of_layer + 1);
    }
    std::map<int64_t, std::vector<Step*>> levels;
    for (Step* step : met) levels[-step->depth].push_back(step);
    met.clear();
    for (const auto& level : levels) met.insert(met.end(), level.second.begin(), level.second.end());
    return met;
  }

  void write(Step& step) {
    const std::function resolve = [&](Config& reference) {
      reference.tensor = output_of(step_of(history_of(reference), false), history_of(reference));
      reference.kind = Config::Kind::tensor;
      reference.items.clear();
    };
    visit_references(step.arguments.positional, resolve);
    visit_references(step.arguments.keywords, resolve);
    step.outputs = call_member(call_, *step.layer, std::move(step.arguments), step.hints);
  }

  Call& call_;
  std::map<std::string, Member> members_;
  std::deque<Config> kept_;
};

}  // namespace

std::vector<NamedReference> ends_of(const Layer& model, std::string_view side) {
  std::vector<NamedReference> found;
  list_ends((*model.config)[side], "", found);
  return found;
}

Signals functional(Call& call) {
  call.ignore("layers");
  return Functional(call).run();
}

}  // namespace pb2onnx::keras
