#include "target/respell/respellings.h"

namespace pb2onnx::respellings {
namespace {

struct Entry {
  std::string_view ops;
  Respelling respell;
};

// Those that older opsets lack too are in export/expansions.cpp.
constexpr Entry kInOtherOps[] = {
    {"And Or Xor", logic_on_floats},
    {"Max Min", extreme_by_choice},
    {"Sum Mean", sum_by_pairs},
    {"PRelu Softplus Softsign Selu Mish Sign LogSoftmax", activation_by_definition},
    {"ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp LpNormalization Size", reduction_by_definition},
    {"QuantizeLinear DequantizeLinear", quantisation_on_floats},
    {"LRN", lrn_by_slices},
    {"Tile", tile_by_gathers},
    {"GatherND", gather_from_flat},
    {"ReverseSequence", reverse_by_gather},
    {"OneHot", one_hot_by_comparing},
    {"Compress", compress_by_gather},
    {"SpaceToDepth", space_to_depth_by_transpose},
    {"LSTM GRU RNN", cell_in_a_loop},
    {"Loop", unrolled},
    {"If", both_branches},
};

}  // namespace

Respelling in_other_ops(std::string_view op) {
  for (const Entry& entry : kInOtherOps) {
    if (is_among(op, entry.ops)) return entry.respell;
  }
  return nullptr;
}

}  // namespace pb2onnx::respellings
