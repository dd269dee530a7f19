// ONNX wants an identifier for a size, and runtimes take equal names for equal sizes.
#include <algorithm>
#include <map>

#include "ends/ends.h"
#include "lower/lowering.h"

namespace pb2onnx {
namespace {

// Sizes with some of their variables replaced by others.
class Substitution {
 public:
  // The variable stands for itself from now on. Of two that are joined, the one that was added first stays.
  void add(Dim variable, bool may_go) {
    const Atom* atom = as_variable(variable);
    if (atom && places_.try_emplace(atom, variables_.size()).second)
      variables_.push_back({variable, variables_.size(), may_go});
  }

  // True where that is news.
  bool join(Dim a, Dim b) {
    const auto left = places_.find(as_variable(a));
    const auto right = places_.find(as_variable(b));
    if (left == places_.end() || right == places_.end()) return false;
    size_t stays = root(left->second);
    size_t goes = root(right->second);
    if (!variables_[goes].may_go || (variables_[stays].may_go && goes < stays)) std::swap(stays, goes);
    if (stays == goes || !variables_[goes].may_go) return false;
    variables_[goes].parent = stays;
    return true;
  }

  // Calls the first of these variables that stands for others `batch`, unless that name is taken.
  void name_batch(const Dims& candidates, Symbols& symbols) {
    for (size_t place = 0; place < variables_.size(); ++place) {
      Variable& shared = variables_[root(place)];
      const auto is_candidate = [&](const Variable& variable) {
        return std::ranges::count(candidates, variable.dim) > 0;
      };
      if (root(place) == place || !shared.may_go || !is_candidate(shared) || !is_candidate(variables_[place])) continue;
      const uint32_t mark = symbols.mark();
      if (const Dim batch = symbols.input_size("batch"); batch.is_newer_than(mark)) shared.dim = batch;
      return;
    }
  }

  Dims apply(const Dims& dims) {
    std::map<const Atom*, Dim> replaced;
    const auto sum = [&](Dim dim) {
      Dim result = AtomTable::offset(dim);
      for (const Summand& summand : AtomTable::summands(dim))
        result = result + replaced.at(summand.atom) * summand.coefficient;
      return result;
    };
    const auto unknown = std::ranges::find_if_not(dims, &Dim::is_fixed);
    for (const Atom* atom : atoms_of(dims)) {
      Dims operands;
      for (const Dim operand : atom->operands) operands.push_back(sum(operand));
      const auto place = places_.find(atom);
      if (place != places_.end()) {
        replaced[atom] = variables_[root(place->second)].dim;
      } else {
        replaced[atom] =
            operands == atom->operands ? AtomTable::of(*unknown).sum({{atom, 1}}, 0) : compute(atom->kind, operands);
      }
    }
    Dims result;
    for (const Dim dim : dims) result.push_back(sum(dim));
    return result;
  }

 private:
  struct Variable {
    Dim dim;
    size_t parent;
    bool may_go;
  };

  static Dim compute(Atom::Kind kind, const Dims& operands) {
    if (kind == Atom::Kind::product) return product(operands);
    if (kind == Atom::Kind::minimum) return min(operands[0], operands[1]);
    if (kind == Atom::Kind::maximum) return max(operands[0], operands[1]);
    const bool is_undefined =
        kind == Atom::Kind::quotient ? operands[1] == 0 : operands[0].is_fixed() && operands[1].is_fixed();
    if (is_undefined) return max(operands[0], operands[1]);
    return kind == Atom::Kind::quotient ? floor_div(operands[0], operands[1]) : broadcast(operands[0], operands[1]);
  }

  size_t root(size_t place) {
    while (variables_[place].parent != place)
      place = variables_[place].parent = variables_[variables_[place].parent].parent;
    return place;
  }

  std::vector<Variable> variables_;
  std::map<const Atom*, size_t> places_;
};

// Joining two sizes can make two others plain, as `broadcast(a, b)` becomes `a`.
bool join_equal_sizes(Substitution& substitution, std::span<const SizeDemand> demands) {
  constexpr int kMostRounds = 3;
  Dims sides;
  for (const SizeDemand& demand : demands) {
    if (demand.is_certain && demand.kind == SizeDemand::Kind::equal)
      sides.insert(sides.end(), {demand.left, demand.right});
  }
  for (int round = 0; round < kMostRounds; ++round) {
    bool has_joined = false;
    for (size_t i = 0; i < sides.size(); i += 2) has_joined = substitution.join(sides[i], sides[i + 1]) || has_joined;
    if (!has_joined) return round > 0;
    sides = substitution.apply(sides);
  }
  return true;
}

}  // namespace

void name_sizes(Model& model, std::span<const SizeDemand> demands) {
  const Graph& graph = *model.graph;
  Substitution substitution;
  Dims first_axes;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Dims dims = graph.inputs()[i]->type.shape.value_or(Dims{});
    if (!dims.empty()) first_axes.push_back(dims.front());
    // A name that the user gave stays.
    std::string own_start = size_name(model.inputs[i].name, 0);
    own_start.pop_back();
    for (const Dim dim : dims) substitution.add(dim, cat(dim).starts_with(own_start));
  }
  if (join_equal_sizes(substitution, demands)) {
    substitution.name_batch(first_axes, graph.module().symbols());
    for (const Values* ends : {&graph.inputs(), &graph.outputs()}) {
      for (Value* end : *ends) {
        if (end->type.shape) end->type.shape = substitution.apply(*end->type.shape);
      }
    }
  }
  std::vector<std::pair<Dim, Dim>> named;
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    std::optional<Dims>& shape = graph.outputs()[i]->type.shape;
    for (size_t axis = 0; shape && axis < shape->size(); ++axis) {
      Dim& dim = (*shape)[axis];
      if (const Atom* variable = as_variable(dim); dim.is_fixed() || (variable && !variable->name.empty())) continue;
      auto found = std::ranges::find(named, dim, &std::pair<Dim, Dim>::first);
      if (found == named.end())
        found = named.emplace(named.end(), dim, new_size(graph.module().symbols(), model.outputs[i].name, axis));
      dim = found->second;
    }
  }
}

void share_equal_sizes(const Model& tensorflow, const Options& options) {
  const Values& inputs = tensorflow.graph->inputs();
  if (inputs.size() < 2) return;
  Log unheard(false);
  try {
    Model trial = lower::lower_model(tensorflow, options, unheard);
    name_sizes(trial, size_demands(*trial.graph));
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i]->type.shape = trial.graph->inputs()[i]->type.shape;
    trial.graph->clear();
  } catch (const Refusal&) {
    return;  // it may convert once its sizes are fixed
  }
}

}  // namespace pb2onnx
