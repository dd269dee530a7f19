// If and Case.
#include <algorithm>
#include <utility>

#include "lower/flow/list.h"
#include "lower/flow/regions.h"
#include "lower/idioms.h"
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

class Branches {
 public:
  explicit Branches(OpContext& op) : op_(&op), regions_(op.node().regions()), results_(op.output_count()) {
    op.ignore({"output_shapes", "then_branch", "else_branch", "branches"});
    if (regions_.empty()) refuse_invalid("it has no branches");
    for (size_t i = 1; i < op.input_count(); ++i) arguments_.push_back(op.lowered(i));
    for (size_t i = 0; i < op.output_count(); ++i) {
      if (const auto argument = common_argument(i)) {
        results_[i] = arguments_.at(*argument);
      } else if (op.wants(i)) {
        chosen_.push_back(i);
      }
    }
  }

  size_t count() const { return regions_.size(); }
  bool differ() const { return !chosen_.empty(); }

  Outputs only(size_t branch, std::string_view condition) const {
    op_->note(kFoldedBranchTopic,
              cat("The condition of ", op_->node().name, " is always ", condition, ", so only that branch is kept."));
    return op_->lower_region(*regions_.at(branch), arguments_);
  }

  // Emits a branch, and gives the values that leave it.
  Values emit(size_t branch) {
    const std::vector<Lowered> outputs = op_->lower_region(*regions_.at(branch), arguments_);
    Values parts;
    for (const size_t i : chosen_) {
      pack(*op_, outputs.at(i), parts);
      results_[i] = results_[i].is_empty() ? outputs[i] : what_both_share(results_[i], outputs[i]);
    }
    return parts;
  }

  Outputs results(Values parts) {
    Unpacker unpacker(std::move(parts));
    for (const size_t i : chosen_) results_[i] = unpacker.next_like(*op_, results_[i]);
    return results_;
  }

 private:
  // The argument that every branch returns as this output.
  std::optional<size_t> common_argument(size_t output) const {
    const auto behind = [&](const Graph* region) { return argument_behind(region->outputs().at(output)); };
    const auto first = behind(regions_[0]);
    return std::ranges::all_of(regions_, [&](const Graph* region) { return behind(region) == first; }) ? first
                                                                                                       : std::nullopt;
  }

  Lowered what_both_share(const Lowered& a, const Lowered& b) const {
    const auto* first = dynamic_cast<const List*>(a.handle.get());
    const auto* second = dynamic_cast<const List*>(b.handle.get());
    if (first == nullptr || second == nullptr) return a;
    ListTraits traits = first->traits();
    if (traits.element_shape != second->traits().element_shape) traits.element_shape = nullptr;
    return blank_list(traits, nullptr);
  }

  OpContext* op_;
  std::vector<Graph*> regions_;
  std::vector<Lowered> arguments_;
  std::vector<size_t> chosen_;  // the outputs that depend on the branch
  std::vector<Lowered> results_;
};

Outputs if_then_else(OpContext& op) {
  Branches branches(op);
  if (!branches.differ()) return branches.results({});
  Value* condition = truth_of(op, op.input(0));
  if (const auto known = known_int(condition))
    return *known != 0 ? branches.only(0, "true") : branches.only(1, "false");
  return branches.results(op.branch(condition, [&] { return branches.emit(0); }, [&] { return branches.emit(1); }));
}

// Halving keeps the nesting shallow.
Values choose_among(OpContext& op, Branches& branches, Value* index, size_t first, size_t end) {
  if (end - first == 1) return branches.emit(first);
  const size_t middle = first + ((end - first) / 2);
  return op.branch(
      op.less(index, middle), [&] { return choose_among(op, branches, index, first, middle); },
      [&] { return choose_among(op, branches, index, middle, end); });
}

// An index out of range, on either side, takes the last branch.
Outputs switch_case(OpContext& op) {
  Branches branches(op);
  if (!branches.differ()) return branches.results({});
  const size_t last = branches.count() - 1;
  Value* index = as_scalar(op, op.input(0));
  if (const auto known = known_int(index)) {
    return branches.only(*known >= 0 && std::cmp_less(*known, last) ? static_cast<size_t>(*known) : last, cat(*known));
  }
  if (!is_at_least(index, 0))
    index = op.where(op.less(index, 0), op.integer(static_cast<int64_t>(last), index->dtype()), index);
  return branches.results(choose_among(op, branches, index, 0, branches.count()));
}

}  // namespace

void add_branches(Table& table) {
  table.add({"If", "StatelessIf"}, if_then_else);
  table.add_complex({"If", "StatelessIf"}, if_then_else);
  table.add({"Case", "StatelessCase"}, switch_case);
  table.add_complex({"Case", "StatelessCase"}, switch_case);
  table.add_imported({"Switch", "RefSwitch", "_SwitchN", "Merge", "RefMerge"});
}

}  // namespace pb2onnx::lower
