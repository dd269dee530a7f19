// From TensorFlow's own messages to the graph that read.h describes.
#pragma once

#include <memory>

#include "read/reader.h"
#include "read/tf/source.h"

namespace pb2onnx::tf {

std::unique_ptr<Source> as_source(std::unique_ptr<ModelSource> model);

}  // namespace pb2onnx::tf
