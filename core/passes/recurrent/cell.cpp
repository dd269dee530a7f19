#include "passes/recurrent/cell.h"

#include <algorithm>
#include <utility>
#include "ir/op_traits.h"

namespace pb2onnx::passes::recurrent {
namespace {

using Pair = std::array<Columns, 2>;
constexpr Activation kLinear{.name = "Affine", .alpha = 1, .beta = 0};

std::optional<double> number_in(const Value* value) { return value != nullptr ? value->uniform_value() : std::nullopt; }

// Keras keeps a second copy of h as the last output, which is read only to repeat it at a skipped step.
bool is_copy(const StatePiece& piece) {
  return std::ranges::all_of(piece.previous.value->uses(),
                             [&](const Use& use) { return use.node->op == "Where" && !piece.taken.is_all(); });
}

class Matcher {
 public:
  explicit Matcher(const LoopBody& body) : body_(&body) {}

  // c = f * c + i * g, and h = o * activation(c).
  std::optional<Cell> lstm(const StatePiece& hidden, const StatePiece& memory) const {
    for (const auto& [output, squashed] : either_way(hidden.next, "Mul")) {
      const Gate h = gate(squashed);
      if (h.argument != memory.next || h.is_complement) continue;
      for (const auto& [kept, added] : either_way(memory.next, "Add")) {
        const auto forget = other_factor(kept, memory.previous);
        if (!forget) continue;
        const Activation f = gate(*forget).activation;
        for (const auto& [input, candidate] : either_way(added, "Mul")) {
          if (gate(input).activation != f || gate(output).activation != f) continue;
          return Cell{.op = "LSTM",
                      .hidden = hidden,
                      .memory = memory,
                      .gates = {gate(input), gate(output), gate(*forget), gate(candidate)},
                      .activations = {f, gate(candidate).activation, h.activation}};
        }
      }
    }
    return std::nullopt;
  }

  std::optional<Cell> gru(const StatePiece& hidden) const {
    const auto blend = blend_of(hidden);
    if (!blend) return std::nullopt;
    const auto& [update, candidate] = *blend;
    const auto reset = find_reset(candidate.argument, hidden.previous, update.activation);
    if (!reset) return std::nullopt;
    return Cell{.op = "GRU",
                .hidden = hidden,
                .gates = {update, reset->gate, candidate},
                .activations = {update.activation, candidate.activation},
                .reset_product = reset->product,
                .reset_operand = reset->operand,
                .resets_after = reset->comes_after};
  }

  std::optional<Cell> plain(const StatePiece& hidden) const {
    const Gate only = gate(hidden.next);
    if (only.activation == kLinear && !body_->operands(hidden.next, "Add")) return std::nullopt;
    return Cell{.op = "RNN", .hidden = hidden, .gates = {only}, .activations = {only.activation}};
  }

 private:
  struct Reset {
    Gate gate;
    Columns product;
    Columns operand;
    bool comes_after;
  };

  std::vector<Pair> either_way(Columns columns, std::string_view op) const {
    const auto both = body_->operands(columns, op);
    return both ? std::vector<Pair>{*both, {(*both)[1], (*both)[0]}} : std::vector<Pair>{};
  }

  std::optional<Columns> other_factor(Columns product, Columns factor) const {
    for (const auto& [a, b] : either_way(product, "Mul")) {
      if (a == factor) return b;
    }
    return std::nullopt;
  }

  Columns first_input(Columns columns) const {
    columns.value = columns.value->producer()->input(0);
    return body_->resolve(columns);
  }

  // The x of op(x, number), with the number.
  std::optional<std::pair<Columns, double>> with_number(Columns columns, std::string_view op) const {
    for (const auto& [x, other] : either_way(columns, op)) {
      if (const auto number = number_in(other.value)) return std::pair(x, *number);
    }
    return std::nullopt;
  }

  // x held to [0, top], with the top.
  std::optional<std::pair<Columns, double>> clipped(Columns columns) const {
    if (const Node* clip = columns.value->producer_if("Clip")) {
      const auto top = number_in(clip->input(2));
      return top && number_in(clip->input(1)) == 0 ? std::optional(std::pair(first_input(columns), *top))
                                                   : std::nullopt;
    }
    if (const auto outer = with_number(columns, "Max"); outer && outer->second == 0)
      return with_number(outer->first, "Min");
    if (columns.value->producer_if("Relu") != nullptr) return with_number(first_input(columns), "Min");
    const auto outer = with_number(columns, "Min");
    if (!outer) return std::nullopt;
    if (outer->first.value->producer_if("Relu") != nullptr) return std::pair(first_input(outer->first), outer->second);
    const auto inner = with_number(outer->first, "Max");
    return inner && inner->second == 0 ? std::optional(std::pair(inner->first, outer->second)) : std::nullopt;
  }

  // Keras 2 has clip(0.2 x + 0.5, 0, 1), and Keras 3 clip(x + 3, 0, 6) / 6. What is inside goes into the weights.
  std::optional<Gate> hard_sigmoid(Columns columns) const {
    float scale = 1;
    if (const auto product = with_number(columns, "Mul")) {
      columns = product->first;
      scale = static_cast<float>(product->second);
    } else if (const auto quotient = body_->operands(columns, "Div"); quotient && number_in((*quotient)[1].value)) {
      columns = (*quotient)[0];
      scale = static_cast<float>(1 / number_in((*quotient)[1].value).value_or(1));
    }
    const auto inside = clipped(columns);
    if (!inside || inside->second <= 0 || scale != static_cast<float>(1 / inside->second)) return std::nullopt;
    return Gate{.activation = {.name = "HardSigmoid", .alpha = scale, .beta = 0}, .argument = inside->first};
  }

  Gate activated(Columns columns) const {
    const Node* node = columns.value->producer();
    if (node == nullptr || !body_->varies(columns.value)) return {.activation = kLinear, .argument = columns};
    if (const auto hard = hard_sigmoid(columns)) return *hard;
    constexpr std::array<Activation, 8> kKnown{{{.name = "Sigmoid"},
                                                {.name = "Tanh"},
                                                {.name = "Relu"},
                                                {.name = "Softsign"},
                                                {.name = "Softplus"},
                                                {.name = "Elu", .alpha = 1},
                                                {.name = "LeakyRelu", .alpha = 0.01F},
                                                {.name = "HardSigmoid", .alpha = 0.2F, .beta = 0.5F}}};
    for (Activation known : kKnown) {
      if (known.name != node->op) continue;
      if (known.alpha) known.alpha = node->attributes.get<float>("alpha", *known.alpha);
      if (known.beta) known.beta = node->attributes.get<float>("beta", *known.beta);
      return {.activation = known, .argument = first_input(columns)};
    }
    return {.activation = kLinear, .argument = columns};
  }

  // One minus a sigmoid is a sigmoid too.
  static std::optional<Gate> complement(Gate gate) {
    if (!is_one_of(gate.activation.name, {"Sigmoid", "HardSigmoid"}) || gate.activation.alpha == 0) return std::nullopt;
    gate.is_complement = !gate.is_complement;
    return gate;
  }

  Gate gate(Columns columns) const {
    const auto difference = body_->operands(columns, "Sub");
    if (difference && number_in((*difference)[0].value) == 1) {
      if (const auto flipped = complement(activated((*difference)[1]))) return *flipped;
    }
    return activated(columns);
  }

  bool is_one_minus(Columns a, Columns b) const {
    const auto difference = body_->operands(a, "Sub");
    return difference && number_in((*difference)[0].value) == 1 && (*difference)[1] == b;
  }

  // The gates z and n of z * h + (1 - z) * n, which may be written n + z * (h - n), or h + (1 - z) * (n - h).
  std::optional<std::pair<Gate, Gate>> blend_of(const StatePiece& hidden) const {
    for (const auto& [first, second] : either_way(hidden.next, "Add")) {
      const auto update = other_factor(first, hidden.previous);
      for (const auto& [share, rest] : either_way(second, "Mul")) {
        if (update && (is_one_minus(share, *update) || is_one_minus(*update, share))) {
          return std::pair(gate(*update), gate(rest));
        }
        const auto difference = body_->operands(rest, "Sub");
        if (!difference || (*difference)[1] != first) continue;
        if ((*difference)[0] == hidden.previous) return std::pair(gate(share), gate(first));
        const auto flipped = complement(gate(share));
        if (first == hidden.previous && flipped) return std::pair(*flipped, gate((*difference)[0]));
      }
    }
    return std::nullopt;
  }

  // Looks through the candidate's sums for a product with a gate, and through its MatMuls for one with h.
  std::optional<Reset> find_reset(Columns candidate, Columns hidden, const Activation& activation) const {
    constexpr int kMostTerms = 64;
    std::vector<Columns> pending{candidate};
    for (int count = 0; count < kMostTerms && !pending.empty(); ++count) {
      const Columns term = pending.back();
      pending.pop_back();
      if (!body_->needs_state(term.value)) continue;
      if (const auto sum = body_->operands(term, "Add")) pending.insert(pending.end(), sum->begin(), sum->end());
      for (const auto& [factor, operand] : either_way(term, "Mul")) {
        if (gate(factor).activation != activation || !body_->varies(factor.value)) continue;
        return Reset{.gate = gate(factor), .product = term, .operand = operand, .comes_after = true};
      }
      const Node* product = term.value->producer_if("MatMul");
      const auto left = product != nullptr ? all_columns(product->input(0)) : std::nullopt;
      for (const Columns& piece : left ? body_->pieces(*left) : std::vector<Columns>{}) {
        const auto factor = other_factor(piece, hidden);
        if (!factor || gate(*factor).activation != activation) continue;
        return Reset{.gate = gate(*factor), .product = piece, .operand = hidden, .comes_after = false};
      }
    }
    return std::nullopt;
  }

  const LoopBody* body_;
};

}  // namespace

std::optional<size_t> Cell::final_output(Columns columns) const {
  if (hidden.next == columns) return 1;
  return memory && memory->next == columns ? std::optional<size_t>(2) : std::nullopt;
}

std::vector<Cell> find_cells(const LoopBody& body, const std::vector<StatePiece>& pieces) {
  const Matcher matcher(body);
  std::vector<Cell> cells;
  for (const StatePiece& piece : pieces) {
    if (is_copy(piece)) continue;
    std::optional<Cell> cell = matcher.gru(piece);
    for (const StatePiece& other : pieces) {
      if (!cell) cell = matcher.lstm(piece, other);
    }
    if (cell) cells.push_back(std::move(*cell));
  }
  // Any sum could pass for a plain cell, so those come last.
  for (const StatePiece& piece : pieces) {
    const auto has_piece = [&](const Cell& cell) { return cell.final_output(piece.next).has_value(); };
    if (is_copy(piece) || std::ranges::any_of(cells, has_piece)) continue;
    if (auto cell = matcher.plain(piece)) cells.push_back(std::move(*cell));
  }
  return cells;
}

}  // namespace pb2onnx::passes::recurrent
