// One step of a recurrent layer.
#pragma once

#include <span>
#include <string_view>

#include "read/keras/layers/shared.h"

namespace pb2onnx::keras {

class Cell {
 public:
  // The entry's `op` is the kind of cell. `holder` is where the settings' layer keeps the cell's weights.
  Cell(const Call& settings, std::string_view holder);

  size_t state_count() const { return kind_ == Kind::lstm ? 2 : 1; }
  // Of each state, from those of one step's input.
  Signals state_sizes(const Signals& input) const;
  // The new states, of which the first is the output.
  Signals step(Signal x, std::span<const Signal> states) const;

 private:
  enum class Kind : uint8_t { simple, gru, lstm };

  int64_t gate_count() const { return kind_ == Kind::simple ? 1 : kind_ == Kind::gru ? 3 : 4; }
  Signal matrix(std::string_view name, int64_t rows) const;
  // One for the input, and one for the state.
  Signals two_biases() const;
  Signal squash(Signal x) const { return is_cudnn_ ? x.apply("Tanh") : activate(call_, x); }
  Signal gate(Signal x) const { return is_cudnn_ ? x.apply("Sigmoid") : activate(call_, x, "recurrent_activation"); }
  Signal gru(Signal from_input, Signal h, Signal recurrent) const;

  const Call& call_;
  std::string_view holder_;
  Kind kind_;
  bool is_cudnn_;
  int64_t units_;
  Window window_{};  // of a ConvLSTM
};

}  // namespace pb2onnx::keras
