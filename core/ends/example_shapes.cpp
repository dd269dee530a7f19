// Starts from usual sizes, and mends one unmet demand after the other: by a new value for one of its variables, or for
// several together, as a picture's height and width. A value must keep the demands that were met before.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "ends/ends.h"

namespace pb2onnx {
namespace {

constexpr double kUsualSizes[] = {1, 2, 3, 4, 8, 16, 32, 64, 96, 128, 224, 256, 299, 512, 1024, 16000};
constexpr double kLargestTried = 2048;
constexpr double kLargestSize = 1 << 26;
// In atoms that are computed. It keeps a graph with endless demands from slowing its conversion.
constexpr int64_t kMostWork = 2'000'000;

using Variables = std::vector<const Atom*>;

double usual_size(size_t axis, size_t rank) {
  constexpr double kSide = 64;
  constexpr double kLength = 16;
  if (axis == 0) return 1;
  if (rank >= 4 && axis + 1 == rank) return 3;
  return rank == 4 ? kSide : kLength;
}

class Solver {
 public:
  explicit Solver(std::span<const SizeDemand> demands) : demands_(demands.begin(), demands.end()) {}

  void add_variable(const Atom* variable, double usual) {
    if (!variables_.insert(variable).second) return;
    at(variable) = usual;
    if (usual == 1) batches_.insert(variable);
  }

  void solve() {
    // What fixes one size outright comes first, since the others must then suit it.
    std::ranges::stable_partition(demands_, [](const SizeDemand& demand) {
      return demand.kind == SizeDemand::Kind::equal && (demand.left.is_fixed() || demand.right.is_fixed()) &&
             (as_variable(demand.left) || as_variable(demand.right));
    });
    Dims sides;
    for (const SizeDemand& demand : demands_) sides.insert(sides.end(), {demand.left, demand.right});
    all_atoms_ = atoms_of(sides);
    compute(all_atoms_);
    for (SizeDemand& demand : demands_) {
      // Equal sizes are what the author meant, though a size of 1 would run too.
      const bool broadcasts = demand.kind == SizeDemand::Kind::broadcasts;
      if (broadcasts) demand.kind = SizeDemand::Kind::equal;
      bool holds = is_met(demand) || mend(demand);
      if (broadcasts && !holds) {
        demand.kind = SizeDemand::Kind::broadcasts;
        holds = is_met(demand) || mend(demand);
      }
      if (holds) met_.push_back(&demand);
      if (!holds && demand.is_certain) give_up(demand);
    }
  }

  int64_t size_of(Dim dim) {
    const Atom* variable = as_variable(dim);
    if (!variable) return dim.fixed().value_or(-1);
    return unsolved_.contains(variable) ? -1 : static_cast<int64_t>(at(variable));
  }

 private:
  double& at(const Atom* atom) {
    if (atom->id >= values_.size()) values_.resize(atom->id + 1, 1);
    return values_[atom->id];
  }

  double value(Dim dim) {
    auto sum = static_cast<double>(AtomTable::offset(dim));
    for (const Summand& summand : AtomTable::summands(dim))
      sum += static_cast<double>(summand.coefficient) * at(summand.atom);
    return sum;
  }

  void compute(const std::vector<const Atom*>& atoms) {
    work_ += std::ssize(atoms);
    for (const Atom* atom : atoms) {
      if (atom->kind == Atom::Kind::variable) continue;
      double result = value(atom->operands[0]);
      for (size_t i = 1; i < atom->operands.size(); ++i) {
        const double other = value(atom->operands[i]);
        if (atom->kind == Atom::Kind::product) result *= other;
        if (atom->kind == Atom::Kind::quotient) result = other == 0 ? 0 : std::floor(result / other);
        if (atom->kind == Atom::Kind::minimum) result = std::min(result, other);
        if (atom->kind == Atom::Kind::maximum) result = std::max(result, other);
        if (atom->kind == Atom::Kind::broadcast && result == 1) result = other;
      }
      at(atom) = result;
    }
  }

  bool is_met(const SizeDemand& demand) {
    const double left = value(demand.left);
    const double right = value(demand.right);
    if (demand.kind == SizeDemand::Kind::at_least) return left >= right;
    return left == right || (demand.kind == SizeDemand::Kind::broadcasts && (left == 1 || right == 1));
  }

  Variables variables_of(const std::vector<const Atom*>& atoms) const {
    Variables variables = atoms;
    erase_if(variables, [&](const Atom* atom) { return !variables_.contains(atom); });
    return variables;
  }

  static std::vector<const Atom*> atoms_in(const SizeDemand& demand) {
    return atoms_of(Dims{demand.left, demand.right});
  }

  bool mend(const SizeDemand& demand) {
    if (work_ > kMostWork) return false;
    const std::vector<const Atom*> atoms = atoms_in(demand);
    const Variables variables = variables_of(atoms);
    // Sizes that are equal so far move together first. A batch moves last.
    std::vector<Variables> moves;
    std::map<double, Variables> alike;
    for (const Atom* variable : variables_) {
      const auto is_like = [&](const Atom* own) { return at(own) == at(variable) && !batches_.contains(own); };
      if (!batches_.contains(variable) && std::ranges::any_of(variables, is_like))
        alike[at(variable)].push_back(variable);
    }
    for (auto group = alike.rbegin(); group != alike.rend(); ++group) {
      Variables own = group->second;
      erase_if(own, [&](const Atom* variable) { return std::ranges::count(variables, variable) == 0; });
      // A picture stays square.
      if (group->second.size() == 2) moves.push_back(group->second);
      if (own.size() > 1) moves.push_back(own);
    }
    for (const bool is_batch : {false, true}) {
      for (auto variable = variables.rbegin(); variable != variables.rend(); ++variable) {
        if (batches_.contains(*variable) == is_batch) moves.push_back({*variable});
      }
    }
    for (const auto& [size, group] : alike) moves.push_back(group);
    const bool is_mended =
        std::ranges::any_of(moves, [&](const Variables& moved) { return try_move(demand, atoms, moved); });
    compute(all_atoms_);
    return is_mended;
  }

  void give_up(const SizeDemand& demand) {
    const Variables variables = variables_of(atoms_in(demand));
    const bool has_only_batches =
        std::ranges::all_of(variables, [&](const Atom* atom) { return batches_.contains(atom); });
    for (const Atom* variable : variables) {
      if (has_only_batches || !batches_.contains(variable)) unsolved_.insert(variable);
    }
  }

  bool try_move(const SizeDemand& demand, const std::vector<const Atom*>& atoms, const Variables& moved) {
    if (work_ > kMostWork) return false;
    const double before = at(moved.front());
    const auto excess = [&](double size) {
      for (const Atom* variable : moved) at(variable) = size;
      compute(atoms);
      return value(demand.left) - value(demand.right);
    };
    const auto fits = [&](double size) {
      if (work_ > kMostWork) return false;
      excess(size);
      if (!is_met(demand)) return false;
      compute(all_atoms_);
      work_ += std::ssize(met_);
      return std::ranges::all_of(met_, [&](const SizeDemand* earlier) { return is_met(*earlier); });
    };
    if (std::ranges::any_of(kUsualSizes, [&](double size) { return size > before && fits(size); })) return true;
    for (int size = 1; size <= kLargestTried; ++size) {
      if (fits(size)) return true;
    }
    // A size must often be a multiple of what it is divided by.
    for (const Atom* atom : atoms) {
      if (moved.size() == 1 && atom->kind == Atom::Kind::quotient && value(atom->operands[1]) > 0 &&
          fits(value(atom->operands[1])))
        return true;
    }
    const double largest = std::floor(std::pow(kLargestSize, 1 / static_cast<double>(moved.size())));
    // Most sizes grow with the input's, so halving finds where the sides meet.
    const double sign = excess(1) < 0 ? 1 : -1;
    double low = 1;
    for (double high = largest; low < high;) {
      const double middle = std::floor((low + high) / 2);
      if (sign * excess(middle) < 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low < largest && fits(low)) return true;
    excess(before);
    return false;
  }

  std::vector<SizeDemand> demands_;
  std::vector<const SizeDemand*> met_;
  std::vector<const Atom*> all_atoms_;
  std::vector<double> values_;  // by the atoms' ids
  struct ById {
    bool operator()(const Atom* a, const Atom* b) const { return a->id < b->id; }
  };
  std::set<const Atom*, ById> variables_;
  std::set<const Atom*> batches_;
  std::set<const Atom*> unsolved_;
  int64_t work_ = 0;
};

}  // namespace

ExampleShapes example_shapes(const Model& model, std::span<const SizeDemand> demands) {
  const Values& inputs = model.graph->inputs();
  Solver solver(demands);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Dims dims = inputs[i]->type.shape.value_or(Dims{});
    const Port& port = model.inputs[i];
    // One picture has no batch.
    const size_t skipped =
        dims.size() == 3 && (port.decoded == "image" || (dims[2] == 3 && !dims[0].is_fixed() && !dims[1].is_fixed()))
            ? 1
            : 0;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const Atom* variable = as_variable(dims[axis]);
      if (!variable) continue;
      constexpr double kSecondOfSound = 16000;
      double usual = usual_size(axis + skipped, dims.size() + skipped);
      if (port.decoded == "wav") usual = axis + 2 == dims.size() ? kSecondOfSound : 1;
      if (port.saved_value) usual = static_cast<double>(port.saved_value->shape()[axis]);
      solver.add_variable(variable, usual);
    }
  }
  solver.solve();
  ExampleShapes shapes(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]->has_rank()) continue;
    std::vector<int64_t>& shape = shapes[i].emplace();
    for (const Dim dim : inputs[i]->dims()) shape.push_back(solver.size_of(dim));
  }
  return shapes;
}

}  // namespace pb2onnx
