#include <algorithm>
#include <vector>

#include "ir/op_traits.h"
#include "passes/layout/plan.h"

namespace pb2onnx::passes::layout {
namespace {

bool permutes(const View& view) {
  const View axes = without_units(view);
  return !std::is_sorted(axes.begin(), axes.end());
}

// Puts each axis that `order` lacks after the axis before it.
View completed(View order, int64_t rank) {
  order = without_units(std::move(order));
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (position_of(order, axis) == kUnit) order.insert(order.begin() + (position_of(order, axis - 1) + 1), axis);
  }
  return order;
}

std::optional<View> view_of_data(const Node& node) {
  std::optional<View> view = view_of(node);
  return view && !node.output()->known_contents ? view : std::nullopt;
}

class Proposer {
 public:
  Proposer(Graph& graph, const Target& target)
      : graph_(graph), target_(target), members_(graph.module().value_count()), orders_ahead_(members_.size()) {}

  Plan run(const Nodes& nodes) {
    plan_.families.reserve(nodes.size());
    plan_.steps.reserve(nodes.size());
    std::for_each(nodes.rbegin(), nodes.rend(), [&](const Node* node) { pass_order_back(*node); });
    visit(graph_);
    return std::move(plan_);
  }

 private:
  struct Member {
    size_t family = 0;
    PooledView view = nullptr;  // not canonical: kUnit marks only the axes that were added
  };

  PooledView pooled(const View& view) { return plan_.views.add(view); }

  // Notes the order that a later Transpose gives to each value, so that the Transpose may also move towards the inputs.
  void pass_order_back(const Node& node) {
    if (node.outputs().empty()) return;
    const PooledView ahead = orders_ahead_[node.output()->id()];
    if (const std::optional<View> view = view_of_data(node)) {
      const View wanted = ahead ? through(*view, ahead->axes) : *view;
      if (permutes(wanted)) orders_ahead_[node.input(0)->id()] = pooled(completed(wanted, node.input(0)->rank()));
    } else if (ahead && !is_spatial(node) && node.op != "Reshape") {
      for (const Value* input : data_of(node)) {
        if (input->rank() == std::ssize(ahead->axes)) orders_ahead_[input->id()] = ahead;
      }
    }
  }

  const Member& found_family(Value* root, const View& moved, bool follows_spatial_op) {
    const Dims dims = dims_of(moved, root->dims());
    const View view = undone(moved, root->rank());
    const Member& own = members_[root->id()] = {plan_.families.size(), pooled(view)};
    plan_.families.push_back({root, pooled(canonical(view, dims)),
                              pooled(canonical(identity_permutation(std::ssize(dims)), dims)), dims,
                              follows_spatial_op});
    return own;
  }

  const Member& member(Value* value) {
    if (const Member& found = members_[value->id()]; found.view) return found;
    return found_family(value, identity_permutation(value->rank()),
                        value->producer() && is_spatial(*value->producer()));
  }

  // Of the data that has the op's full rank, the input whose layout is most worth following.
  const Member* leader(const Node& node, const Values& data) {
    const int64_t rank = data.size() > 1 ? node.output()->rank() : data.front()->rank();
    const Member* best = nullptr;
    std::tuple<bool, bool, size_t> best_score;
    for (Value* input : data) {
      if (input->constant() || input->rank() != rank) continue;
      const Member& candidate = member(input);
      const Family& family = plan_.families[candidate.family];
      const std::tuple score(permutes(candidate.view->axes), family.follows_spatial_op,
                             family.own_view->order->axes.size());
      if (best && score <= best_score) continue;
      best = &candidate;
      best_score = score;
    }
    return best;
  }

  static Layout layout_of(const Member& lead, const Family& family) {
    const int64_t rank = std::ssize(lead.view->axes);
    Layout layout{completed(undone(lead.view->axes, std::ssize(family.dims)), rank), {}, family.follows_spatial_op};
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (lead.view->axes[axis] == kUnit) layout.spare.push_back(axis);
    }
    return layout;
  }

  std::optional<Layout> layout_for(const Node& node) {
    const Values data = data_of(node);
    if (data.empty()) return std::nullopt;
    const Member* lead = node.op == "ConstantOfShape" ? nullptr : leader(node, data);
    Layout layout =
        lead ? layout_of(*lead, plan_.families[lead->family]) : Layout{identity_permutation(node.output()->rank())};
    const PooledView ahead = orders_ahead_[node.output()->id()];
    layout.has_transpose_ahead = ahead && ahead->axes.size() == layout.order.size() && node.op != "Reshape";
    if (!lead && node.op != "ConstantOfShape") return std::nullopt;
    if (layout.has_transpose_ahead && is_identity(layout.order)) layout.order = ahead->axes;
    return layout.spare.empty() && is_identity(layout.order) ? std::nullopt : std::optional(layout);
  }

  void propose(Step& step) {
    const Node& node = *step.node;
    const std::optional<Layout> layout = layout_for(node);
    if (layout) step.move = plan_move(node, *layout, target_);
    if (!step.move) return;
    // Biases and Pads can fold only on a convolution's side of the Transpose. Softmax is quickest on the last axis.
    const bool follows = layout->follows_spatial_op && kind_of(node.op) != OpKind::softmax && node.op != "Reshape";
    const bool is_layer = is_spatial(node);
    step.is_favoured =
        !is_layer && node.op != "MatMul" && (follows || (layout->has_transpose_ahead && node.op == "Pad"));
    step.first_family = plan_.families.size();
    for (Value* output : node.outputs()) found_family(output, step.move->output, follows || is_layer);
  }

  void add_input(Step& step, Node& user, size_t index, const std::optional<View>& moved) {
    Value* value = user.input(index);
    if (!value || (!moved && !members_[value->id()].view)) return;
    const Member& own = member(value);
    const Dims& dims = plan_.families[own.family].dims;
    const PooledView if_kept = pooled(canonical(own.view->axes, dims));
    const PooledView if_moved = moved ? pooled(canonical(through(own.view->axes, *moved), dims)) : if_kept;
    step.inputs.push_back({&user, index, own.family, if_kept, if_moved});
  }

  void visit(Node& node) {
    if (const std::optional<View> view = view_of_data(node)) {
      const Member& source = member(node.input(0));
      members_[node.output()->id()] = {source.family, pooled(through(source.view->axes, *view))};
      return;
    }
    for (Graph* body : node.regions()) visit(*body);
    Step& step = plan_.steps.emplace_back(Step{&node});
    propose(step);
    for (size_t i = 0; i < node.inputs().size(); ++i)
      add_input(step, node, i, step.move ? step.move->inputs[i] : std::nullopt);
    for (size_t i = 0; node.op == "If" && i < node.regions().size(); ++i) {
      Node& exit = node.regions()[i]->exit();
      for (size_t j = 0; j < exit.inputs().size(); ++j) {
        add_input(step, exit, j, step.move ? std::optional(step.move->output) : std::nullopt);
      }
    }
    if (step.move) step.move->inputs = std::vector<std::optional<View>>();  // the step's inputs say it all
    if (node.op == "Shape") step.first_family = member(node.output()).family;
    if (!step.move && step.inputs.empty()) plan_.steps.pop_back();
  }

  // The results of a branch belong to its If's step.
  void visit(Graph& graph) {
    for (Node* node = graph.first(); node; node = node->next()) visit(*node);
    if (!graph.owner() || graph.owner()->op != "If") visit(graph.exit());
  }

  Graph& graph_;
  const Target& target_;
  Plan plan_;
  // By the values' ids. A null view is none.
  std::vector<Member> members_;
  std::vector<PooledView> orders_ahead_;
};

}  // namespace

Plan propose_moves(Graph& graph, const Nodes& all_nodes, const Target& target) {
  return Proposer(graph, target).run(all_nodes);
}

}  // namespace pb2onnx::passes::layout
