// pb2onnx.wasm reads TensorFlow's own formats alone, which keeps it small. pb2onnx-all-formats.wasm has every reader.
#pragma once

namespace pb2onnx {

// Thrown at a file that another reader may take. Not a std::exception, so that nothing on the way catches it.
struct NeedsAllFormats {};

}  // namespace pb2onnx
