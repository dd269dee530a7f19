// ONNX's LSTM, GRU and RNN multiply all steps' inputs at once and keep the state in place, where a Loop runs a graph of
// small nodes for each step. A cell is recognised by what it computes: see recurrent/body.h.
#include <array>

#include "passes/passes.h"
#include "passes/recurrent/rules.h"

namespace pb2onnx::passes {

void fuse_recurrent(Rewriter& rewriter) {
  constexpr Topic kCells{"fuse_recurrent", "Recurrent layers"};
  constexpr Topic kDirections{"recurrent_directions", "Recurrent layers"};
  // In two runs, because the last step of a layer that runs backwards is no longer its last row.
  const std::array cells{Rule{.topic = kCells, .ops = {"Loop"}, .apply = recurrent::fuse_loop},
                         Rule{.topic = kCells, .ops = {"Gather"}, .apply = recurrent::take_final_state}};
  const std::array directions{
      Rule{.topic = kDirections, .ops = {"LSTM", "GRU", "RNN"}, .apply = recurrent::run_backwards},
      Rule{.topic = kDirections, .ops = {"LSTM", "GRU", "RNN"}, .apply = recurrent::merge_directions},
      Rule{.topic = kDirections, .ops = {"Concat"}, .apply = recurrent::join_directions}};
  if (trim_control_flow(rewriter)) simplify(rewriter);
  if (rewriter.run(cells)) simplify(rewriter);
  if (rewriter.run(directions)) simplify(rewriter);
}

}  // namespace pb2onnx::passes
