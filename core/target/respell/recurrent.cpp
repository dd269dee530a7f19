// LSTM, GRU and RNN as the loops that ONNX defines them by.
#include <algorithm>

#include "target/respell/respellings.h"

namespace pb2onnx::respellings {
namespace {

enum Input : uint8_t { kX, kWeights, kRecurrence, kBiases, kLengths, kFirstHidden, kFirstMemory, kPeepholes };
constexpr int64_t kMostNodesOfAStep = 40;

struct Activation {
  std::string op;
  Attributes attributes{};
};

// Of all directions, in order. Each takes the next alpha and beta, if it has any.
std::vector<Activation> activations_of(const Node& node, int64_t directions) {
  Strings usual{"Tanh"};
  if (node.op != "RNN") usual = node.op == "GRU" ? Strings{"Sigmoid", "Tanh"} : Strings{"Sigmoid", "Tanh", "Tanh"};
  Strings names;
  for (int64_t i = 0; i < directions; ++i) names.insert(names.end(), usual.begin(), usual.end());
  const Floats alphas = node.attributes.get("activation_alpha", Floats{});
  const Floats betas = node.attributes.get("activation_beta", Floats{});
  size_t alphas_taken = 0;
  size_t betas_taken = 0;
  std::vector<Activation> activations;
  for (const std::string& name : node.attributes.get("activations", names)) {
    Attributes& attributes = activations.emplace_back(Activation{name}).attributes;
    const bool has_both = is_among(name, "Affine ScaledTanh HardSigmoid");
    if ((has_both || is_among(name, "LeakyRelu ThresholdedRelu Elu")) && alphas_taken < alphas.size()) {
      attributes.set("alpha", alphas[alphas_taken++]);
    }
    if (has_both && betas_taken < betas.size()) attributes.set("beta", betas[betas_taken++]);
  }
  return activations;
}

// One direction of the node.
class Direction {
 public:
  Direction(const Node& node, int64_t index, std::span<const Activation> activations, Builder& builder)
      : node_(node), index_(index), activations_(activations), b_(builder) {}

  // The outputs of every step, and then the last states; each without the axis of directions.
  Values run(bool is_reversed) {
    Value* x = node_.input(kX);
    Value* driven = b_.emit("MatMul", {x, b_.transpose(own(kWeights), {1, 0})});
    if (node_.input(kBiases)) {
      const Values biases = b_.split_evenly(own(kBiases), 2, 0);
      // A GRU's reset gate may scale the second bias too.
      driven = b_.add(driven, resets_afterwards() ? biases[0] : b_.add(biases[0], biases[1]));
      if (resets_afterwards()) recurrent_bias_ = biases[1];
    }
    recurrence_ = b_.transpose(own(kRecurrence), {1, 0});
    if (node_.input(kPeepholes)) peepholes_ = b_.split_evenly(own(kPeepholes), 3, 0);
    Value* lengths = node_.input(kLengths) ? b_.unsqueeze(b_.to_int64(node_.input(kLengths)), {1}) : nullptr;
    Value* steps = b_.size_of(x, 0);
    Values first{first_state(kFirstHidden)};
    if (node_.op == "LSTM") first.push_back(first_state(kFirstMemory));

    Values results = b_.loop(steps, nullptr, first, [&](Value* turn, const Values& states) {
      Value* time = is_reversed ? b_.sub(b_.sub(steps, 1), turn) : turn;
      Values next = step(b_.gather(driven, time), states);
      Value* output = next[0];
      if (lengths) {
        Value* is_within = b_.less(time, lengths);
        output = b_.where(is_within, output, 0);
        for (size_t i = 0; i < next.size(); ++i) next[i] = b_.where(is_within, next[i], states[i]);
      }
      for (size_t i = 0; i < next.size(); ++i) next[i] = b_.with_dims(next[i], states[i]->dims());
      return Turn{.carried = next, .scanned = {output}};
    });
    std::rotate(results.begin(), results.end() - 1, results.end());
    if (is_reversed) results[0] = b_.slice(results[0], -1, kToStart, {0}, {-1});
    return results;
  }

 private:
  Value* own(Input input) const { return b_.gather(node_.input(input), index_); }
  bool resets_afterwards() const { return node_.attributes.get<int64_t>("linear_before_reset", 0) != 0; }

  Value* first_state(Input input) const {
    if (node_.input(input)) return own(input);
    Value* x = node_.input(kX);
    return b_.fill(b_.vector_of({b_.size_of(x, 1), b_.size_of(node_.input(kRecurrence), 2)}), b_.scalar(x->dtype(), 0));
  }

  Value* activate(size_t which, Value* x) const {
    const auto& [op, attributes] = activations_[which];
    if (op == "Affine") return b_.add(b_.mul(x, attributes.get("alpha", 1.0F)), attributes.get("beta", 0.0F));
    if (op != "ScaledTanh") return b_.emit(op, {x}, attributes);
    return b_.mul(b_.emit("Tanh", {b_.mul(x, attributes.get("beta", 1.0F))}), attributes.get("alpha", 1.0F));
  }

  Value* gate(size_t which, Value* x) const {
    if (!node_.attributes.has("clip")) return activate(which, x);
    const float limit = node_.attributes.get<float>("clip");
    return activate(which, b_.emit("Clip", {x, b_.scalar(x->dtype(), -limit), b_.scalar(x->dtype(), limit)}));
  }

  Values step(Value* driven, const Values& states) const {
    if (node_.op == "GRU") return {gru_step(driven, states[0])};
    Value* sums = b_.add(driven, b_.emit("MatMul", {states[0], recurrence_}));
    return node_.op == "RNN" ? Values{gate(0, sums)} : lstm_step(b_.split_evenly(sums, 4, 1), states[1]);
  }

  // The gates' order is input, output, forget, candidate.
  Values lstm_step(const Values& sums, Value* memory) const {
    const auto peeping = [&](size_t which, Value* seen) {
      return gate(0, peepholes_.empty() ? sums[which] : b_.add(sums[which], b_.mul(seen, peepholes_[which])));
    };
    Value* input = peeping(0, memory);
    Value* forget = node_.attributes.get<int64_t>("input_forget", 0) != 0 ? b_.sub(1, input) : peeping(2, memory);
    Value* kept = b_.mul(forget, memory);
    Value* next = b_.add(kept, b_.mul(input, gate(1, sums[3])));
    Value* output = peeping(1, next);
    return {b_.mul(output, activate(2, next)), next};
  }

  // The gates' order is update, reset, candidate.
  Value* gru_step(Value* driven, Value* hidden) const {
    const Values sums = b_.split_evenly(driven, 3, 1);
    const Values weights = b_.split_evenly(recurrence_, 3, 1);
    const auto fed_back = [&](size_t which, Value* state) {
      Value* product = b_.emit("MatMul", {state, weights[which]});
      return recurrent_bias_ ? b_.add(product, b_.split_evenly(recurrent_bias_, 3, 0)[which]) : product;
    };
    Value* update = gate(0, b_.add(sums[0], fed_back(0, hidden)));
    Value* reset = gate(0, b_.add(sums[1], fed_back(1, hidden)));
    Value* recalled = resets_afterwards() ? b_.mul(reset, fed_back(2, hidden)) : fed_back(2, b_.mul(reset, hidden));
    Value* candidate = gate(1, b_.add(sums[2], recalled));
    return b_.add(candidate, b_.mul(update, b_.sub(hidden, candidate)));
  }

  const Node& node_;
  int64_t index_;
  std::span<const Activation> activations_;
  Builder& b_;
  Value* recurrence_ = nullptr;
  Value* recurrent_bias_ = nullptr;
  Values peepholes_;
};

}  // namespace

Values cell_in_a_loop(const Node& node, Builder& b) {
  // A Loop that could not then be unrolled would be no better.
  const bool can_unroll =
      node.input(kX)->dim(0).fixed().value_or(kMostUnrolledNodes) <= kMostUnrolledNodes / kMostNodesOfAStep;
  if ((!can_unroll && !b.target().has("Loop")) || node.attributes.get<int64_t>("layout", 0) != 0) return {};
  const auto direction = node.attributes.get<std::string>("direction", "forward");
  const int64_t count = direction == "bidirectional" ? 2 : 1;
  const std::vector<Activation> activations = activations_of(node, count);
  const size_t each = activations.size() / count;
  std::vector<Values> parts(node.outputs().size());
  for (int64_t i = 0; i < count; ++i) {
    const Values results =
        Direction(node, i, std::span(activations).subspan(i * each, each), b).run(direction == "reverse" || i == 1);
    for (size_t output = 0; output < parts.size(); ++output) parts[output].push_back(results[output]);
  }
  Values outputs;
  for (size_t output = 0; output < parts.size(); ++output)
    outputs.push_back(b.stack(parts[output], output == 0 ? 1 : 0));
  return outputs;
}

}  // namespace pb2onnx::respellings
