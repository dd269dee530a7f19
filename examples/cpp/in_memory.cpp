#include "in_memory.h"

#include <map>
#include <utility>
#include <vector>

#include "convert.h"

namespace {

struct MemoryHost final : pb2onnx::Host {
  pb2onnx::ByteSink& open(pb2onnx::OutputKind /*kind*/, const std::string& name, uint64_t /*size*/) override {
    return files[name];
  }

  std::map<std::string, pb2onnx::MemorySink> files;  // the model's name is empty
};

}  // namespace

std::string convert_in_memory(std::string model) {
  const std::vector<pb2onnx::InputFile> files{{"model", pb2onnx::memory_source(std::move(model))}};
  MemoryHost host;
  pb2onnx::convert(files, {}, host);
  return host.files[""].bytes();
}
