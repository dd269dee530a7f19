// A recurrent layer is the While that Keras writes, which passes/recurrent turns into one node where ONNX has one.
#include <utility>

#include "read/keras/layers/cell.h"

namespace pb2onnx::keras {
namespace {

Signals not_alone(Call& /*call*/) { Call::unsupported("a cell is supported only inside an RNN layer"); }

// Keras 2 lists them after the input.
Signals given_states(const Call& call) {
  const Signals named = call.argument(1, "initial_state").tensors();
  return call.inputs().size() > 1 ? Signals(call.inputs().begin() + 1, call.inputs().end()) : named;
}

class Recurrence {
 public:
  explicit Recurrence(Call& call) : call_(call), sketch_(call.network.canvas.sketch) {
    call.ignore("unroll use_cudnn cell");
    if (call["num_constants"].integer(0) != 0) Call::unsupported("it has constants");
    if (call.entry.op[0] != '\0') {
      cells_.emplace_back(call, "cell");
    } else if (!call.layer.parts.empty()) {
      add_cells(*call.layer.parts[0]);
    }
    if (cells_.empty()) call["cell"].refuse_value();
  }

  Signals write() {
    const bool is_time_major = call_["time_major"].flag();
    const bool is_backward = call_["go_backwards"].flag() != call_.layer.is_mirror;
    const bool gives_all = call_["return_sequences"].flag();
    const auto by_time = [&](Signal x) {
      x = is_time_major ? x : x.move_axis(1, 0);
      return is_backward ? x.reverse(0) : x;
    };
    Signal x = (call_.inputs().empty() ? Signal() : call_.inputs()[0]).to(call_.dtype());
    x.require_rank(call_.entry.rank + 3);
    x = by_time(is_channels_first() ? x.move_axis(2, -1) : x);
    // Keras 3 finds an input's mask only where the layer is called with no other tensor.
    const bool is_overlooked = call_.is_keras3() && !given_states(call_).empty() && !call_.keyword("mask").tensor;
    Signal mask = is_overlooked ? Signal() : call_.mask();
    if (mask) {
      if (mask.rank() < 2 || mask.rank() > x.rank()) refuse_invalid("its mask does not fit its input");
      mask = by_time(mask);
      while (mask.rank() < x.rank()) mask = mask.expand(-1);
    }
    // Inside a Bidirectional, whatever the layer's own setting says.
    const bool is_half = call_.layer.attribute.ends_with("ward_layer");
    zeroes_masked_ = call_["zero_output_for_mask"].flag();
    if (is_half) zeroes_masked_ = gives_all && !call_.network.dialect.is_tfjs;

    Signals states = initial_states(x);
    const Signals first = states;
    Signal y = run(x, mask, states, gives_all);
    if (call_["stateful"].flag()) {
      for (size_t i = 0; i < states.size(); ++i) sketch_.add_state(first[i].value(), states[i].value());
    }
    if (gives_all && !is_time_major) y = y.move_axis(0, 1);
    if (is_channels_first()) y = y.move_axis(-1, gives_all ? 2 : 1);
    Signals outputs{y.with_mask(gives_all ? call_.mask() : Signal())};
    for (size_t i = 0; call_["return_state"].flag() && i < states.size(); ++i)
      outputs.push_back(is_channels_first() ? states[i].move_axis(-1, 1) : states[i]);
    for (const Call& cell : cell_calls_) cell.finish();
    return outputs;
  }

 private:
  bool is_channels_first() const { return call_.entry.rank > 0 && call_.is_channels_first(); }

  void add_cells(Layer& layer) {
    const Entry* entry = layer.is_custom ? nullptr : find_layer(layer.kind);
    if (!entry || entry->write != not_alone)
      Call::unsupported(cat("its cell, ", layer.kind, ", is not a built-in one"));
    const Call& settings =
        cell_calls_.emplace_back(call_.network, layer, *entry, Arguments{.is_training = call_.arguments.is_training},
                                 cat(call_.scope, "/", layer.name));
    if (entry->op[0] != '\0') {
      cells_.emplace_back(settings, "");
      return;
    }
    settings.ignore("cells");
    for (const auto& part : layer.parts) add_cells(*part);
  }

  Signals initial_states(Signal x) const {
    const Signals given = given_states(call_);
    const bool is_stateful = call_["stateful"].flag();
    if (is_stateful && (!given.empty() || call_.layer.calls > 1 || x.size(1) == kUnknown))
      Call::unsupported("it is stateful, and also is given a state, is shared, or has no fixed batch");
    Signals sizes = x.lengths();
    sizes.erase(sizes.begin());
    Signals states;
    for (const Cell& cell : cells_) {
      sizes = cell.state_sizes(sizes);
      for (size_t i = 0; i < cell.state_count(); ++i) states.push_back(x.number(0).fill(sizes));
    }
    if (!given.empty() && given.size() != states.size())
      refuse_invalid(cat("it has ", states.size(), " states, and is given ", given.size()));
    for (size_t i = 0; i < states.size(); ++i) {
      if (is_stateful) {
        if (call_.entry.rank > 0) Call::unsupported("it is stateful");
        states[i] = x.canvas().constant(Tensor::repeating_last(Tensor::scalar(x.dtype(), 0), states[i].shape()));
        sketch_.name(states[i].value(), cat(call_.scope, "/state_", i));
      } else if (!given.empty()) {
        given[i].require_rank(states[i].rank());
        states[i] = (is_channels_first() ? given[i].move_axis(1, -1) : given[i]).to(x.dtype());
      }
    }
    return states;
  }

  // Updates the states, and gives the last cell's output.
  Signal step(Signal x, Signals& states) const {
    size_t next = 0;
    for (const Cell& cell : cells_) {
      const Signals own = cell.step(x, std::span(states).subspan(next));
      for (const Signal state : own) states[next++] = state;
      x = own[0];
    }
    return x;
  }

  static Signal unknown_shape(Signal like) { return like.integer(-1); }

  static Signal unstack(Signal steps) { return steps.op("TensorListFromTensor", {unknown_shape(steps)}, {}); }

  static Signal item(Signal list, Signal turn, Signal steps) {
    return list.op("TensorListGetItem", {turn, unknown_shape(turn)},
                   Ints(steps.shape().begin() + 1, steps.shape().end()), {{"element_dtype", steps.dtype()}});
  }

  // Time is the first axis. A masked step keeps the states, and gives zeros or repeats the output before it.
  Signal run(Signal x, Signal mask, Signals& states, bool gives_all) {
    enum : size_t { kTurn, kTurns, kInputs, kMasks, kOutputs, kOutput, kStates };
    Canvas& canvas = x.canvas();
    const size_t last_h = states.size() - cells_.back().state_count();
    const bool starts_at_zero = states[last_h].value()->producer_if("Fill") != nullptr;
    const bool output_is_state = !mask || (starts_at_zero && !zeroes_masked_);
    const Signal turns = x.length(0);
    const Signal unused = x.integer(0);
    Signals initial{
        x.integer(0),
        turns,
        unstack(x),
        mask ? unstack(mask) : unused,
        gives_all ? unknown_shape(x).op("TensorListReserve", {turns}, {}, {{"element_dtype", x.dtype()}}) : unused,
        output_is_state ? unused : states[last_h].apply("ZerosLike")};
    initial.insert(initial.end(), states.begin(), states.end());
    const auto lifted = [&](const Values& values) {
      Signals signals;
      for (size_t i = 0; i < values.size(); ++i) signals.push_back(canvas.lift(values[i], initial[i].shape()));
      return signals;
    };
    const auto test = [&](const Values& values) {
      const Signals now = lifted(values);
      return Values{now[kTurn].apply("Less", now[kTurns]).value()};
    };
    const auto body = [&](const Values& values) {
      Signals now = lifted(values);
      Signals next(now.begin() + kStates, now.end());
      Signal output = step(item(now[kInputs], now[kTurn], x), next);
      const Signal is_kept = mask ? item(now[kMasks], now[kTurn], mask) : Signal();
      for (size_t i = 0; i < next.size(); ++i)
        now[kStates + i] = mask ? is_kept.choose(next[i], now[kStates + i]) : next[i];
      if (output_is_state) {
        output = now[kStates + last_h];
      } else {
        output = now[kOutput] = is_kept.choose(output, zeroes_masked_ ? output.apply("ZerosLike") : now[kOutput]);
      }
      if (gives_all) now[kOutputs] = now[kOutputs].op("TensorListSetItem", {now[kTurn], output}, {});
      now[kTurn] = now[kTurn] + 1;
      return values_of(now);
    };
    struct InLoop {
      bool& flag;
      ~InLoop() { flag = false; }
    };
    const InLoop in_loop{call_.network.is_in_loop = true};
    const Signals last = lifted(sketch_.loop(values_of(initial), test, body));
    states.assign(last.begin() + kStates, last.end());
    if (!gives_all) return output_is_state ? states[last_h] : last[kOutput];
    Ints shape = states[last_h].shape();
    shape.insert(shape.begin(), x.size(0));
    return last[kOutputs].op("TensorListStack", {unknown_shape(x)}, shape, {{"element_dtype", x.dtype()}});
  }

  Call& call_;
  Sketch& sketch_;
  std::deque<Call> cell_calls_;
  std::vector<Cell> cells_;
  bool zeroes_masked_ = false;
};

Signals recurrent(Call& call) { return Recurrence(call).write(); }

Signals bidirectional(Call& call) {
  call.ignore("layer backward_layer");
  if (call["num_constants"].integer(0) != 0) Call::unsupported("it has constants");
  const Signals given = given_states(call);
  const Signal x = call.inputs().empty() ? Signal() : call.inputs()[0];
  Signals sides;
  Signals states;
  for (const auto& half : call.layer.parts) {
    const auto first = given.begin() + (sides.empty() ? 0 : std::ssize(given) / 2);
    Signals inputs(first, first + (std::ssize(given) / 2));
    inputs.insert(inputs.begin(), x);
    Arguments arguments = Arguments::of(inputs);
    arguments.keywords.add("mask", call.keyword("mask"));
    const Signals outputs = call.run(*half, std::move(arguments));
    sides.push_back(outputs[0]);
    states.insert(states.end(), outputs.begin() + 1, outputs.end());
  }
  const Config& forward = *call.layer.parts[0]->config;
  const bool gives_all = forward["return_sequences"].flag();
  if (gives_all) sides[1] = sides[1].reverse(forward["time_major"].flag() ? 0 : 1);
  const Config& mode = call["merge_mode"];
  if (mode.is("concat")) {
    sides = {concat(sides, -1)};
  } else if (mode.is("sum") || mode.is("ave")) {
    sides = {mode.is("sum") ? sides[0] + sides[1] : (sides[0] + sides[1]) / 2};
  } else if (mode.is("mul")) {
    sides = {sides[0] * sides[1]};
  } else if (!mode.is_none()) {
    mode.refuse_value();
  }
  for (Signal& side : sides) side = side.with_mask(gives_all ? call.mask() : Signal());
  sides.insert(sides.end(), states.begin(), states.end());
  return sides;
}

constexpr const char* kConvolutional = "Not stateful. It stays a Loop.";
constexpr Entry kLayers[] = {
    {"SimpleRNN", recurrent, kPlain, 0, "RNN"},
    {"GRU", recurrent, kPlain, 0, "GRU"},
    {"LSTM", recurrent, kPlain, 0, "LSTM"},
    {"ConvLSTM1D", recurrent, kPlain, 1, "LSTM", kConvolutional},
    {"ConvLSTM2D", recurrent, kPlain, 2, "LSTM", kConvolutional},
    {"ConvLSTM3D", recurrent, kPlain, 3, "LSTM", kConvolutional},
    {"CuDNNGRU", recurrent, kPlain, 0, "CudnnGRU"},
    {"CuDNNLSTM", recurrent, kPlain, 0, "CudnnLSTM"},
    {"Bidirectional", bidirectional},
    {"RNN", recurrent, kPlain, 0, "", "With the cells below, and no constants."},
    {"SimpleRNNCell", not_alone, kPlain, 0, "RNN"},
    {"GRUCell", not_alone, kPlain, 0, "GRU"},
    {"LSTMCell", not_alone, kPlain, 0, "LSTM"},
    {"StackedRNNCells", not_alone},
};

}  // namespace

Entries recurrent_layers() { return kLayers; }

}  // namespace pb2onnx::keras
