// A graph that was pruned ends in its outputs. Any other also ends in what training, saving and watching left behind.
#include "read/tf/guess/likely_outputs.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "read/tf/guess/network.h"

namespace pb2onnx::tf {
namespace {

constexpr size_t kMostRunnersUp = 5;

bool has(const NodeList& nodes, int node) { return std::ranges::find(nodes, node) != nodes.end(); }

class Guesser {
 public:
  explicit Guesser(Program& program) : flow_(program), is_awaited_(flow_.size()) {
    for (int i = 0; i < flow_.size(); ++i) {
      for (const InputDef& input : flow_[i].inputs) {
        if (input.is_control() && input.source != kNoNode) is_awaited_[input.source] = true;
      }
    }
  }

  LikelyOutputs run(std::string_view restore_op) {
    chosen_ = flow_.nodes_where([&](int i) { return flow_.users[i].empty() && !is_awaited_[i] && may_be_output(i); });
    narrow([&](int i) { return !is_loose_end(i); });
    const NodeList gradients = gradients_alone();
    chosen_.insert(chosen_.end(), gradients.begin(), gradients.end());
    const bool has_leftovers = gradients.empty() && holds_leftovers();
    if (has_leftovers) {
      choose_in(find_network(flow_, restore_op));
    } else {
      runners_up_ = flow_.nodes_where([&](int i) { return is_hidden_prediction(i); });
    }
    if (chosen_.empty())
      chosen_ = flow_.nodes_where([&](int i) { return flow_.users[i].empty() && !flow_.is_chore(i); });
    std::ranges::sort(chosen_);
    LikelyOutputs likely{.has_leftovers = has_leftovers};
    for (const int node : chosen_) {
      for (const int port : flow_.plain_ports(node)) likely.tensors.push_back(cat(flow_[node].name, ":", port));
    }
    for (const int node : runners_up_) {
      const std::string tensor = cat(flow_[node].name, ":0");
      if (likely.runners_up.size() < kMostRunnersUp && !has(chosen_, node) &&
          std::ranges::count(likely.runners_up, tensor) == 0)
        likely.runners_up.push_back(tensor);
    }
    return likely;
  }

 private:
  bool may_be_output(int node) const {
    const std::string_view op = flow_.op(node);
    if (const OpSpec* spec = flow_.program().spec(flow_[node].op); spec && spec->outputs.empty()) return false;
    if (op == "Identity" && flow_.op(flow_.input(node, 0)) == "Switch") return false;
    return !flow_.is_chore(node) && !is_input_op(op) && !is_variable_op(op) &&
           !is_one_of(op, {"Const", "PlaceholderWithDefault", "Switch", "Enter", "NextIteration", "LoopCond"}) &&
           !flow_.plain_ports(node).empty();
  }

  // A graph that was never pruned has unused nodes in its branches, an Exit for each loop's counter, and an Identity
  // for each variable of a While, whose result is then one that the graph goes on from.
  bool is_loose_end(int node) const {
    if (flow_.nesting(node) > 0) return true;
    const int loop = flow_.op(node) == "Identity" && !flow_.is_named(node) ? flow_.input(node, 0) : kNoNode;
    const bool leaves_while = region_op(flow_.op(loop)) == "While";
    if (!leaves_while && flow_.op(node) != "Exit") return false;
    if (flow_.program().output_types(flow_[node]) == DTypes{DType::i32}) return true;
    return leaves_while && std::ranges::any_of(flow_.users[loop], [&](int user) { return !flow_.users[user].empty(); });
  }

  // The mean of a comparison with an ArgMax, which frozen graphs often keep.
  bool is_accuracy(int node) const {
    const int equal = flow_.input(flow_.input(node, 0), 0);
    return flow_.op(node) == "Mean" && flow_.op(equal) == "Equal" &&
           (flow_.op(flow_.input(equal, 0)) == "ArgMax" || flow_.op(flow_.input(equal, 1)) == "ArgMax");
  }

  bool holds_leftovers() const {
    const auto is_leftover = [&](int i) {
      const std::string_view op = flow_.op(i);
      if (is_variable_op(op)) return true;
      if (is_accuracy(i) || group_of(op) == OpGroup::cross_entropy) return chosen_.size() > 1 || is_accuracy(i);
      return flow_.users[i].empty() && !is_awaited_[i] && op != "NoOp" && flow_.is_chore(i);
    };
    return !flow_.nodes_where(is_leftover).empty();
  }

  // A frozen graph that ends in nothing else is there to give gradients, as of a saliency map.
  NodeList gradients_alone() const {
    const auto learns = [&](int i) { return is_variable_op(flow_.op(i)) || is_assignment_op(flow_.op(i)); };
    if (!chosen_.empty() || !flow_.nodes_where(learns).empty()) return {};
    return flow_.nodes_where([&](int i) { return flow_.users[i].empty() && !is_awaited_[i] && flow_.is_backward(i); });
  }

  // Probabilities that are no end of the graph, because a class is picked from them or a second head takes them.
  bool is_hidden_prediction(int node) const {
    if (flow_.op(node) != "Softmax" || flow_.nesting(node) > 0) return false;
    const auto is_weight = [&](int i) {
      return flow_.op(flow_.op(i) == "Identity" ? flow_.input(i, 0) : i) == "Const";
    };
    return std::ranges::any_of(flow_.value_users[node], [&](int user) {
      const std::string_view op = flow_.op(user);
      return is_one_of(op, {"ArgMax", "TopKV2"}) || (op == "MatMul" && is_weight(flow_.input(user, 1))) ||
             (flow_.is_named(node) && !is_one_of(op, {"Identity", "Reshape"}) && !is_layer_op(op));
    });
  }

  // Keeps the chosen nodes that pass the test, if any does, and returns the others.
  template <typename Test>
  NodeList narrow(Test test) {
    NodeList passed;
    NodeList others;
    for (const int node : chosen_) (test(node) ? passed : others).push_back(node);
    if (passed.empty()) return {};
    chosen_ = std::move(passed);
    return others;
  }

  bool is_top_level(int node) const { return flow_[node].name.find('/') == std::string_view::npos; }
  bool is_labelled(int node) const {
    return flow_.is_named(node) && (is_top_level(node) || flow_.op(node) == "Identity");
  }
  // Nothing but a name is gained by such a node.
  bool is_declared(int node) const {
    return flow_.op(node) == "Identity" && is_top_level(node) && flow_.is_named(node);
  }

  bool is_called_output(int node) const {
    std::string name(flow_[node].name);
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return is_one_of(name, {"output", "outputs", "output_node"});
  }

  // Of the arithmetic of a loss or a metric, where that is left unused.
  bool is_scrap(int node) const {
    return !is_labelled(node) &&
           is_one_of(flow_.op(node), {"Log", "Neg", "Square", "Sum", "Mean", "Max", "Min", "Sqrt", "Unpack"});
  }

  bool is_sound(const Network& network, int node) const {
    return network.is_sound[node] && network.follows_input[node] && flow_.nesting(node) <= 0;
  }

  void choose_in(const Network& network) {
    const NodeList sinks = chosen_;
    const NodeList predictions = find_predictions(flow_, network);
    erase_if(chosen_, [&](int i) {
      if (!is_sound(network, i)) return true;
      if (is_declared(i)) return false;
      return !network.is_data[i] || (network.trains && (!network.follows_layer[i] || is_scrap(i)));
    });
    NodeList passed_over;
    if (std::ranges::any_of(chosen_, [&](int i) { return is_declared(i) && network.follows_layer[i]; })) {
      passed_over = narrow([&](int i) { return is_labelled(i) && is_top_level(i); });
    } else if (network.trains) {
      std::ranges::copy_if(chosen_, std::back_inserter(passed_over), [&](int i) { return !network.is_head[i]; });
      erase_if(chosen_, [&](int i) { return !network.is_head[i] && !(is_labelled(i) && network.follows_layer[i]); });
    }
    // An end before the last layers, such as an embedding, does not stand for the prediction.
    const bool has_head = std::ranges::any_of(chosen_, [&](int i) { return network.is_head[i]; });
    if (!has_head && (network.trains || chosen_.empty()))
      chosen_.insert(chosen_.end(), predictions.begin(), predictions.end());
    if (chosen_.empty()) chosen_ = last_of(network);
    if (chosen_.empty()) chosen_ = sinks;
    if (network.trains) {
      for (const int copy : spare_copies(flow_, network, chosen_)) {
        if (!is_labelled(copy)) erase(chosen_, copy);
        passed_over.push_back(copy);
      }
      add_declared_steps(network);
      add_fellow_results(network);
    }
    find_runners_up(network, predictions, passed_over);
  }

  void find_runners_up(const Network& network, const NodeList& predictions, const NodeList& passed_over) {
    runners_up_ = predictions;
    const auto is_worth_naming = [&](int i) {
      return is_sound(network, i) && network.follows_layer[i] && may_be_output(i) &&
             (is_hidden_prediction(i) || (network.is_head[i] && is_labelled(i)));
    };
    std::ranges::copy(flow_.nodes_where(is_worth_naming), std::back_inserter(runners_up_));
    std::ranges::copy_if(passed_over, std::back_inserter(runners_up_), [&](int i) { return network.follows_layer[i]; });
  }

  // What the author called the output is one, even where a bias is still added to it.
  void add_declared_steps(const Network& network) {
    NodeList operands;
    for (int i = 0; i < flow_.size(); ++i) {
      if (network.is_layer[i] && network.is_sound[i] && is_layer_op(flow_.op(i)) && flow_.op(i) != "BiasAdd")
        std::ranges::copy(flow_.value_sources[i], std::back_inserter(operands));
    }
    const Marks is_hidden = reach(operands, flow_.value_sources);
    for (const int node : flow_.nodes_where([&](int i) {
           return network.is_sound[i] && network.follows_layer[i] && !is_hidden[i] && is_called_output(i);
         })) {
      if (!has(chosen_, node) && may_be_output(node) && flow_.nesting(node) <= 0) chosen_.push_back(node);
    }
  }

  // A branch gives its results together, as a Viterbi search does its tags and their score, of which a metric uses one.
  void add_fellow_results(const Network& network) {
    const auto branch_of = [&](int i) {
      return flow_.op(i) == "Merge" ? flow_[i].name.substr(0, flow_[i].name.rfind('/')) : "";
    };
    std::set<std::string_view> branches;
    for (const int node : chosen_) branches.insert(branch_of(node));
    branches.erase("");
    for (const int node :
         flow_.nodes_where([&](int i) { return network.is_head[i] && branches.contains(branch_of(i)); })) {
      if (!has(chosen_, node)) chosen_.push_back(node);
    }
  }

  // The sound nodes that only unsound ones and chores use.
  NodeList last_of(const Network& network) const {
    const auto is_candidate = [&](int i) { return is_sound(network, i) && network.is_head[i] && may_be_output(i); };
    return flow_.nodes_where(
        [&](int i) { return is_candidate(i) && std::ranges::none_of(flow_.value_users[i], is_candidate); });
  }

  Flow flow_;
  Marks is_awaited_;  // by a control edge
  NodeList chosen_;
  NodeList runners_up_;
};

}  // namespace

LikelyOutputs likely_outputs(Program& program, std::string_view restore_op) { return Guesser(program).run(restore_op); }

}  // namespace pb2onnx::tf
