// A Merge gives whichever input is alive. So it becomes an If on a predicate that tells its inputs apart, and each
// branch gets the nodes that are alive only under that choice.
#include "read/tf/control_flow/branches.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "read/tf/control_flow/guards.h"
#include "read/tf/control_flow/regions.h"

namespace pb2onnx::tf {
namespace {

Value* add_index(Graph& graph, const Node& merge, size_t index) {
  Node& node = graph.add_node(
      "Const", {}, {{"dtype", DType::i32}, {"value", Tensor::scalar(DType::i32, static_cast<double>(index))}});
  node.name = cat(merge.name, "/index_", index);
  return node.add_output({.dtype = DType::i32});
}

bool tells_index(const Node& merge) { return merge.outputs().size() > 1 && merge.output(1)->is_used(); }

// Gives a Merge's outputs what `results` holds: the value and, where it is used, its input's number.
void resolve_merge(Node& merge, const Values& results) {
  if (results.size() > 1) merge.output(1)->replace_uses_with(results[1]);
  turn_into_identity(merge, results[0]);
}

// One If or Case for Merges that one predicate decides, and of which none needs another.
class BranchBuilder {
 public:
  BranchBuilder(Graph& graph, Guards& guards, size_t predicate, const Nodes& merges)
      : graph_(&graph), guards_(&guards), predicate_(predicate), merges_(merges) {}

  Node& build() {
    const Predicate& predicate = guards_->predicate(predicate_);
    for (size_t i = 0; i < predicate.branch_count; ++i) regions_.push_back(&graph_->module().add_graph(graph_));
    inputs_ = {predicate.value};
    for (size_t i = 0; i < predicate.branch_count; ++i) fill_region(i);

    Node& node = graph_->add_node(predicate.is_index ? "Case" : "If", inputs_);
    node.name = scope_of(*merges_.front());
    node.control_inputs = controls_;
    if (!predicate.is_index) std::ranges::reverse(regions_);
    for (Graph* region : regions_) node.add_region(*region);
    guards_->set(node, guards_->of(*merges_.front()));
    for (Node* merge : merges_) {
      Values results{node.add_output({.dtype = merge->output()->dtype()})};
      if (tells_index(*merge)) results.push_back(node.add_output({.dtype = DType::i32}));
      resolve_merge(*merge, results);
    }
    return node;
  }

 private:
  Value* argument(Value* outer, size_t branch) {
    const auto [slot, is_new] = slots_.try_emplace(outer, inputs_.size() - 1);
    if (is_new) {
      inputs_.push_back(outer);
      for (Graph* region : regions_) region->add_input({.dtype = outer->dtype()});
    }
    return regions_[branch]->inputs()[slot->second];
  }

  void fill_region(size_t branch) {
    Graph& region = *regions_[branch];
    const auto is_open = [this](const Node& node) { return guards_->switches_on(node, predicate_); };
    const auto contains = [&](const Node& node) {
      return is_open(node) || branch_taken(guards_->of(node), predicate_).has_value() || is_undecided(node);
    };
    RegionCopier copier(region, {.contains = contains, .is_open = is_open, .argument = [&](Value* outer) {
                                   return argument(outer, branch);
                                 }});
    Values outputs;
    for (const Node* merge : merges_) {
      const Values results = choose(*merge, branch, copier);
      outputs.insert(outputs.end(), results.begin(), results.end());
    }
    region.set_outputs(outputs);
    controls_.insert(controls_.end(), copier.outer_controls().begin(), copier.outer_controls().end());
  }

  // Whether the node is under, or switches on, another predicate that the branch has yet to decide.
  bool is_undecided(const Node& node) const {
    return std::ranges::any_of(undecided_, [&](size_t other) {
      return guards_->switches_on(node, other) || branch_taken(guards_->of(node), other).has_value();
    });
  }

  // The numbers of the inputs that may be alive in the branch, or of one that certainly is.
  std::vector<size_t> candidates(const Node& merge, size_t branch) {
    std::vector<size_t> numbers;
    for (size_t i = 0; i < merge.inputs().size(); ++i) {
      Guard guard = guards_->of(*merge.input(i));
      if (branch_taken(guard, predicate_).value_or(branch) != branch) continue;
      erase_if(guard, [&](const Choice& choice) {
        return choice.predicate == predicate_ || branch_taken(guards_->of(merge), choice.predicate).has_value();
      });
      if (guard.empty()) return {i};
      for (const Choice& choice : guard) undecided_.push_back(choice.predicate);
      numbers.push_back(i);
    }
    if (numbers.empty()) refuse_control_flow(merge, "has no input for one of its branches");
    return numbers;
  }

  Values choose(const Node& merge, size_t branch, RegionCopier& copier) {
    Graph& region = *regions_[branch];
    const std::vector<size_t> numbers = candidates(merge, branch);
    Values values;
    for (const size_t number : numbers) values.push_back(copier.copy(merge.input(number)));
    Values results{merge_of(region, merge, values)};
    if (!tells_index(merge)) return results;
    Values indices;
    for (size_t i = 0; i < numbers.size(); ++i) {
      indices.push_back(add_index(region, merge, numbers[i]));
      if (numbers.size() == 1) break;
      // The number is alive just when its input is.
      Node& pivot = region.add_node("Identity", {values[i]});
      pivot.add_output(values[i]->type);
      indices.back()->producer()->control_inputs = {&pivot};
    }
    results.push_back(merge_of(region, merge, indices));
    return results;
  }

  static Value* merge_of(Graph& region, const Node& merge, const Values& values) {
    if (values.size() == 1) return values[0];
    Node& rest = region.add_node("Merge", values);
    rest.name = merge.name;
    return rest.add_output({.dtype = values[0]->dtype()});
  }

  Graph* graph_;
  Guards* guards_;
  size_t predicate_;
  Nodes merges_;
  std::vector<Graph*> regions_;
  Values inputs_;
  std::unordered_map<const Value*, size_t> slots_;
  std::vector<size_t> undecided_;
  Nodes controls_;
};

// The Merges of one tf.cond should share an If, so that the work they share is done once. Their scope says which they
// are; since names prove nothing, a group is split where waiting for the rest of it would never end.
class MergeScheduler {
 public:
  struct Group {
    size_t predicate;
    Nodes merges;
  };

  MergeScheduler(const Graph& graph, const Guards& guards) {
    std::map<std::tuple<size_t, Guard, std::string>, size_t> numbers;
    for (Node* node : graph.nodes()) {
      const Nodes sources = predecessors(*node);
      for (const Node* source : sources) successors_[source].push_back(node);
      missing_inputs_[node] = sources.size();
      if (sources.empty()) ready_.push_back(node);
      const auto predicate = is_merge(*node) ? guards.decider_of(*node) : std::nullopt;
      if (!predicate) continue;
      const auto [entry, is_new] =
          numbers.try_emplace({*predicate, guards.of(*node), scope_of(*node)}, waiting_.size());
      if (is_new) waiting_.push_back({.group = {.predicate = *predicate, .merges = {}}});
      group_numbers_[node] = entry->second;
      ++waiting_[entry->second].missing;
    }
  }

  // Each group after those that it needs.
  std::vector<Group> schedule() {
    while (true) {
      while (!ready_.empty()) {
        Node* node = ready_.front();
        ready_.pop_front();
        arrive(*node);
      }
      const auto stalled = std::ranges::find_if(waiting_, [](const Waiting& w) { return !w.group.merges.empty(); });
      if (stalled == waiting_.end()) return std::move(groups_);
      release(stalled->group);
    }
  }

 private:
  struct Waiting {
    Group group;
    size_t missing = 0;
  };

  void arrive(Node& node) {
    const auto number = group_numbers_.find(&node);
    if (number == group_numbers_.end()) {
      finish(node);
      return;
    }
    Waiting& waiting = waiting_[number->second];
    waiting.group.merges.push_back(&node);
    if (--waiting.missing == 0) release(waiting.group);
  }

  void release(Group& group) {
    std::ranges::sort(group.merges, {}, &Node::id);
    for (const Node* merge : group.merges) finish(*merge);
    groups_.push_back(group);
    group.merges.clear();
  }

  void finish(const Node& node) {
    for (Node* next : successors_[&node]) {
      if (--missing_inputs_[next] == 0) ready_.push_back(next);
    }
  }

  std::unordered_map<const Node*, Nodes> successors_;
  std::unordered_map<const Node*, size_t> missing_inputs_;
  std::unordered_map<const Node*, size_t> group_numbers_;
  std::deque<Node*> ready_;
  std::vector<Waiting> waiting_;
  std::vector<Group> groups_;
};

}  // namespace

void rebuild_branches(Graph& graph, Log& log) {
  const Nodes nodes = graph.nodes();
  Guards guards(graph);
  const std::vector<MergeScheduler::Group> groups = MergeScheduler(graph, guards).schedule();
  // Where all of a Merge's inputs are alive at once, TensorFlow may give any.
  for (Node* node : nodes) {
    if (!is_merge(*node) || guards.decider_of(*node)) continue;
    Values results{node->input(0)};
    if (tells_index(*node)) results.push_back(add_index(graph, *node, 0));
    resolve_merge(*node, results);
  }
  for (const auto& [predicate, merges] : groups) {
    const Node& node = BranchBuilder(graph, guards, predicate, merges).build();
    log.note(kRebuildTopic, cat("Rebuilt the Switch and Merge nodes of ", node.name, " as a branch."), {node.name});
  }
  // What is still used has no Merge. TensorFlow gives its data or fails, so giving the data is right.
  for (Node* node : nodes) {
    if (is_switch(*node)) turn_into_identity(*node, node->input(0), node->outputs().size());
  }
}

}  // namespace pb2onnx::tf
