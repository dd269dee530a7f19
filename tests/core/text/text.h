// The IR as text, so that a test reads like the rewrite:
//
//   input x: float32[1,H,W,3]             # sizes may be names; [*] is an unknown rank
//   w = float32[8,3,3,3]                  # a constant; with no values it gets seeded ones
//   t = Transpose(x) perm=[0,3,1,2]
//   y = Conv(t, w, float32[8]{0.5}) pads=[1,1,1,1] auto_pad="NOTSET"     # the last value repeats
//   a, b = Split(y, [4,4]) axis=1         # [4,4] and 4 are int64, 0.5 is float32, _ is left out
//   c: float32[N] = If(flag)              # with types given, nothing is inferred
//   region
//     output x
//   end
//   output a, c
#pragma once

#include <string>
#include <string_view>

#include "ir/graph.h"

namespace pb2onnx {

// Nodes go through a Builder, so they are inferred and folded. Throws std::invalid_argument.
Graph& parse_graph(Module& module, std::string_view text);

// Names and the order of nodes follow from the structure alone, so equal graphs print alike.
// Constants of more than 16 elements print without their values.
std::string print_graph(const Graph& graph, bool with_types = false);

}  // namespace pb2onnx
