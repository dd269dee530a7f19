// Which of TensorFlow's messages a file holds, by its content.
#pragma once

#include <optional>
#include <string_view>

#include "read/reader.h"

namespace pb2onnx::tf {

std::optional<Recognised> recognise(const InputFile& file, std::string_view head);

// Whether a file that was recognised is in protobuf's text format.
bool is_text_model(const InputFile& file);

}  // namespace pb2onnx::tf
