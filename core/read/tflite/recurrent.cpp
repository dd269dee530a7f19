// Fused recurrent layers, as loops. ONNX's LSTM cannot clip its cell, so whether a loop may become
// one is left to the rewrite that knows. The states are variable tensors, which outlive a call.
#include <algorithm>
#include <array>
#include <functional>

#include "read/tflite/ops.h"

namespace pb2onnx::tflite {
namespace {

// One direction of a layer.
struct Cell {
  Values weights;  // null where it has none
  Ints states;     // the op's inputs; the first is also the result
  // The input's part in a step, which needs no state.
  std::function<Value*(Value* x, const Values& weights)> prepare;
  std::function<Values(Value* prepared, const Values& states, const Values& weights)> step;
  // Then all steps are prepared at once. In the loop, the rewrite finds the product with the input as a part of the
  // cell.
  bool stays_a_loop = false;
};

// The file fixes the states' batch, and the user may change the input's.
Values first_states(const Operation& op, const Cell& cell, Value* batch) {
  Values states;
  for (const int64_t input : cell.states) {
    const Ints& shape = op.tensor(input).shape;
    if (shape.size() != 2) Operation::unsupported("has a state that is not a matrix");
    states.push_back(op.call("BroadcastTo", {op.floats(input), op.call("Pack", {batch, op.integer(shape[1])})}));
  }
  return states;
}

void keep_states(const Operation& op, const Cell& cell, std::span<Value* const> states) {
  for (size_t i = 0; i < cell.states.size(); ++i) op.update(cell.states[i], states[i]);
}

Value* run_once(const Operation& op, const Cell& cell, Value* x) {
  const Values states =
      cell.step(cell.prepare(x, cell.weights), first_states(op, cell, op.size_of(x, 0)), cell.weights);
  keep_states(op, cell, states);
  return states[0];
}

// Both `x` and the result have time first.
Value* run_steps(const Operation& op, const Cell& cell, Value* x) {
  enum Place : uint8_t { kTurn, kTurns, kInput, kResults, kStates };
  const Attributes of_floats{{"element_dtype", DType::f32}};
  Value* turns = op.size_of(x, 0);
  Values initial{op.integer(0), turns, cell.stays_a_loop ? cell.prepare(x, cell.weights) : x,
                 op.call("TensorListReserve", {op.integer(-1), turns}, of_floats)};
  std::ranges::copy(first_states(op, cell, op.size_of(x, 1)), std::back_inserter(initial));
  std::ranges::remove_copy(cell.weights, std::back_inserter(initial), nullptr);
  const auto test = [&](const Values& now) { return Values{op.call("Less", {now[kTurn], now[kTurns]})}; };
  const auto body = [&](const Values& now) {
    size_t place = kStates + cell.states.size();
    const Values states(now.begin() + kStates, now.begin() + place);
    Values weights;
    for (const Value* outer : cell.weights) weights.push_back(outer ? now[place++] : nullptr);
    Value* input = op.gather(now[kInput], now[kTurn]);
    const Values stepped = cell.step(cell.stays_a_loop ? input : cell.prepare(input, weights), states, weights);
    Values next = now;
    next[kTurn] = op.add(now[kTurn], op.integer(1));
    next[kResults] = op.call("TensorListSetItem", {now[kResults], now[kTurn], stepped[0]});
    std::ranges::copy(stepped, next.begin() + kStates);
    return next;
  };
  const Values last = op.sketch().loop(initial, test, body);
  keep_states(op, cell, std::span(last).subspan(kStates));
  return op.call("TensorListStack", {last[kResults], op.integer(-1)}, of_floats);
}

Value* run_sequence(Operation& op, const Cell& cell, size_t input, bool goes_backwards) {
  const bool is_time_major = op.option("time_major") != 0;
  const auto swapped = [&](Value* x) { return is_time_major ? x : op.transpose(x, {1, 0, 2}); };
  const auto turned = [&](Value* x) { return goes_backwards ? op.call("ReverseV2", {x, op.ints({0})}) : x; };
  return swapped(turned(run_steps(op, cell, turned(swapped(op.floats(input))))));
}

// An auxiliary input without weights of its own is the input of the backward direction.
Values run_both_ways(Operation& op, const Cell& forward, const Cell& backward, size_t auxiliary) {
  for (size_t input = auxiliary + 1; input < op.input_count(); ++input) {
    if (op.has(input) && !op.tensor(input).is_empty()) Operation::unsupported("has weights for an auxiliary input");
  }
  const bool has_auxiliary = op.has(auxiliary) && op.tensor(auxiliary).shape.size() == 3;
  const Values results{run_sequence(op, forward, 0, false),
                       run_sequence(op, backward, has_auxiliary ? auxiliary : 0, true)};
  return op.option("merge_outputs") != 0 ? Values{op.concat(results, -1)} : results;
}

Cell rnn_cell(Operation& op, size_t first) {
  const int64_t activation = op.option("cell_activation");
  return {{op.floats(first), op.floats(first + 1), op.floats(first + 2)},
          {static_cast<int64_t>(first + 3)},
          [&op](Value* x, const Values& weights) { return op.add(op.project(x, weights[0]), weights[2]); },
          [&op, activation](Value* prepared, const Values& states, const Values& weights) {
            return Values{op.activate(op.add(prepared, op.project(states[0], weights[1])), activation)};
          }};
}

// The inputs of an LSTM, from its first matrix on. Each group has the gates in Gate's order; the candidate has no
// peephole.
enum Gate : uint8_t { kInputGate, kForgetGate, kCandidate, kOutputGate, kGates };
constexpr int kKernels = 0;
constexpr int kRecurrent = 4;
constexpr int kPeepholes = 8;
constexpr int kBiases = 11;
constexpr int kProjection = 15;
constexpr int kProjectionBias = 16;
constexpr int kNorms = 17;

struct LstmStep {
  const Operation& op;
  size_t hidden_input;
  int64_t activation;
  float cell_clip;
  float projection_clip;
  bool is_diagonal;
  bool couples_gates;  // then the input gate is 1 less the forget gate

  Value* clipped(Value* x, float bound) const { return bound > 0 ? op.writer().clamp(x, -bound, bound) : x; }

  Value* normalised(Value* x) const {
    constexpr double kEpsilon = 1e-8;
    Value* centred = op.sub(x, op.reduce_last("Mean", x));
    return op.mul(
        centred, op.call("Rsqrt", {op.add(op.reduce_last("Mean", op.call("Square", {centred})), op.number(kEpsilon))}));
  }

  Values operator()(Value* prepared, const Values& states, const Values& weights) const {
    const int count = couples_gates ? kGates - 1 : kGates;
    Value* recalled = is_diagonal
                          ? op.mul(op.concat(Values(count, states[0]), -1), op.reshape(weights[kRecurrent], {-1}))
                          : op.project(states[0], weights[kRecurrent]);
    const Values sums =
        op.sketch().op_multi("Split", {op.integer(1), op.add(prepared, recalled)}, {{"num_split", count}});
    const auto gate = [&](Gate which, Value* memory) {
      Value* sum = sums[which - (kGates - count)];
      Value* peephole = which == kCandidate ? nullptr : weights[kPeepholes + std::min(which, kCandidate)];
      if (peephole) sum = op.add(sum, op.mul(memory, peephole));
      if (weights[kNorms + which])
        sum = op.add(op.mul(normalised(sum), weights[kNorms + which]), weights[kBiases + which]);
      return which == kCandidate ? op.activate(sum, activation) : op.call("Sigmoid", {sum});
    };
    Value* forget = gate(kForgetGate, states[1]);
    Value* input = couples_gates ? op.sub(op.number(1), forget) : gate(kInputGate, states[1]);
    Value* memory = clipped(op.add(op.mul(forget, states[1]), op.mul(input, gate(kCandidate, nullptr))), cell_clip);
    memory = op.writer().clamp_to_range(memory, op.tensor(hidden_input + 1));
    Value* hidden = op.mul(gate(kOutputGate, memory), op.activate(memory, activation));
    if (weights[kProjection]) {
      hidden = op.project(hidden, weights[kProjection]);
      hidden = clipped(weights[kProjectionBias] ? op.add(hidden, weights[kProjectionBias]) : hidden, projection_clip);
    }
    return {op.writer().clamp_to_range(hidden, op.tensor(hidden_input)), memory};
  }
};

// `norms` is the input of the first layer norm's scales, or past the last input.
Cell lstm_cell(Operation& op, size_t first, size_t hidden_input, size_t norms, bool is_diagonal = false) {
  const auto is_given = [&](size_t input) { return op.has(input) && !op.tensor(input).is_empty(); };
  const LstmStep step{op,
                      hidden_input,
                      op.option("cell_activation"),
                      op.option<float>("cell_clip"),
                      op.option<float>("projection_clip"),
                      is_diagonal,
                      !is_given(first)};
  const size_t first_gate = step.couples_gates ? kForgetGate : kInputGate;
  const auto joined = [&](size_t group) {
    Values parts;
    for (size_t gate = first_gate; gate < kGates; ++gate) parts.push_back(op.floats(first + group + gate));
    return op.concat(parts, 0);
  };
  Values weights(kNorms + kGates, nullptr);
  weights[kKernels] = joined(kKernels);
  weights[kRecurrent] = joined(kRecurrent);
  for (const size_t place : {kPeepholes, kPeepholes + 1, kPeepholes + 2, kProjection, kProjectionBias}) {
    if (is_given(first + place)) weights[place] = op.floats(first + place);
  }
  const bool is_normalised = is_given(norms + kForgetGate);
  for (size_t gate = first_gate; gate < kGates && is_normalised; ++gate) {
    weights[kNorms + gate] = op.floats(norms + gate);
    weights[kBiases + gate] = op.floats(first + kBiases + gate);
  }
  if (!is_normalised) weights[kBiases] = joined(kBiases);
  const auto prepare = [&op, is_normalised](Value* x, const Values& own) {
    Value* product = op.project(x, own[kKernels]);
    return is_normalised ? product : op.add(product, own[kBiases]);
  };
  const auto hidden = static_cast<int64_t>(hidden_input);
  return {
      weights, {hidden, hidden + 1}, prepare, step, step.cell_clip > 0 || !op.tensor(first + kForgetGate).grid.empty()};
}

constexpr size_t kLstmState = 18;
constexpr size_t kLstmNorms = 20;

}  // namespace

Values lstm(Operation& op) {
  if (op.option("kernel") != 0) Operation::unsupported("is of the basic kind, which only early converters wrote");
  return {run_once(op, lstm_cell(op, 1, kLstmState, kLstmNorms), op.floats(0))};
}

Values sequence_lstm(Operation& op) {
  return {run_sequence(op, lstm_cell(op, 1, kLstmState, kLstmNorms, op.option("diagonal") != 0), 0, false)};
}

Values bidirectional_lstm(Operation& op) {
  constexpr size_t kStates = 35;
  return run_both_ways(op, lstm_cell(op, 1, kStates, op.input_count()),
                       lstm_cell(op, kLstmState, kStates + 2, op.input_count()), kStates + 4);
}

Values rnn(Operation& op) { return {run_once(op, rnn_cell(op, 1), op.floats(0))}; }

Values sequence_rnn(Operation& op) { return {run_sequence(op, rnn_cell(op, 1), 0, false)}; }

Values bidirectional_rnn(Operation& op) {
  constexpr size_t kAuxiliary = 9;
  return run_both_ways(op, rnn_cell(op, 1), rnn_cell(op, 5), kAuxiliary);
}

// Each filter remembers its last few projections of the input, and weighs them; `rank` filters make a unit.
Values svdf(Operation& op) {
  const Ints& shape = op.tensor(2).shape;
  const int64_t rank = op.option("rank");
  if (shape.size() != 2 || rank <= 0 || shape[0] % rank != 0)
    refuse_invalid("has a rank that does not fit its filters");
  Value* newest = op.reshape(op.project(op.floats(0), op.floats(1)), {-1, shape[0], 1});
  Value* older = op.columns(op.reshape(op.floats(4), {-1, shape[0], shape[1]}), 1, -1);
  Value* memory = op.concat({older, op.writer().clamp_to_range(newest, op.tensor(4))}, -1);
  op.update(4, op.reshape(memory, {-1, shape[0] * shape[1]}));
  Value* weighed = op.reshape(op.mul(memory, op.floats(2)), {-1, shape[0] / rank, rank * shape[1]});
  Value* sums = op.call("Sum", {weighed, op.integer(-1)});
  return {op.has(3) ? op.add(sums, op.floats(3)) : sums};
}

}  // namespace pb2onnx::tflite
