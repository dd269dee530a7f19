// Which nodes of a graph and its bodies change their layout, and which view of each input every node then takes.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "passes/layout/roles.h"
#include "passes/layout/view_pool.h"

namespace pb2onnx::passes::layout {

// A tensor with all its views. The Transposes and the like between them are no part of the plan: whichever views are
// still wanted in the end are made afresh. Views here are canonical, and of the tensor as a moved producer gives it.
struct Family {
  Value* root;  // what the producer gives now
  PooledView root_view;
  PooledView own_view;
  Dims dims;
  bool follows_spatial_op = false;
};

// An input of a node, or a result of one of its branches.
struct Input {
  Node* user;
  size_t index;
  size_t family;
  PooledView if_kept;
  PooledView if_moved;
};

struct Step {
  Node* node;
  SmallVector<Input, 2> inputs{};
  std::optional<Move> move{};
  size_t first_family = 0;   // of the outputs of a move, or of a Shape
  bool is_favoured = false;  // to move where that costs nothing
};

struct Plan {
  ViewPool views;
  std::vector<Family> families;
  std::vector<Step> steps;  // in the graph's order, the exit last
};

// Shape and Size can read any view.
inline bool reads_only_sizes(const Node& node) { return node.op == "Shape" || node.op == "Size"; }

// One forward sweep plans for each node the move to the layout of its data.
Plan propose_moves(Graph& graph, const Nodes& all_nodes, const Target& target);
// Leaves the moves that together need the fewest Transposes.
void choose_moves(Plan& plan);

}  // namespace pb2onnx::passes::layout
