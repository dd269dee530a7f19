// A family costs a Transpose for each order of its axes that is wanted and that its producer does not give, and a
// little for each other change of shape. That is a minimum cut between the nodes that move and those that stay. Where a
// cut cannot express a price it overstates it, but never for the choice to move nothing: so no graph gets worse.
#include <algorithm>

#include "passes/layout/min_cut.h"
#include "passes/layout/plan.h"

namespace pb2onnx::passes::layout {
namespace {

using Choice = MinCut::Choice;

constexpr int32_t kTransposePrice = 256;
constexpr int32_t kReshapePrice = 1;

// The readers of a family that take one view: for certain, if they move, or if they stay.
struct Group {
  PooledView view;
  bool is_certain = false;
  SmallVector<Choice, 2> if_moved{};
  SmallVector<Choice, 2> if_kept{};

  bool hangs_on_moving() const { return !is_certain && if_kept.empty(); }
  bool hangs_on_staying() const { return !is_certain && if_moved.empty(); }
};

using Groups = std::vector<Group>;

Group& group_of(Groups& groups, PooledView view) {
  const auto found = std::ranges::find(groups, view, &Group::view);
  return found != groups.end() ? *found : groups.emplace_back(Group{view});
}

void add_to_groups(Groups& groups, Choice user, PooledView if_kept, PooledView if_moved) {
  if (if_kept == if_moved) {
    group_of(groups, if_kept).is_certain = true;
  } else {
    group_of(groups, if_kept).if_kept.push_back(user);
    group_of(groups, if_moved).if_moved.push_back(user);
  }
}

struct Reader {
  const Input* input;
  Choice choice;
  bool is_reshape;
};

// The choices that a family's price depends on.
struct FamilyChoices {
  Choice producer = MinCut::kNo;
  SmallVector<Reader, 2> readers;
};

// Paid where the view is wanted and `producer` moves.
void charge_if_moved(MinCut& cut, const Group& group, Choice producer, int32_t price) {
  if (price == 0) return;
  if (!group.hangs_on_staying()) {
    if (producer != MinCut::kYes) cut.add_price(producer, MinCut::kNo, price);
    return;
  }
  const Choice all_move = cut.add_choice();
  for (const Choice user : group.if_kept) cut.add_price(all_move, user, MinCut::kForbidden);
  cut.add_price(producer, all_move, price);
}

// Paid where the view is wanted and `producer` stays.
void charge_if_kept(MinCut& cut, const Group& group, Choice producer, int32_t price) {
  if (price == 0) return;
  if (!group.hangs_on_moving()) {
    if (producer != MinCut::kNo) cut.add_price(MinCut::kYes, producer, price);
    return;
  }
  const Choice any_moves = cut.add_choice();
  for (const Choice user : group.if_moved) cut.add_price(user, any_moves, MinCut::kForbidden);
  cut.add_price(any_moves, producer, price);
}

void charge(MinCut& cut, const Group& group, Choice producer, int32_t if_moved, int32_t if_kept) {
  const int32_t either_way = producer == MinCut::kNo ? if_kept : std::min(if_moved, if_kept);
  charge_if_moved(cut, group, MinCut::kYes, either_way);
  charge_if_kept(cut, group, MinCut::kNo, either_way);
  if (producer == MinCut::kNo) return;
  charge_if_moved(cut, group, producer, if_moved - either_way);
  charge_if_kept(cut, group, producer, if_kept - either_way);
}

int32_t order_price(PooledView given, PooledView order) { return given->order == order ? 0 : kTransposePrice; }

int32_t view_price(PooledView given, PooledView wanted) {
  const bool transpose_suffices = given->axes.size() == wanted->axes.size() && given->order != wanted->order;
  return given == wanted || transpose_suffices ? 0 : kReshapePrice;
}

// `groups` is only lent, for its memory.
void charge_family(MinCut& cut, const Family& family, const FamilyChoices& choices, Groups& groups) {
  groups.clear();
  for (const auto& [input, choice, is_reshape] : choices.readers) {
    add_to_groups(groups, choice, input->if_kept->order, input->if_moved->order);
  }
  for (const Group& order : groups) {
    charge(cut, order, choices.producer, order_price(family.own_view, order.view),
           order_price(family.root_view, order.view));
  }
  groups.clear();
  for (const auto& [input, choice, is_reshape] : choices.readers) {
    // A Reshape merges with another change of shape before it.
    if (!is_reshape) add_to_groups(groups, choice, input->if_kept, input->if_moved);
  }
  for (const Group& view : groups) {
    charge(cut, view, choices.producer, view_price(family.own_view, view.view),
           view_price(family.root_view, view.view));
  }
}

}  // namespace

void choose_moves(Plan& plan) {
  constexpr size_t kUsualPricesOfFamily = 8;
  MinCut cut(kUsualPricesOfFamily * plan.families.size());
  std::vector<FamilyChoices> families(plan.families.size());
  std::vector<Choice> choices;
  std::vector<Choice> favoured;
  for (const Step& step : plan.steps) {
    const Choice choice = choices.emplace_back(step.move ? cut.add_choice() : MinCut::kNo);
    if (step.is_favoured) favoured.push_back(choice);
    for (size_t i = 0; step.move && i < step.node->outputs().size(); ++i)
      families[step.first_family + i].producer = choice;
    if (reads_only_sizes(*step.node)) continue;
    const bool is_reshape = step.node->op == "Reshape";
    for (const Input& input : step.inputs) {
      if (!plan.families[input.family].root->constant())
        families[input.family].readers.push_back({&input, choice, is_reshape});
    }
  }
  Groups groups;
  for (size_t i = 0; i < families.size(); ++i) charge_family(cut, plan.families[i], families[i], groups);
  const std::vector<bool> moves = cut.solve(favoured);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    if (!moves[choices[i]]) plan.steps[i].move.reset();
  }
}

}  // namespace pb2onnx::passes::layout
