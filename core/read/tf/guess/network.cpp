// A training graph is a network, and things that judge it. The judging starts where a value of the network meets the
// labels, is summed over the batch, or enters a GAN's critic. What is left is sound, and the predictions lie at its
// end.
#include "read/tf/guess/network.h"

#include <algorithm>
#include <map>

#include "read/limits.h"

namespace pb2onnx::tf {
namespace {

bool is_total_op(std::string_view op) { return is_one_of(op, {"Sum", "Mean", "L2Loss"}); }
bool is_look_up(std::string_view op) { return is_one_of(op, {"Gather", "GatherV2", "ResourceGather"}); }

// Takes a part of a prediction, or turns it into something else.
bool leaves_prediction(std::string_view op) {
  return is_one_of(op, {"StridedSlice", "Slice",  "Split",     "SplitV", "Unpack",      "Gather", "GatherV2",
                        "GatherNd",     "ArgMax", "ArgMin",    "TopKV2", "Log",         "Log1p",  "Neg",
                        "Abs",          "Square", "Sqrt",      "Pow",    "Cast",        "Round",  "Greater",
                        "GreaterEqual", "Less",   "LessEqual", "Equal",  "StopGradient"});
}

// A network may end with one of these; no loss starts with one.
bool finishes_prediction(std::string_view op) {
  return is_one_of(op, {"Softmax", "LogSoftmax", "Sigmoid", "Tanh", "AvgPool", "MaxPool", "Squeeze", "DepthToSpace",
                        "ResizeBilinear", "ResizeNearestNeighbor", "BatchToSpaceND"});
}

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
    is_backward_ = reach(backward, flow_.users);
    feeds_backward_ = reach(backward, flow_.value_sources);
    const NodeList sources = flow_.nodes_where([&](int i) { return flow_.is_source(i); });
    net_.follows_input = reach(sources, flow_.users);
    is_data_ = reach(sources, flow_.value_users);
    find_layers();
    find_sound_nodes();
    find_heads();
    find_predictions();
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
      if (is_backward_[i] || flow_.is_chore(i) || (is_total_op(op) && !is_data_[i])) continue;
      if (is_variable_op(op)) variable_of_[i] = i;
      bool has_weights = false;
      for (const int source : earlier_[i]) {
        const bool is_weight = has_variables ? variable_of_[source] != kNoNode : !net_.follows_input[source];
        if (!is_weight || is_data_[source] || (is_look_up(op) && source != flow_.input(i, 0))) continue;
        if (!has_weights) variable_of_[i] = variable_of_[source];
        has_weights = true;
      }
      // A Switch only lets a weight into a branch.
      if (is_switching_op(op) && variable_of_[i] != kNoNode && !is_data_[flow_.input(i, 0)]) is_data_[i] = false;
      if (is_data_[i] && variable_of_[i] != kNoNode && !any_of(earlier_[i], is_data_)) is_data_[i] = false;
      net_.is_layer[i] = has_weights && is_data_[i] && !is_switching_op(op) && (has_variables || is_layer_op(op));
    }
    layers_ = marked(net_.is_layer);
    net_.follows_layer = layers_.empty() ? is_data_ : reach(layers_, flow_.value_users);
    feeds_layer_ = reach(layers_, flow_.value_sources);
  }

  bool is_raw(int node) const { return node != kNoNode && is_data_[node] && !net_.follows_layer[node]; }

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
      if (is_backward_[i] || feeds_layer_[i] || !is_scored[i] || is_switching_op(op)) return false;
      if (is_one_of(op, {"Add", "AddV2", "ConcatV2", "Reshape", "ResizeBilinear", "ResizeNearestNeighbor"}))
        return false;
      return any_of(earlier_[i], net_.follows_layer) &&
             std::ranges::any_of(earlier_[i], [&](int source) { return is_raw(source); });
    });
  }

  // The inputs that the network is compared with. Targets are those that a layer takes too: what a decoder is fed
  // while it learns, but also an autoencoder's picture.
  void find_labels(const NodeList& compared, NodeList& labels, NodeList& targets) const {
    NodeList operands;
    for (const int node : compared)
      std::ranges::copy_if(earlier_[node], std::back_inserter(operands), [&](int i) { return is_raw(i); });
    const Marks is_compared = reach(operands, flow_.value_sources);
    for (int i = 0; i < flow_.size(); ++i) {
      if (is_compared[i] && group_of(flow_.op(i)) == OpGroup::placeholder)
        (feeds_layer_[i] ? targets : labels).push_back(i);
    }
  }

  // A critic's first layer is used twice: on real data, where it learns, and after the generator, which has other
  // inputs.
  NodeList critics() const {
    std::vector<int> depth(flow_.size());
    std::vector<uint64_t> inputs(flow_.size());
    int count = 0;
    std::map<int, NodeList> sharers;
    for (const int i : order_) {
      if (is_input_op(flow_.op(i))) inputs[i] = uint64_t{1} << (count++ % 64);
      for (const int source : earlier_[i]) {
        depth[i] = std::max(depth[i], depth[source]);
        inputs[i] |= inputs[source];
      }
      if (!net_.is_layer[i]) continue;
      ++depth[i];
      if (variable_of_[i] != kNoNode && !is_look_up(flow_.op(i))) sharers[variable_of_[i]].push_back(i);
    }
    NodeList found;
    for (const auto& [variable, layers] : sharers) {
      const auto first = std::ranges::find_if(layers, [&](int i) { return depth[i] == 1 && feeds_backward_[i]; });
      if (first == layers.end()) continue;
      const auto is_on_fakes = [&](int i) {
        return depth[i] > 1 && feeds_backward_[i] && (inputs[*first] & ~inputs[i]) != 0;
      };
      if (std::ranges::any_of(layers, is_on_fakes)) found.insert(found.end(), layers.begin(), layers.end());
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
    net_.is_sound = is_backward_;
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
    NodeList compared = comparisons(is_scored);
    NodeList labels;
    NodeList targets;
    find_labels(compared, labels, targets);
    if (!rule_out(labels, flow_.users)) rule_out(labels, flow_.value_users);
    for (const int target : targets) rule_out_if_needless(target);
    // A queue yields the labels beside the data, so there only the comparison shows a metric.
    erase_if(compared, [&](int i) { return !is_one_of(flow_.op(i), {"Equal", "NotEqual"}); });
    rule_out(compared, flow_.users);
    // Where the network is built twice, the copy that a queue feeds is for training.
    for (const int queue : flow_.nodes_where(
             [&](int i) { return is_input_op(flow_.op(i)) && group_of(flow_.op(i)) != OpGroup::placeholder; }))
      rule_out_if_needless(queue);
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
    const auto learns = [&](int i) {
      return feeds_backward_[i] || (variable_of_[i] != kNoNode && is_trained[variable_of_[i]]);
    };
    if (std::ranges::any_of(sound, learns)) erase_if(sound, [&](int i) { return !learns(i); });
    last_layers_ = sound;
    net_.is_head = layers_.empty() ? is_data_ : reach(last_layers_, flow_.value_users);
    for (int i = 0; i < flow_.size(); ++i) net_.is_head[i] = net_.is_head[i] && net_.is_sound[i];
  }

  // Whether a loss takes the node as it is: a difference from the labels, or a cross entropy.
  bool is_scored_as_it_is(int node) const {
    return std::ranges::any_of(flow_.value_users[node], [&](int user) {
      if (is_backward_[user]) return false;
      if (is_one_of(flow_.op(user), {"Sub", "SquaredDifference"}))
        return is_raw(flow_.input(user, 0)) || is_raw(flow_.input(user, 1));
      // The cross entropy's own Reshape has a computed shape.
      const auto is_own_reshape = [&](int i) {
        return flow_.op(i) == "Reshape" && flow_.op(flow_.input(i, 1)) != "Const";
      };
      if (is_own_reshape(user))
        return std::ranges::any_of(flow_.value_users[user], [&](int i) { return is_loss_op(flow_.op(i)); });
      return is_loss_op(flow_.op(user)) && !is_own_reshape(node);
    });
  }

  // The last of the nodes at which a network may end, on the way from a last layer.
  void find_predictions() {
    Marks is_whole(flow_.size());
    for (const int layer : last_layers_) is_whole[layer] = true;
    NodeList ends;
    for (const int i : order_) {
      const std::string_view op = flow_.op(i);
      const bool is_last_layer = is_whole[i];
      is_whole[i] = is_last_layer || (net_.is_head[i] && !leaves_prediction(op) && any_of(earlier_[i], is_whole));
      if (!is_whole[i] || flow_.nesting(i) > 0 || flow_.is_chore(i)) continue;
      const bool leaves_region = is_one_of(op, {"Merge", "TensorArrayGatherV3", "TensorListStack"});
      if (is_last_layer || leaves_region || finishes_prediction(op) || (op == "Identity" && flow_.is_named(i)) ||
          is_scored_as_it_is(i))
        ends.push_back(i);
    }
    NodeList before;
    for (const int end : ends) before.insert(before.end(), earlier_[end].begin(), earlier_[end].end());
    const Marks is_followed = reach(before, earlier_);
    erase_if(ends, [&](int i) { return is_followed[i]; });
    std::ranges::sort(ends);
    net_.predictions = std::move(ends);
  }

  const Flow& flow_;
  std::string_view restore_op_;
  NodeList order_;
  Links earlier_;
  Network net_;
  Marks is_backward_;
  Marks feeds_backward_;
  Marks is_data_;  // follows an input by its values
  Marks feeds_layer_;
  NodeList variable_of_;  // of a weight, or of a layer
  NodeList layers_;
  NodeList last_layers_;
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
