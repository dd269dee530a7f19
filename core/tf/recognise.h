// What a file is, by its content.
#pragma once

#include <cstdint>
#include <string>

#include "ir/bytes.h"
#include "ir/problem.h"

namespace pb2onnx::tf {

enum class Container : uint8_t { graph_def, meta_graph, saved_model, other };

struct Recognised {
  Container container = Container::other;
  bool is_text = false;
  // Of any other file: what it is, and what to do.
  Problem problem{};
  // Whether that problem explains a whole folder without a model, as an LFS pointer does and a README does not.
  bool is_telling = false;
};

Recognised recognise(const InputFile& file);

// For the files beside a model, which Git LFS may have left as pointers.
void refuse_if_pointer(const InputFile& file);

}  // namespace pb2onnx::tf
