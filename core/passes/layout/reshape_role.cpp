// A Reshape splits and merges runs of neighbouring axes. Whole runs may stand in any order.
#include <algorithm>

#include "passes/layout/roles.h"

namespace pb2onnx::passes::layout {
namespace {

// Axes of the input and of the output that hold the same elements.
struct Run {
  Ints from;
  Ints to;
};

// The shortest runs that the sizes prove.
std::vector<Run> find_runs(const Dims& from, const Dims& to) {
  std::vector<Run> runs;
  int64_t i = 0;
  int64_t j = 0;
  const auto close_run = [&](int64_t from_end, int64_t to_end) {
    Run& run = runs.emplace_back();
    while (i < from_end) run.from.push_back(i++);
    while (j < to_end) run.to.push_back(j++);
  };
  for (int64_t from_end = 1; from_end < std::ssize(from); ++from_end) {
    const Dim size = product(std::span(from).subspan(i, from_end - i));
    const Dim rest = product(std::span(from).subspan(from_end));
    for (int64_t to_end = j + 1; to_end < std::ssize(to); ++to_end) {
      // The counts are equal in all, so either side proves the boundary.
      if (size == product(std::span(to).subspan(j, to_end - j)) || rest == product(std::span(to).subspan(to_end))) {
        close_run(from_end, to_end);
        break;
      }
    }
  }
  close_run(std::ssize(from), std::ssize(to));
  return runs;
}

// Each size as a number, or as -1 - the axis of `from` that has it.
std::optional<Ints> sizes_in_terms_of(const Dims& from, const Dims& to) {
  Ints sizes;
  for (const Dim& size : to) {
    const auto axis = std::find(from.begin(), from.end(), size);
    if (!size.is_fixed() && axis == from.end()) return std::nullopt;
    sizes.push_back(size.fixed().value_or(-1 - (axis - from.begin())));
  }
  return sizes;
}

}  // namespace

std::optional<Move> plan_reshape(const Node& node, const View& order) {
  const Dims& from = node.input(0)->dims();
  const Dims& to = node.output()->dims();
  if (from.empty() || to.empty() || product(from) == 0) return std::nullopt;
  std::vector<Run> runs = find_runs(from, to);
  std::sort(runs.begin(), runs.end(),
            [&](const Run& a, const Run& b) { return position_of(order, a.from[0]) < position_of(order, b.from[0]); });
  Move move{{View{}, std::nullopt}, {}, node.attributes};
  for (const Run& run : runs) {
    move.inputs[0]->insert(move.inputs[0]->end(), run.from.begin(), run.from.end());
    move.output.insert(move.output.end(), run.to.begin(), run.to.end());
  }
  const Dims moved_from = dims_of(*move.inputs[0], from);
  const Dims moved_to = dims_of(move.output, to);
  // A 0 that copies a size would now copy another.
  const std::optional<Ints> listed = node.input(1)->ints();
  const bool copies_sizes = listed && position_of(*listed, 0) != kUnit;
  if (std::optional<Ints> target = reshape_target(moved_from, moved_to, true)) {
    move.attributes.erase("allowzero");
    move.lists.push_back({1, std::move(*target)});
  } else if (!copies_sizes) {
    move.lists.push_back({1, move.output, Move::List::Kind::picks});
  } else if (std::optional<Ints> sizes = sizes_in_terms_of(moved_from, moved_to)) {
    move.lists.push_back({1, std::move(*sizes), Move::List::Kind::sizes});
  } else {
    return std::nullopt;
  }
  return move;
}

}  // namespace pb2onnx::passes::layout
