// A node changes its layout in place. Its users are wrong from then until their own steps, which all follow, give
// them the views that they take.
#include <algorithm>

#include "passes/layout/layout.h"

namespace pb2onnx::passes::layout {
namespace {

bool is_reshape(const Node* node) {
  return node && (node->op == "Reshape" || node->op == "Flatten" || node->op == "Squeeze" || node->op == "Unsqueeze");
}

Value* emit_list(Builder& builder, const Move::List& list, const Values& inputs) {
  if (list.kind == Move::List::Kind::constant) return builder.ints(list.numbers);
  if (list.kind == Move::List::Kind::picks) return builder.gather(inputs.at(list.index), list.numbers);
  std::vector<Operand> sizes;
  Value* shape = builder.shape(inputs[0]);
  for (const int64_t size : list.numbers) {
    sizes.push_back(size < 0 ? Operand(builder.gather(shape, Ints{-1 - size})) : Operand(size));
  }
  return builder.vector_of(sizes);
}

class Mover {
 public:
  Mover(const Plan& plan, Rewriter& rewriter) : plan_(plan), rewriter_(rewriter) {
    made_.reserve(plan.families.size());
    for (const Family& family : plan.families) made_.push_back({{family.root_view, family.root}});
  }

  void take_step(const Step& step) {
    Node& node = *step.node;
    const auto has_its_view = [&](const Input& input) {
      return input.user->input(input.index) == find(input, input.if_kept);
    };
    if (!node.graph() || (!step.move && std::all_of(step.inputs.begin(), step.inputs.end(), has_its_view))) return;
    const Origins origins = node.origins;
    Graph& graph = *node.graph();
    const size_t first_new = graph.module().node_count();
    Node* const end = node.next();
    const bool is_exit = &node == &graph.exit();
    rewriter_.attempt(kLayout, node, [&] {
      if (step.move && node.op == "If") {
        move_branches(step);
      } else if (step.move) {
        move(step);
      } else if (node.op == "Shape") {
        Value* sizes = read_shape(node, step.inputs.front());
        made_[step.first_family].front().value = sizes;
        rewriter_.replace(node, sizes);
      } else {
        for (const Input& input : step.inputs) stay(step, input);
      }
      return applied("");
    });
    // What a step erases comes from earlier steps. Inheriting from that would pile up origins along the graph.
    for (Node* at = end ? end->previous() : graph.last(); at && (at == &node || at->id() >= first_new);) {
      if (!is_exit) at->origins = origins;
      at = at->previous();
    }
  }

 private:
  struct Made {
    PooledView view;
    Value* value;
  };
  using Views = SmallVector<Made, 2>;

  static bool is_alive(const Made& made) { return !made.value->producer() || made.value->producer()->graph(); }

  Value* find(const Input& input, PooledView view) const {
    for (const Made& made : made_[input.family]) {
      if (made.view == view && is_alive(made)) return made.value;
    }
    return nullptr;
  }

  Value* make(const Step& step, const Input& input, PooledView view) {
    if (Value* found = find(input, view)) return found;
    Views& family = made_[input.family];
    const auto in_order = std::find_if(family.begin(), family.end(), [&](const Made& made) {
      return is_alive(made) && made.view->order == view->order;
    });
    const Made& source = in_order == family.end() ? family.front() : *in_order;
    const bool is_output = input.user == &rewriter_.main_graph().exit();
    // At the model's ends a Transpose says best what happens. Beside a Reshape, another one merges away.
    const bool prefer_reshape = is_reshape(source.value->producer()) || is_reshape(input.user) ||
                                (plan_.families[input.family].follows_spatial_op && !is_output);
    // A view is made in its tensor's own graph, so that every later user can share it.
    Node* place = input.user;
    while (source.value->graph() && place->graph() != source.value->graph()) place = place->graph()->owner();
    rewriter_.emit_before(*place);
    Value* value = change_view(rewriter_, source.value, source.view->axes, view->axes, prefer_reshape);
    rewriter_.emit_before(*step.node);
    family.push_back({view, value});
    return value;
  }

  void stay(const Step& step, const Input& input) {
    Value* const given = made_[input.family].front().value;
    Value* const current = input.user->input(input.index);
    const bool is_as_before = made_[input.family].front().view == plan_.families[input.family].root_view;
    const Node* reshape = is_as_before ? current->producer_if("Reshape") : nullptr;
    if (reshape && reshape->graph() == given->graph() && reshape->input(0) == given && reshape->input(1)->constant() &&
        !find(input, input.if_kept)) {
      made_[input.family].push_back({input.if_kept, current});
    }
    Value* value = input.user->op == "Size" ? given : make(step, input, input.if_kept);
    if (value != current) rewriter_.set_input(*input.user, input.index, value);
  }

  Value* read_shape(const Node& node, const Input& input) {
    if (Value* found = find(input, input.if_kept)) return rewriter_.emit_like(node, {found}).front();
    const Made& given = made_[input.family].front();
    const int64_t rank = std::ssize(input.if_kept->axes);
    const auto bound = [&](const char* name, int64_t fallback) {
      const int64_t axis = node.attributes.get<int64_t>(name, fallback);
      return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    Ints picks;
    for (int64_t axis = bound("start", 0); axis < bound("end", rank); ++axis) {
      picks.push_back(position_of(given.view->axes, input.if_kept->axes[axis]));
    }
    const auto gap = std::adjacent_find(picks.begin(), picks.end(), [](int64_t a, int64_t b) { return b != a + 1; });
    const bool lacks_unit = position_of(picks, kUnit) != kUnit;
    if (!picks.empty() && !lacks_unit && gap == picks.end()) {
      return rewriter_.shape(given.value, picks.front(), picks.back() + 1);
    }
    Value* sizes = rewriter_.shape(given.value);
    if (lacks_unit) sizes = rewriter_.vector_of({sizes, 1});
    std::replace(picks.begin(), picks.end(), kUnit, given.value->rank());
    return rewriter_.gather(sizes, picks);
  }

  void move_branches(const Step& step) {
    for (const Input& input : step.inputs)
      rewriter_.set_input(*input.user, input.index, make(step, input, input.if_moved));
    const Family& family = plan_.families[step.first_family];
    made_[step.first_family] = {{family.own_view, family.root}};
    rewriter_.emit_after(*step.node);
    relay_in_place(rewriter_, family.root, family.dims, family.own_view->axes, family.root_view->axes);
  }

  void move(const Step& step) {
    Node& node = *step.node;
    Values inputs = node.inputs();
    for (const Input& input : step.inputs) inputs[input.index] = make(step, input, input.if_moved);
    for (const Move::List& list : step.move->lists) inputs.at(list.index) = emit_list(rewriter_, list, inputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] != node.input(i)) rewriter_.set_input(node, i, inputs[i]);
    }
    rewriter_.set_op(node, step.move->op.empty() ? node.op : step.move->op, step.move->attributes);
    for (size_t i = 0; i < node.outputs().size(); ++i) {
      const Family& family = plan_.families[step.first_family + i];
      family.root->type.shape = family.dims;
      made_[step.first_family + i].front().view = family.own_view;
    }
  }

  const Plan& plan_;
  Rewriter& rewriter_;
  std::vector<Views> made_;  // for each family, first what its producer gives
};

}  // namespace

void relay_in_place(Rewriter& rewriter, Value* value, const Dims& dims, const View& now, const View& before) {
  const Type old_type = value->type;
  value->type.shape = dims;
  Value* as_before = change_view(rewriter, value, now, before, false);
  // The rewriter hands on what is known of the replaced value.
  value->type = old_type;
  rewriter.replace(value, as_before);
  value->type.shape = dims;
}

int64_t carry_out(const Plan& plan, Rewriter& rewriter) {
  Mover mover(plan, rewriter);
  int64_t moved = 0;
  for (const Step& step : plan.steps) {
    mover.take_step(step);
    if (step.move) ++moved;
  }
  return moved;
}

}  // namespace pb2onnx::passes::layout
