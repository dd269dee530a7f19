// What each op must change to work on its data with the axes in another order, or without some unit axes.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "passes/layout/view.h"

namespace pb2onnx::passes::layout {

// A node as it would be in another layout.
struct Move {
  // An input that is a list of axes or sizes.
  struct List {
    enum class Kind : uint8_t {
      constant,  // the numbers themselves
      picks,     // positions in the list as it was
      sizes,     // sizes, where -1 - n stands for axis n of the moved first input
    };
    size_t index;
    Ints numbers;
    Kind kind = Kind::constant;
  };

  std::vector<std::optional<View>> inputs;  // the view that it takes of each; nothing: the input as it is
  View output;                              // the view that it gives of each output
  Attributes attributes;
  std::vector<List> lists{};
  std::string op{};  // empty: the same
};

// The layout that a node could take over from its neighbours, as views of the node's data.
struct Layout {
  View order;    // has every axis
  Ints spare{};  // unit axes that were added on the way here, to be left out if the op can do without them
  bool follows_spatial_op = false;
  bool has_transpose_ahead = false;
};

// The values whose layout the op can follow: some inputs, or its branches' results. None for an op that cannot.
Values data_of(const Node& node);
// Convolutions, pools and their kin, which take channels first.
bool is_spatial(const Node& node);
// Nothing where the op cannot follow, or would stay as it is.
std::optional<Move> plan_move(const Node& node, const Layout& layout, const Target& target);

// Defined in reshape_role.cpp.
std::optional<Move> plan_reshape(const Node& node, const View& order);

}  // namespace pb2onnx::passes::layout
