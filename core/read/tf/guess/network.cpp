// A training graph is a network, and things that judge it. The judging starts where a value of the network meets the
// labels, is summed over the batch, or enters a GAN's critic. What is left is sound, and the predictions lie at its
// end.
#include "read/tf/guess/network.h"

#include <algorithm>
#include <map>

#include "read/limits.h"

namespace pb2onnx::tf {
namespace {

// Each costs a walk of the graph.
constexpr size_t kMostTargets = 256;

bool is_total_op(std::string_view op) { return is_one_of(op, {"Sum", "Mean", "L2Loss"}); }
bool is_look_up(std::string_view op) { return is_one_of(op, {"Gather", "GatherV2", "ResourceGather"}); }

class Analysis {
 public:
  Analysis(const Flow& flow, std::string_view restore_op)
      : flow_(flow), restore_op_(restore_op), order_(flow.order()), earlier_(flow.size()) {
    for (int i = 0; i < flow.size(); ++i) {
      earlier_[i] = flow.earlier(i);
    }
  }

  Network run() {
    const NodeList backward = flow_.nodes_where([&](int i) { return flow_.is_backward(i); });
    net_.trains = !backward.empty();
    net_.is_backward = reach(backward, flow_.users);
    feeds_backward_ = reach(backward, flow_.value_sources);
    const NodeList sources = flow_.nodes_where([&](int i) { return flow_.is_source(i); });
    net_.follows_input = reach(sources, flow_.users);
    net_.is_data = reach(sources, flow_.value_users);
    find_layers();
    find_sound_nodes();
    find_heads();
    return std::move(net_);
  }

 private:
  bool any_of(const NodeList& nodes, const Marks& marks) const {
    return std::ranges::any_of(nodes, [&](int i) { return marks[i]; });
  }

  NodeList marked(const Marks& marks) const {
    return flow_.nodes_where([&](int i) { return marks[i]; });
  }

  // Of a graph with variables, only those count: a frozen network in it, as for a perceptual loss, is not the model.
  void find_layers() {
    const bool has_variables = !flow_.nodes_where([&](int i) { return is_variable_op(flow_.op(i)); }).empty();
    variable_of_.assign(flow_.size(), kNoNode);
    net_.is_layer.resize(flow_.size());
    for (const int i : order_) {
      const std::string_view op = flow_.op(i);
      if (net_.is_backward[i] || flow_.is_chore(i) || (is_total_op(op) && !net_.is_data[i])) continue;
      if (is_variable_op(op)) variable_of_[i] = i;
      bool has_weights = false;
      for (const int source : earlier_[i]) {
        const bool is_weight = has_variables ? variable_of_[source] != kNoNode : !net_.follows_input[source];
        if (!is_weight || net_.is_data[source] || (is_look_up(op) && source != flow_.input(i, 0))) continue;
        if (!has_weights) variable_of_[i] = variable_of_[source];
        has_weights = true;
      }
      // A Switch only lets a weight into a branch.
      if (is_switching_op(op) && variable_of_[i] != kNoNode && !net_.is_data[earlier_[i].front()])
        net_.is_data[i] = false;
      if (net_.is_data[i] && variable_of_[i] != kNoNode && !any_of(earlier_[i], net_.is_data)) net_.is_data[i] = false;
      net_.is_layer[i] = has_weights && net_.is_data[i] && !is_switching_op(op) && (has_variables || is_layer_op(op));
    }
    layers_ = marked(net_.is_layer);
    net_.follows_layer = layers_.empty() ? net_.is_data : reach(layers_, flow_.value_users);
    feeds_layer_ = reach(layers_, flow_.value_sources);
  }

  bool is_scalar(int node) const {
    const DeclaredShape scalar{Ints{}};
    return flow_.program().attribute(flow_[node], "_output_shapes") == Attribute(DeclaredShapes{scalar});
  }

  // A sum over the batch that no layer uses, as it would a batch norm's.
  bool is_total(int node) const {
    if (!is_total_op(flow_.op(node)) || feeds_layer_[node]) return false;
    const int axes = flow_.input(node, 1);
    if (axes == kNoNode || flow_.op(axes) == "Range" || is_scalar(node)) return true;
    const auto value = flow_.op(axes) == "Const" ? flow_.program().attribute(flow_[axes], "value") : std::nullopt;
    const Tensor* tensor = value ? std::get_if<Tensor>(&value->variant()) : nullptr;
    return tensor && is_integer(tensor->dtype()) && tensor->size() <= kMaxRank &&
           std::ranges::count(tensor->to_ints(), 0) > 0;
  }

  // The nodes where a value of the network is compared with one that no layer has touched.
  NodeList comparisons(const Marks& is_scored) const {
    return flow_.nodes_where([&](int i) {
      const std::string_view op = flow_.op(i);
      if (net_.is_backward[i] || feeds_layer_[i] || !is_scored[i] || is_switching_op(op)) return false;
      if (is_one_of(op, {"Add", "AddV2", "ConcatV2", "Reshape", "ResizeBilinear", "ResizeNearestNeighbor"}))
        return false;
      return any_of(earlier_[i], net_.follows_layer) &&
             std::ranges::any_of(earlier_[i], [&](int source) { return net_.is_raw(source); });
    });
  }

  bool is_queue(int node) const {
    return is_input_op(flow_.op(node)) && group_of(flow_.op(node)) != OpGroup::placeholder;
  }

  // A queue yields the labels beside the data: at the ports that are compared, and lead to no layer.
  void add_users_of_labels(int queue, const Marks& is_compared, const NodeList& compared, NodeList& labels) const {
    std::map<int, NodeList> users;
    for (const int user : flow_.value_users[queue]) {
      for (const InputDef& input : flow_[user].inputs) {
        if (input.source == queue && !input.is_control()) users[parse_edge(input.text).port].push_back(user);
      }
    }
    const auto compares = [&](int i) { return is_compared[i] || std::ranges::binary_search(compared, i); };
    for (const auto& [port, nodes] : users) {
      if (!any_of(nodes, feeds_layer_) && std::ranges::any_of(nodes, compares))
        labels.insert(labels.end(), nodes.begin(), nodes.end());
    }
  }

  // The inputs that the network is compared with. Targets are those that a layer takes too: what a decoder is fed
  // while it learns, but also an autoencoder's picture.
  void find_labels(const NodeList& compared, NodeList& labels, NodeList& targets) const {
    NodeList operands;
    for (const int node : compared)
      std::ranges::copy_if(earlier_[node], std::back_inserter(operands), [&](int i) { return net_.is_raw(i); });
    const Marks is_compared = reach(operands, flow_.value_sources);
    for (int i = 0; i < flow_.size(); ++i) {
      if (is_compared[i] && group_of(flow_.op(i)) == OpGroup::placeholder)
        (feeds_layer_[i] ? targets : labels).push_back(i);
      if (is_compared[i] && is_queue(i)) add_users_of_labels(i, is_compared, compared, labels);
    }
  }

  // A critic's first layer learns both from real data and after other layers, the generator's. So do a recurrent cell
  // and each of two generators that undo each other, but their first use leads to a later one.
  NodeList critics() const {
    std::vector<int> depth(flow_.size());
    std::map<int, NodeList> sharers;
    for (const int i : order_) {
      for (const int source : earlier_[i]) depth[i] = std::max(depth[i], depth[source]);
      if (!net_.is_layer[i]) continue;
      ++depth[i];
      if (variable_of_[i] != kNoNode && !is_look_up(flow_.op(i))) sharers[variable_of_[i]].push_back(i);
    }
    const auto is_on_real = [&](int i) { return depth[i] == 1 && feeds_backward_[i]; };
    const auto is_on_fakes = [&](int i) { return depth[i] > 1 && feeds_backward_[i]; };
    std::erase_if(sharers, [&](const auto& entry) {
      return std::ranges::none_of(entry.second, is_on_real) || std::ranges::none_of(entry.second, is_on_fakes);
    });
    NodeList later;
    for (const auto& [variable, layers] : sharers) std::ranges::copy_if(layers, std::back_inserter(later), is_on_fakes);
    const Marks leads_to_later = reach(later, flow_.value_sources);
    NodeList found;
    for (const auto& [variable, layers] : sharers) {
      if (std::ranges::none_of(layers, [&](int i) { return depth[i] == 1 && leads_to_later[i]; }))
        found.insert(found.end(), layers.begin(), layers.end());
    }
    return found;
  }

  NodeList unsaved_variables() const {
    const int restorer = flow_.program().main().find(parse_edge(restore_op_).node);
    if (restorer == kNoNode) return {};
    Links sources(flow_.size());
    for (int i = 0; i < flow_.size(); ++i) {
      for (const InputDef& input : flow_[i].inputs) {
        if (input.source != kNoNode) sources[i].push_back(input.source);
      }
    }
    const Marks is_restored = reach({restorer}, sources);
    return flow_.nodes_where([&](int i) { return is_variable_op(flow_.op(i)) && !is_restored[i]; });
  }

  // Takes what follows the nodes from the sound ones, unless no layer would be left.
  bool rule_out(const NodeList& nodes, const Links& links) {
    if (nodes.empty()) return true;
    const Marks follows = reach(nodes, links);
    const auto stays = [&](int i) { return net_.is_sound[i] && !follows[i]; };
    if (!layers_.empty() && std::ranges::none_of(layers_, stays)) return false;
    for (int i = 0; i < flow_.size(); ++i) net_.is_sound[i] = stays(i);
    return true;
  }

  void find_sound_nodes() {
    net_.is_sound = net_.is_backward;
    net_.is_sound.flip();
    NodeList scores = flow_.nodes_where([&](int i) { return is_loss_op(flow_.op(i)) && !feeds_layer_[i]; });
    const NodeList totals = flow_.nodes_where([&](int i) { return is_total(i); });
    if (net_.trains) scores.insert(scores.end(), totals.begin(), totals.end());
    rule_out(scores, flow_.users);
    rule_out(flow_.nodes_where([&](int i) { return group_of(flow_.op(i)) == OpGroup::summary; }), flow_.users);
    rule_out(unsaved_variables(), flow_.users);
    rule_out(critics(), flow_.users);

    scores.insert(scores.end(), totals.begin(), totals.end());
    Marks is_scored = reach(scores, flow_.value_sources);
    for (int i = 0; i < flow_.size(); ++i)
      is_scored[i] =
          is_scored[i] || feeds_backward_[i] || (net_.trains && is_one_of(flow_.op(i), {"Equal", "NotEqual"}));
    const NodeList compared = comparisons(is_scored);
    NodeList labels;
    NodeList targets;
    find_labels(compared, labels, targets);
    if (!rule_out(labels, flow_.users)) rule_out(labels, flow_.value_users);
    // Where the network is built twice, the copy that a queue feeds is for training.
    std::ranges::copy(flow_.nodes_where([&](int i) { return is_queue(i); }), std::back_inserter(targets));
    targets.resize(std::min(targets.size(), kMostTargets));
    for (const int target : targets) rule_out_if_needless(target);
  }

  // An input is needless where every variable that serves a layer after it serves one that does without it too.
  void rule_out_if_needless(int input) {
    const Marks follows = reach({input}, flow_.users);
    Marks serves_without(flow_.size());
    int last = kNoNode;
    for (const int i : order_) {
      if (!net_.is_layer[i] || !net_.is_sound[i] || variable_of_[i] == kNoNode) continue;
      if (follows[i]) last = variable_of_[i];
      if (!follows[i]) serves_without[variable_of_[i]] = true;
    }
    if (last != kNoNode && serves_without[last]) rule_out({input}, flow_.users);
  }

  void find_heads() {
    NodeList sound = layers_;
    erase_if(sound, [&](int i) { return !net_.is_sound[i]; });
    NodeList before;
    for (const int layer : sound) before.insert(before.end(), earlier_[layer].begin(), earlier_[layer].end());
    const Marks is_followed = reach(before, earlier_);
    erase_if(sound, [&](int i) { return is_followed[i]; });
    // A copy of the weights that no optimiser changes, such as a target network, is not the model.
    Marks is_trained(flow_.size());
    for (const int step : flow_.nodes_where([&](int i) { return group_of(flow_.op(i)) == OpGroup::optimiser_step; })) {
      if (const int variable = flow_.input(step, 0); variable != kNoNode) is_trained[variable] = true;
    }
    const auto is_stepped = [&](int i) { return variable_of_[i] != kNoNode && is_trained[variable_of_[i]]; };
    const bool shows_steps = std::ranges::any_of(sound, is_stepped);
    const auto learns = [&](int i) -> bool { return shows_steps ? is_stepped(i) : feeds_backward_[i]; };
    if (std::ranges::any_of(sound, learns)) erase_if(sound, [&](int i) { return !learns(i); });
    net_.last_layers = sound;
    net_.is_head = layers_.empty() ? net_.is_data : reach(sound, flow_.value_users);
    for (int i = 0; i < flow_.size(); ++i) net_.is_head[i] = net_.is_head[i] && net_.is_sound[i];
  }

  const Flow& flow_;
  std::string_view restore_op_;
  NodeList order_;
  Links earlier_;
  Network net_;
  Marks feeds_backward_;
  Marks feeds_layer_;
  NodeList variable_of_;  // of a weight, or of a layer
  NodeList layers_;
};

}  // namespace

bool is_loss_op(std::string_view op) {
  return group_of(op) == OpGroup::cross_entropy || is_one_of(op, {"L2Loss", "CTCLoss", "InTopK", "InTopKV2"});
}

bool is_layer_op(std::string_view op) {
  return is_look_up(op) || is_one_of(op, {"MatMul", "BatchMatMul", "BatchMatMulV2", "Conv2D", "Conv3D",
                                          "DepthwiseConv2dNative", "Conv2DBackpropInput", "Einsum", "BiasAdd"});
}

Network find_network(const Flow& flow, std::string_view restore_op) { return Analysis(flow, restore_op).run(); }

}  // namespace pb2onnx::tf
