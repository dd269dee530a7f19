// A variable that is saved, or restored, in parts.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/tensor/tensor.h"

namespace pb2onnx::tf {

// A block of a tensor.
struct Box {
  Ints start;
  Ints size;

  int64_t overlap_with(const Box& other) const;
  bool lies_within(const Ints& shape) const;
  bool operator==(const Box&) const = default;
};

// Of RestoreV2's `shape_and_slices`. Nothing where it does not fit the shape.
std::optional<Box> parse_slice(std::string_view text, const Ints& shape);

// The index's key for a part. A size of -1 stands for a whole axis.
std::string slice_key(std::string_view name, const Box& box);

struct Part {
  Box box;
  Tensor tensor;
};

// Lazy. The parts must cover the box.
Tensor assemble(const Box& wanted, std::vector<Part> parts);

}  // namespace pb2onnx::tf
