// TensorFlow's images have their channels last and ONNX's first, so translators put two Transposes round each spatial
// op. Those would cost more time than many of the layers. Here the nodes between the layers take the layers' layout,
// and the Transposes cancel. The unit axis that TensorFlow adds for a 1-D convolution goes the same way.
//
// Conv, Relu, Conv arrives like this:
//
//   a = Conv(...)    NCHW
//   b = Transpose(a) NHWC
//   c = Relu(b)      NHWC
//   d = Transpose(c) NCHW
//   e = Conv(d)      NCHW
//
// A *view* (view.h) shows a tensor with its axes in another order, or with other unit axes. A tensor and its views are
// a *family* (plan.h): here {a, b} and {c, d}. Any other node is a *step*, whose inputs each take one view of a family.
// A step *moves* when it is changed to work on another view.
//
// 1. propose.cpp walks forwards. The Relu's data began as NCHW, so it asks roles.cpp how a Relu would move to that
//    layout. A Relu stays the same; a Concat would change its axis, a Pad its amounts. If the Relu moves it takes a and
//    gives NCHW; if not, it takes b and gives NHWC. The second Conv takes NCHW either way.
// 2. choose.cpp decides for all steps at once. A family costs a Transpose for each order that is taken and that its
//    producer does not give. With the Relu as it is, each family costs one; with the Relu moved, neither does.
// 3. carry_out.cpp edits the steps that move, and makes the views that are still taken. Nothing takes b or d now:
//
//   a = Conv(...)
//   c = Relu(a)
//   e = Conv(c)
//
// 4. absorb.cpp lets a matrix product or its weights take in a Transpose that is left.
#include <algorithm>
#include <array>

#include "passes/layout/layout.h"
#include "passes/passes.h"

namespace pb2onnx::passes {
namespace {

using layout::kLayout;

struct Tally {
  size_t transposes = 0;
  size_t reshapes = 0;
};

Tally tally(const Census& census) {
  return {census.count("Transpose"), census.count("Squeeze") + census.count("Unsqueeze") + census.count("Reshape")};
}

std::string cause_of(const Node& transpose, const Graph& main) {
  const Node* source = transpose.input(0)->producer();
  const Node* user = transpose.output()->is_used() ? transpose.output()->uses().front().node : nullptr;
  const bool is_output = !user || user == &user->graph()->exit();
  const bool is_outermost = transpose.graph() == &main;
  if (!source) {
    return is_outermost ? "the model's input keeps TensorFlow's order of axes"
                        : "the body gets its input in that order";
  }
  if (is_output) {
    return is_outermost ? "the model's output keeps TensorFlow's order of axes" : "the body's result has that order";
  }
  const auto lacks_rank = [](const Value* input) { return input && !input->has_rank(); };
  if (lacks_rank(transpose.input(0)) || std::any_of(user->inputs().begin(), user->inputs().end(), lacks_rank)) {
    return cat("a rank is unknown at ", user->op, "; giving the shapes of the model's inputs may help");
  }
  return cat(user->op, " needs the axes in another order than ", source->op, " gives them");
}

void log_result(Rewriter& rewriter, const Tally& before, int64_t moved) {
  const Graph& main = rewriter.main_graph();
  const Tally after = tally(rewriter.census());
  Strings gains;
  if (after.transposes < before.transposes) {
    gains.push_back(cat(before.transposes - after.transposes, " of ", before.transposes, " Transposes"));
  }
  if (after.reshapes < before.reshapes) {
    gains.push_back(cat(before.reshapes - after.reshapes, " of ", before.reshapes, " changes of shape"));
  }
  if (!gains.empty()) {
    const std::string means =
        moved > 0 ? cat(", by giving ", moved, moved == 1 ? " node" : " nodes", " another layout") : "";
    rewriter.note(kLayout, LogEntry::Kind::applied, cat("Removed ", in_words(gains), means));
  }
  for (const Node* node : rewriter.census().nodes) {
    if (node->op != "Transpose") continue;
    rewriter.note(kLayout, LogEntry::Kind::declined, cat("A Transpose stays: ", cause_of(*node, main)), node);
  }
}

}  // namespace

void sweep_layout(Rewriter& rewriter) {
  if (rewriter.skips(kLayout)) return;
  const Tally before = tally(rewriter.census());
  const std::array absorbers{layout::flatten_into_weights_rule(), layout::transpose_into_gemm_rule(),
                             layout::reordered_sizes_rule()};
  layout::Plan plan = layout::propose_moves(rewriter.main_graph(), rewriter.census().nodes, rewriter.target());
  layout::choose_moves(plan);
  const int64_t moved = layout::carry_out(plan, rewriter);
  rewriter.run(absorbers);
  log_result(rewriter, before, moved);
}

}  // namespace pb2onnx::passes
