// ONNX's LSTM, GRU and RNN multiply all steps' inputs at once and keep the state in place, where a Loop runs a graph of
// small nodes for each step. A cell is recognised by what it computes: see recurrent/loop_body.h.
#include <algorithm>
#include <array>

#include "passes/passes.h"
#include "passes/recurrent/rules.h"

namespace pb2onnx::passes {

namespace {

// A loop that stays can read a step of a batch-major tensor where it lies.
Outcome read_in_place(Node& gather, Rewriter& rewriter) {
  const Node* transpose = gather.input(0)->producer_if("Transpose");
  if (transpose == nullptr || transpose->graph() == gather.graph() || gather.input(1)->type.shape != Dims{})
    return no_match();
  Ints order = transpose->attributes.get<Ints>("perm");
  const int64_t axis = order.at(normalise_axis(gather.attributes.get<int64_t>("axis", 0), std::ssize(order)));
  erase(order, axis);
  if (!std::ranges::is_sorted(order) || axis == std::ssize(order)) return no_match();
  rewriter.replace(gather, rewriter.gather(transpose->input(0), gather.input(1), axis));
  return applied("");
}

}  // namespace

void fuse_recurrent(Rewriter& rewriter) {
  constexpr Topic kCells{"fuse_recurrent"};
  constexpr Topic kDirections{"recurrent_directions"};
  // In two runs, because the last step of a layer that runs backwards is no longer its last row.
  const std::array cells{Rule{.topic = kCells, .ops = {"Loop"}, .apply = recurrent::fuse_loop},
                         Rule{.topic = kCells, .ops = {"Gather"}, .apply = recurrent::take_final_state}};
  const std::array directions{
      Rule{.topic = kDirections, .ops = {"LSTM", "GRU", "RNN"}, .apply = recurrent::run_backwards},
      Rule{.topic = kDirections, .ops = {"LSTM", "GRU", "RNN"}, .apply = recurrent::merge_directions},
      Rule{.topic = kDirections, .ops = {"Concat"}, .apply = recurrent::join_directions}};
  if (trim_control_flow(rewriter)) simplify(rewriter);
  if (inline_single_turns(rewriter)) simplify(rewriter);
  if (recurrent::fuse_unrolled(kCells, rewriter)) {
    rewriter.run(std::array{Rule{.topic = kCells, .ops = {"Concat"}, .apply = recurrent::restack}});
    simplify(rewriter);
  }
  if (rewriter.run(cells)) simplify(rewriter);
  if (rewriter.run(directions)) simplify(rewriter);
  rewriter.run(std::array{Rule{.topic = kCells, .ops = {"Gather"}, .apply = read_in_place}});
}

}  // namespace pb2onnx::passes
