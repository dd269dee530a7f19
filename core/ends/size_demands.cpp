#include "ends/size_demands.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/infer/inference.h"

namespace pb2onnx {
namespace {

using Kind = SizeDemand::Kind;

// An input's size that must match a size of another input, as the channels do the filter's.
struct Pairing {
  std::string_view op;
  int64_t axis;
  size_t other_input;
  int64_t other_axis;
};

constexpr Pairing kPairings[] = {
    {"ConvTranspose", 1, 1, 0},
    {"BatchNormalization", 1, 1, 0},
    {"InstanceNormalization", 1, 1, 0},
    {"LSTM", 2, 1, 2},
    {"GRU", 2, 1, 2},
    {"RNN", 2, 1, 2},
};
constexpr std::string_view kKeepCount[] = {"Reshape", "Squeeze", "DepthToSpace", "SpaceToDepth"};
// These may shrink a size to nothing.
constexpr std::string_view kShrinking[] = {"Conv", "MaxPool", "AveragePool", "Slice", "Resize", "STFT", "Range"};

bool has_dims(const Value* value) { return value && value->has_rank() && !value->type.is_sequence; }

class Collector {
 public:
  void add_graph(const Graph& graph, bool is_certain) {
    for (const Node* node = graph.first(); node; node = node->next()) {
      is_certain_ = is_certain;
      if (has_dims(node->input(0)) && has_dims(node->output())) add_node(*node);
      for (const Graph* region : node->regions()) add_graph(*region, false);
    }
  }

  std::vector<SizeDemand> demands;

 private:
  void add(Kind kind, Dim left, Dim right) {
    if (left == right || (left.is_fixed() && right.is_fixed())) return;
    if (kind == Kind::broadcasts && (left == 1 || right == 1)) return;
    if (!left.follows_from_inputs() || !right.follows_from_inputs()) return;
    Ints key{static_cast<int64_t>(kind), is_certain_ ? 1 : 0};
    for (const Dim dim : {left, right}) {
      key.insert(key.end(), {std::ssize(AtomTable::summands(dim)), AtomTable::offset(dim)});
      for (const Summand& summand : AtomTable::summands(dim))
        key.insert(key.end(), {summand.atom->id, summand.coefficient});
    }
    if (seen_.insert(key).second) demands.push_back({kind, left, right, is_certain_});
  }

  void add_node(const Node& node) {
    const Dims& in = node.input(0)->dims();
    const Dims& out = node.output()->dims();
    const std::string_view op = node.op;
    if (std::ranges::count(kShrinking, op) > 0) {
      for (const Dim dim : out) add(Kind::at_least, dim, 1);
    }
    if (std::ranges::count(kKeepCount, op) > 0) add(Kind::equal, product(in), product(out));
    if (op == "Split") add_split(node);
    if (op == "Gather") add_gather(node);
    if (op == "TopK" && !in.empty()) add(Kind::at_least, in.back(), out.back());
    if (node.inputs().size() < 2 || !has_dims(node.input(1))) return;
    if (op == "Concat") add_concat(node);
    if (op == "MatMul" || op == "Gemm") add_product(node);
    if (op == "Conv" && in.size() > 1)
      add(Kind::equal, in[1], node.input(1)->dim(1) * node.attributes.get<int64_t>("group", 1));
    for (const Pairing& pairing : kPairings) {
      if (op == pairing.op && pairing.axis < std::ssize(in))
        add(Kind::equal, node.input(0)->dim(pairing.axis), node.input(pairing.other_input)->dim(pairing.other_axis));
    }
    if (op == "Expand") add_broadcast(in, out);
    if (!is_elementwise(op)) return;
    for (const Value* other : node.inputs()) {
      if (has_dims(other)) add_broadcast(in, other->dims());
    }
  }

  void add_broadcast(const Dims& a, const Dims& b) {
    for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back)
      add(Kind::broadcasts, a[a.size() - back], b[b.size() - back]);
  }

  void add_concat(const Node& node) {
    const Dims& first = node.input(0)->dims();
    const auto axis = static_cast<size_t>(normalise_axis(node.attributes.get<int64_t>("axis"), std::ssize(first)));
    for (const Value* other : node.inputs()) {
      for (size_t i = 0; has_dims(other) && i < std::min(first.size(), other->dims().size()); ++i) {
        if (i != axis) add(Kind::equal, first[i], other->dims()[i]);
      }
    }
  }

  void add_split(const Node& node) {
    const auto axis = node.attributes.get<int64_t>("axis", 0);
    Dim sum;
    for (const Value* part : node.outputs()) {
      if (!has_dims(part)) return;
      sum = sum + part->dim(axis);
    }
    add(Kind::equal, node.input(0)->dim(axis), sum);
  }

  void add_gather(const Node& node) {
    const Dim size = node.input(0)->dim(node.attributes.get<int64_t>("axis", 0));
    const std::optional<Dims> indices = size.is_fixed() ? std::nullopt : node.input(1)->contents();
    for (const Dim index : indices.value_or(Dims{})) {
      if (index.is_fixed()) add(Kind::at_least, size, index.value() < 0 ? -index : index + 1);
    }
  }

  void add_product(const Node& node) {
    const Value& a = *node.input(0);
    const Value& b = *node.input(1);
    const bool turns_a = node.attributes.get<int64_t>("transA", 0) != 0;
    const bool turns_b = node.attributes.get<int64_t>("transB", 0) != 0;
    add(Kind::equal, a.dim(turns_a ? -2 : -1), b.dim(turns_b || b.rank() == 1 ? -1 : -2));
  }

  bool is_certain_ = true;
  std::set<Ints> seen_;
};

}  // namespace

std::vector<SizeDemand> size_demands(const Graph& graph) {
  if (std::ranges::all_of(graph.inputs(),
                          [](const Value* input) { return !input->has_rank() || input->fixed_shape(); }))
    return {};
  Collector collector;
  collector.add_graph(graph, true);
  return std::move(collector.demands);
}

std::vector<const Atom*> atoms_of(std::span<const Dim> dims) {
  std::map<uint32_t, const Atom*> found;
  for (std::vector<Dim> waiting(dims.begin(), dims.end()); !waiting.empty();) {
    const Dim dim = waiting.back();
    waiting.pop_back();
    for (const Summand& summand : AtomTable::summands(dim)) {
      if (found.emplace(summand.atom->id, summand.atom).second)
        waiting.insert(waiting.end(), summand.atom->operands.begin(), summand.atom->operands.end());
    }
  }
  std::vector<const Atom*> atoms;
  atoms.reserve(found.size());
  for (const auto& [id, atom] : found) atoms.push_back(atom);
  return atoms;
}

const Atom* as_variable(Dim dim) {
  const Summands& summands = AtomTable::summands(dim);
  const bool is_one_atom = summands.size() == 1 && summands[0].coefficient == 1 && AtomTable::offset(dim) == 0;
  return is_one_atom && summands[0].atom->kind == Atom::Kind::variable ? summands[0].atom : nullptr;
}

}  // namespace pb2onnx
