// Loops and branches as straight graphs. A body is emitted again for each turn, so whatever follows from the turn's
// number folds away. Where only the data can tell whether a body runs, it runs anyway, and a Where keeps or drops
// its results.
#include <algorithm>
#include <unordered_map>

#include "target/cases.h"
#include "target/respell/respellings.h"

namespace pb2onnx::respellings {
namespace {

struct CannotCopy : std::exception {};

// On values that the graph would never have given it.
bool may_fail(const Node& node, const Values& inputs) {
  if (!node.regions().empty()) return true;
  const bool divides = is_among(node.op, "Div Mod") && is_integer(inputs[0]->dtype());
  const bool is_steered =
      is_among(node.op, "Gather GatherElements GatherND ScatterElements ScatterND Reshape Expand Tile TopK Split");
  return (divides || is_steered) && inputs.size() > 1 &&
         (!inputs[1]->constant() || (is_steered && !inputs[0]->fixed_shape()));
}

class Copier {
 public:
  explicit Copier(Builder& builder) : b_(builder) {}

  // What is copied from now on may run where the graph would not have run it.
  void speculate() { speculates_ = true; }

  Values copy(const Graph& region, const Values& arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) copies_[region.inputs()[i]] = arguments[i];
    for (const Node* node = region.first(); node; node = node->next()) {
      const Values results = copy(*node, copies_of(node->inputs()));
      for (size_t i = 0; i < results.size(); ++i)
        copies_[node->output(i)] = with_fixed_sizes(results[i], *node->output(i));
    }
    return copies_of(region.outputs());
  }

  Values turn(const Node& loop, Value* index, const Values& carried) {
    if (++count_ > kMostUnrolledNodes) throw CannotCopy();
    Values arguments{index, b_.scalar(DType::boolean, 1)};
    arguments.insert(arguments.end(), carried.begin(), carried.end());
    return copy(*loop.regions()[0], arguments);
  }

 private:
  Values copies_of(Values values) const {
    for (Value*& value : values) {
      if (const auto found = copies_.find(value); found != copies_.end()) value = found->second;
    }
    return values;
  }

  // A translator may have known more than inference does.
  Value* with_fixed_sizes(Value* copy, const Value& original) {
    if (!original.has_rank()) return copy;
    copy = b_.with_rank(copy, original.rank());
    Dims dims = copy->dims();
    for (size_t i = 0; i < dims.size(); ++i) {
      if (original.dims()[i].is_fixed()) dims[i] = original.dims()[i];
    }
    return b_.with_dims(copy, dims);
  }

  Values copy(const Node& node, const Values& inputs) {
    const auto is_list = [](const Value* value) { return value && value->type.is_sequence; };
    if (++count_ > kMostUnrolledNodes || node.is_custom() || (speculates_ && may_fail(node, inputs)) ||
        std::ranges::any_of(inputs, is_list) || std::ranges::any_of(node.outputs(), is_list)) {
      throw CannotCopy();
    }
    if (node.op == "If") {
      return b_.branch(
          inputs[0], [&] { return copy(*node.regions()[0], {}); }, [&] { return copy(*node.regions()[1], {}); });
    }
    if (node.op != "Loop") return b_.emit_like(node, inputs);
    const Values initial(inputs.begin() + 2, inputs.end());
    Value* condition = inputs[1] && inputs[1]->uniform_value() != 1.0 ? inputs[1] : nullptr;
    return b_.loop(inputs[0], condition, initial, [&](Value* index, const Values& carried) {
      const Values results = turn(node, index, carried);
      const auto scanned = results.begin() + 1 + std::ssize(carried);
      return Turn{.carried = Values(results.begin() + 1, scanned),
                  .scanned = Values(scanned, results.end()),
                  .go_on = results[0]->uniform_value() == 1.0 ? nullptr : results[0]};
    });
  }

  Builder& b_;
  std::unordered_map<const Value*, Value*> copies_;
  int64_t count_ = 0;
  bool speculates_ = false;
};

Value* chosen(Value* condition, Value* taken, Value* otherwise, Builder& b) {
  if (!taken->has_rank() || taken->type != otherwise->type) throw CannotCopy();
  return taken == otherwise ? taken : b.where(b.reshape(condition, Ints{}), taken, otherwise);
}

Value* both(Value* first, Value* second, Builder& b) {
  if (const auto known = first->uniform_value()) return *known != 0 ? second : first;
  if (const auto known = second->uniform_value()) return *known != 0 ? first : second;
  return b.logical_and(first, second);
}

std::optional<int64_t> most_turns(Value* trip_count, Builder& b) {
  if (!trip_count) return std::nullopt;
  const auto counts = b.contents_of(trip_count);
  if (const auto bound = counts ? counts->at(0).upper_bound() : std::nullopt) return bound;
  const double highest = cases::range_of(trip_count).highest;
  return highest < kMostUnrolledNodes ? std::optional(static_cast<int64_t>(highest)) : std::nullopt;
}

Values unroll(const Node& loop, Builder& b) {
  Value* trip_count = loop.input(0);
  const std::optional<int64_t> most = most_turns(trip_count, b);
  Value* runs = loop.input(1) ? loop.input(1) : b.scalar(DType::boolean, 1);
  Values carried(loop.inputs().begin() + 2, loop.inputs().end());
  std::vector<Values> rows(loop.outputs().size() - carried.size());
  Value* turns_run = b.integer(0);
  Copier copier(b);
  for (int64_t turn = 0; turn < most.value_or(kToEnd); ++turn) {
    if (trip_count) runs = both(runs, b.less(turn, trip_count), b);
    if (runs->uniform_value() == 0.0) break;
    if (!runs->constant()) {
      if (!most) return {};
      copier.speculate();
    }
    const Values results = copier.turn(loop, b.integer(turn), carried);
    for (size_t i = 0; i < carried.size(); ++i) {
      carried[i] = runs->constant() ? results[1 + i] : chosen(runs, results[1 + i], carried[i], b);
    }
    for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(results[1 + carried.size() + i]);
    turns_run = b.add(turns_run, b.to_int64(runs));
    runs = both(runs, results[0], b);
  }
  for (const Values& its_rows : rows) {
    const auto differs = [&](const Value* row) { return row->type != its_rows[0]->type; };
    if (its_rows.empty() || (!turns_run->constant() && std::ranges::any_of(its_rows, differs))) return {};
    Value* stacked = b.stack(its_rows, 0);
    carried.push_back(turns_run->constant() ? stacked : b.slice(stacked, 0, turns_run, {0}));
  }
  return carried;
}

Values flatten_branches(const Node& node, Builder& b) {
  Copier copier(b);
  if (const auto known = node.input(0)->uniform_value()) return copier.copy(*node.regions()[*known != 0 ? 0 : 1], {});
  copier.speculate();
  Values results = copier.copy(*node.regions()[0], {});
  const Values others = copier.copy(*node.regions()[1], {});
  for (size_t i = 0; i < results.size(); ++i) results[i] = chosen(node.input(0), results[i], others[i], b);
  return results;
}

Values if_it_can(Respelling respell, const Node& node, Builder& b) {
  try {
    return respell(node, b);
  } catch (const CannotCopy&) {
    return {};
  } catch (const Refusal& refusal) {
    // Folding may meet an index out of range, in a turn or a branch that never runs.
    if (refusal.problems()[0].code != "invalid-graph") throw;
    return {};
  }
}

}  // namespace

Values unrolled(const Node& node, Builder& b) { return if_it_can(unroll, node, b); }
Values both_branches(const Node& node, Builder& b) { return if_it_can(flatten_branches, node, b); }

}  // namespace pb2onnx::respellings
