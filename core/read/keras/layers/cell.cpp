#include "read/keras/layers/cell.h"

namespace pb2onnx::keras {

Cell::Cell(const Call& settings, std::string_view holder) : call_(settings), holder_(holder) {
  call_.ignore("implementation unit_forget_bias input_dim");
  const bool drops = call_["dropout"].real(0) + call_["recurrent_dropout"].real(0) > 0;
  if (call_.arguments.is_training && drops) Call::refuse_training();
  const std::string_view op = call_.entry.op;
  kind_ = op == "RNN" ? Kind::simple : has_word("GRU CudnnGRU", op) ? Kind::gru : Kind::lstm;
  is_cudnn_ = has_word("CudnnGRU CudnnLSTM", op);
  if (is_cudnn_) holder_ = "";
  if (is_cudnn_ && call_.mask()) Call::unsupported("its input has a mask");
  units_ = call_[call_.entry.rank > 0 ? "filters" : "units"].positive();
  if (call_.entry.rank == 0) return;
  refuse_if_theano(call_);
  window_ =
      Window::of(call_["kernel_size"], call_["strides"], call_["dilation_rate"], call_["padding"], call_.entry.rank);
}

Signals Cell::state_sizes(const Signals& input) const {
  const Signal batch = input[0];
  Signals sizes{batch};
  for (size_t i = 0; i < window_.sizes.size(); ++i) {
    const Signal reach = batch.integer(window_.strides[i] - (window_.is_same ? 1 : window_.span(i)));
    sizes.push_back((input.at(i + 1) + reach).apply("FloorDiv", batch.integer(window_.strides[i])));
  }
  sizes.push_back(batch.integer(units_));
  return sizes;
}

Signals Cell::step(Signal x, std::span<const Signal> states) const {
  const Signal kernel = matrix("kernel", x.size(-1));
  const Signal recurrent = matrix("recurrent_kernel", units_);
  if (kind_ == Kind::gru) return {gru(x.matmul(kernel), states[0], recurrent)};
  Signal sum;
  if (call_.entry.rank > 0) {
    const Ints ones(window_.sizes.size(), 1);
    sum = add_bias(call_, convolve(x, kernel, window_), holder_);
    sum = sum + convolve(states[0], recurrent, {window_.sizes, ones, ones, true});
  } else {
    sum = x.matmul(kernel);
    sum = sum + states[0].matmul(recurrent);
    const Signals biases = is_cudnn_ ? two_biases() : Signals();
    sum = is_cudnn_ ? sum + (biases[0] + biases[1]) : add_bias(call_, sum, holder_);
  }
  if (kind_ == Kind::simple) return {squash(sum)};
  const Signals gates = sum.split(-1, 4);
  const Signal c = gate(gates[1]) * states[1] + gate(gates[0]) * squash(gates[2]);
  return {gate(gates[3]) * squash(c), c};
}

Signal Cell::matrix(std::string_view name, int64_t rows) const {
  Ints shape = window_.sizes;
  shape.push_back(rows);
  shape.push_back(gate_count() * units_);
  const Signal stored = call_.weight(name, shape, holder_);
  if (!is_cudnn_) return stored;
  // cuDNN reads the elements of each gate's block as a matrix with a row for each unit.
  Signals blocks = stored.split(1, gate_count());
  for (Signal& block : blocks) block = block.reshape({block.length(1), block.length(0)}).transpose({1, 0});
  return concat(blocks, 1);
}

Signals Cell::two_biases() const {
  const int64_t width = gate_count() * units_;
  Signals biases = call_.weight("bias", is_cudnn_ ? Ints{2 * width} : Ints{2, width}, holder_).split(0, 2);
  for (Signal& bias : biases) bias = is_cudnn_ ? bias : bias.squeeze(0);
  return biases;
}

Signal Cell::gru(Signal from_input, Signal h, Signal recurrent) const {
  Signals inputs;
  Signals gates;
  Signal candidate;
  if (is_cudnn_ || call_["reset_after"].flag()) {
    Signal from_state = h.matmul(recurrent);
    if (call_["use_bias"].flag(true)) {
      const Signals biases = two_biases();
      from_input = from_input + biases[0];
      from_state = from_state + biases[1];
    }
    inputs = from_input.split(-1, 3);
    gates = from_state.split(-1, 3);
    candidate = gate(inputs[1] + gates[1]) * gates[2];
  } else {
    inputs = add_bias(call_, from_input, holder_).split(-1, 3);
    const Signals kernels = recurrent.split(-1, 3);
    gates = {h.matmul(kernels[0]), h.matmul(kernels[1])};
    candidate = (gate(inputs[1] + gates[1]) * h).matmul(kernels[2]);
  }
  const Signal z = gate(inputs[0] + gates[0]);
  return z * h + (z.number(1) - z) * squash(inputs[2] + candidate);
}

}  // namespace pb2onnx::keras
