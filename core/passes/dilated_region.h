// The proof behind `merge_dilations`: which nodes lie between SpaceToBatchND and BatchToSpaceND, and that each could
// as well work on the image as a whole.
//
// Each value in the region stands for an image: what BatchToSpaceND would make of it without crops. A "trim" says how
// much more than the crops is cut from each end of that image: every axis's front, then every axis's back. The crops
// may depend on the input's size, but trims are plain numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/build/target.h"
#include "ir/graph.h"

namespace pb2onnx::passes {

struct RegionStep {
  enum class Role : uint8_t {
    source,     // SpaceToBatchND
    movement,   // only renames axes
    padding,    // only adds to the ends
    pointwise,  // keeps each position apart
    window,
  };

  Node* node = nullptr;
  Role role = Role::pointwise;
  // Where the batch lies, then each axis of the block.
  Ints axes;
  Ints input_axes{};
  std::vector<size_t> batched_inputs{};
  // What the step's own padding adds to its input's image. For a source, the paddings less the crops.
  Ints padding{};
  bool pads_with_zeros = true;
  // The part of the result that reaches the output.
  Ints needed{};

  Ints needed_of_input() const;
};

struct DilatedRegion {
  Ints block;                     // without the axes that the two ops leave alone
  std::vector<RegionStep> steps;  // each after its inputs
};

struct RegionProof {
  std::optional<DilatedRegion> region{};
  std::string objection{};  // empty where no SpaceToBatchND leads here
};

RegionProof prove_region(Node& batch_to_space, const Target& target);

}  // namespace pb2onnx::passes
