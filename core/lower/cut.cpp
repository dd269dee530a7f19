// Finds ends that leave the failed nodes out. Each goes with the side on which fewer weights lie: with what comes
// before it, so that its results are inputs, or with what comes after it, so that its operands are outputs.
#include <algorithm>
#include <utility>

#include "lower/lowering.h"

namespace pb2onnx::lower {
namespace {

// A cut that loses more of the weights leaves another model.
constexpr double kLeastKept = 0.75;
// In a graph without weights, a failure must lie within so many nodes of an end, or within a quarter of the way.
constexpr int kNear = 12;

const Node* outermost(const Node* node) {
  while (node->graph()->owner()) node = node->graph()->owner();
  return node;
}

double weights_in(const Node& node) {
  double count = 0;
  for (const Graph* region : node.regions()) {
    for (const Node* inner = region->first(); inner; inner = inner->next()) count += weights_in(*inner);
  }
  if (node.op != "Const") return count;
  const auto& tensor = node.attributes.get<Tensor>("value");
  const bool may_be_learnt = is_floating(tensor.dtype()) || tensor.dtype() == DType::u8 || tensor.dtype() == DType::i8;
  return may_be_learnt && tensor.size() > 1 ? static_cast<double>(tensor.size()) : 0;
}

// A list of TensorFlow 1 passes for a float. What a rebuilt loop or branch gives has lost its name.
bool may_be_end(const Value& value) {
  const DType dtype = value.dtype();
  if (dtype == DType::resource || dtype == DType::variant || is_complex(dtype)) return false;
  const Node* producer = value.producer();
  if (!producer) return true;
  const std::string_view op = producer->op;
  return producer->regions().empty() && op != "TensorArrayV3" && op != "TensorArrayWriteV3" &&
         op != "TensorArrayScatterV3" && op != "TensorArraySplitV3";
}

class CutFinder {
 public:
  CutFinder(const Model& model, const std::vector<Failure>& failures)
      : model_(model), nodes_(model.graph->nodes()), facts_(model.graph->module().node_count()) {
    for (const Failure& failure : failures) facts_[outermost(failure.node)->id()].has_failed = true;
  }

  std::optional<Cut> find() {
    measure();
    if (!choose_sides()) return std::nullopt;
    Cut cut;
    const double kept = choose_inputs(choose_outputs(cut), cut);
    return cut.outputs.empty() || kept < kLeastKept * all_weights_ ? std::nullopt : std::optional(cut);
  }

 private:
  struct Facts {
    int depth = 0;   // from the inputs; 0 for what follows from constants
    int height = 0;  // to the outputs
    // The weights that the node brings in, and the most on any path to it and from it.
    double own = 0;
    double before = 0;
    double after = 0;
    bool has_failed = false;
    bool is_head = false;  // goes with what comes before it
    bool is_tail = false;
    bool is_needed = false;
  };

  Facts& of(const Value* value) { return value->producer() ? facts_[value->producer()->id()] : of_inputs_; }

  void measure() {
    for (const Node* node : nodes_) {
      Facts& facts = facts_[node->id()];
      facts.depth = facts.has_failed ? 1 : 0;
      facts.own = weights_in(*node);
      all_weights_ += facts.own;
      for (const Value* input : dependencies(*node)) {
        const Facts& source = of(input);
        if (source.depth == 0) {
          facts.own = std::max(facts.own, source.own);
        } else {
          facts.depth = std::max(facts.depth, source.depth + 1);
          facts.before = std::max(facts.before, source.before + source.own);
        }
      }
    }
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      const Facts& facts = facts_[(*node)->id()];
      for (const Value* input : dependencies(**node)) {
        of(input).height = std::max(of(input).height, facts.height + 1);
        of(input).after = std::max(of(input).after, facts.after + facts.own);
      }
    }
  }

  bool choose_sides() {
    for (const Node* node : nodes_) {
      Facts& facts = facts_[node->id()];
      for (const Value* input : dependencies(*node)) {
        facts.is_tail |= of(input).is_tail;
        facts.is_head |= of(input).is_head && !may_be_end(*input);
      }
      if (!facts.has_failed || facts.is_tail || facts.is_head) continue;
      const int from_input = facts.depth - 2;
      if (all_weights_ == 0 && std::min(from_input, facts.height) > std::max(kNear, (from_input + facts.height) / 4))
        return false;
      const bool is_early = from_input < facts.height || (from_input <= 0 && facts.height > 0);
      ((facts.before == facts.after ? is_early : facts.before < facts.after) ? facts.is_head : facts.is_tail) = true;
    }
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      if (!facts_[(*node)->id()].is_tail) continue;
      for (const Value* input : dependencies(**node)) {
        if (input->producer() && !may_be_end(*input)) of(input).is_tail = true;
      }
    }
    return true;
  }

  static std::string name_of(const Value* value) { return cat(value->producer()->name, ":", value->output_index()); }

  Values choose_outputs(Cut& cut) {
    Values outputs;
    const auto keep = [&](Value* value, const std::string& name) {
      if (of(value).is_tail || of(value).is_head || std::ranges::count(outputs, value) > 0) return;
      outputs.push_back(value);
      cut.outputs.push_back(name);
    };
    for (size_t i = 0; i < model_.outputs.size() - model_.state.size(); ++i)
      keep(model_.graph->outputs()[i], model_.outputs[i].tensor);
    for (const Node* node : nodes_) {
      if (!facts_[node->id()].is_tail) continue;
      for (Value* input : dependencies(*node)) {
        if (input->producer() && of(input).depth > 0) keep(input, name_of(input));
      }
    }
    return outputs;
  }

  // Returns how many weights are kept. State and decoded inputs come by themselves.
  double choose_inputs(Values waiting, Cut& cut) {
    double kept = 0;
    const auto add = [&](const std::string& name) {
      if (std::ranges::count(cut.inputs, name) == 0) cut.inputs.push_back(name);
    };
    while (!waiting.empty()) {
      const Value* value = waiting.back();
      waiting.pop_back();
      if (value->constant()) continue;
      if (!value->producer()) {
        const Port& port = model_.inputs.at(value->output_index());
        if (!port.saved_value && port.decoded.empty()) add(port.tensor);
      } else if (of(value).is_head) {
        add(name_of(value));
      } else if (!std::exchange(of(value).is_needed, true)) {
        kept += weights_in(*value->producer());
        std::ranges::reverse_copy(dependencies(*value->producer()), std::back_inserter(waiting));
      }
    }
    return kept;
  }

  const Model& model_;
  Nodes nodes_;
  std::vector<Facts> facts_;
  Facts of_inputs_{.depth = 1};
  double all_weights_ = 0;
};

}  // namespace

std::optional<Cut> find_cut(const Model& tensorflow, const std::vector<Failure>& failures) {
  return CutFinder(tensorflow, failures).find();
}

}  // namespace pb2onnx::lower
