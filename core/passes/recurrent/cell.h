// Recognising LSTM, GRU and plain cells by their equations.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "passes/recurrent/loop_body.h"

namespace pb2onnx::passes::recurrent {

// Columns of a loop's state that are computed as one.
struct StatePiece {
  size_t state;
  Columns previous;
  Columns next;  // at a step that is taken
  Taken taken{};
};

// In ONNX's terms.
struct Activation {
  std::string_view name;
  std::optional<float> alpha{};
  std::optional<float> beta{};
  bool operator==(const Activation&) const = default;
};

// activation(argument), or one minus that.
struct Gate {
  Activation activation;
  Columns argument;
  bool is_complement = false;
};

struct Cell {
  std::string_view op;  // LSTM, GRU or RNN
  StatePiece hidden;
  std::optional<StatePiece> memory{};  // an LSTM's c
  std::vector<Gate> gates;             // in ONNX's order
  std::vector<Activation> activations;
  // A GRU's product of its reset gate and either h or, with `resets_after`, a linear function of h.
  Columns reset_product{};
  Columns reset_operand{};
  bool resets_after = false;

  // Which output of the cell's node is the last value of these columns.
  std::optional<size_t> final_output(Columns columns) const;
};

// The cells whose outputs are among the pieces. Only their elementwise equations are checked here.
std::vector<Cell> find_cells(const LoopBody& body, const std::vector<StatePiece>& pieces);

}  // namespace pb2onnx::passes::recurrent
