#include "api/problem.h"

namespace pb2onnx {

void refuse(std::string code, std::string message, std::string hint) {
  throw Refusal({Problem{.code = std::move(code), .message = std::move(message), .hint = std::move(hint)}});
}

void refuse_invalid(std::string message) { refuse("invalid-graph", std::move(message)); }

}  // namespace pb2onnx
