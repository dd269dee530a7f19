// The index, and the tensors that it describes. No mutation survives a checksum, so the input's first block is also
// given fresh ones.
#include <filesystem>
#include <fstream>
#include <iterator>
#include <vector>

#include "fuzzing.h"
#include "read/tables.h"
#include "read/tf/checkpoint/checkpoint.h"

namespace pb2onnx {
namespace {

std::vector<InputFile> data_files() {
  std::vector<InputFile> files;
  for (const char* folder : {"sharded/variables", "partitioned"}) {
    for (const auto& entry : std::filesystem::directory_iterator(std::string(PB2ONNX_FIXTURES "/formats/") + folder)) {
      const std::string extension = entry.path().extension();
      if (!extension.starts_with(".data")) continue;
      std::ifstream stream(entry.path(), std::ios::binary);
      files.push_back({"model" + extension, memory_source({std::istreambuf_iterator<char>(stream), {}})});
    }
  }
  return files;
}

void read_all(const std::string& index) {
  static const std::vector<InputFile> data = data_files();
  std::vector<InputFile> files = data;
  files.push_back({"model.index", memory_source(index)});
  const tf::ModelSource source{
      .files = files, .path = "model.meta", .format = "checkpoint", .checkpoint_prefix = "model"};
  const tf::Checkpoint checkpoint(source);
  for (const auto& entry : tf::read_checkpoint_index(*files.back().bytes)) {
    for (const char* slice : {"", "3 70 1,2:20,30", "5 7 -:2,3"}) {
      fuzzing::accepts([&] {
        const Tensor tensor = checkpoint.read(entry.first, slice);
        if (tensor.dtype() != DType::string) tensor.bytes();
      });
    }
  }
}

}  // namespace
}  // namespace pb2onnx

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pb2onnx;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  // In a small index, a checksum and the empty meta block follow the data block.
  const size_t meta_block = bytes.rfind(std::string("\0\0\0\0\1\0\0\0\0\xc0\xf2\xa1\xb0", 13));
  const size_t block_size = meta_block == std::string::npos || meta_block < 5 ? size : meta_block - 5;
  fuzzing::accepts([&] { read_all(bytes); });
  for (const char compression : {'\0', '\1'}) {
    fuzzing::accepts([&] { read_all(testing::table_around(bytes.substr(0, block_size), compression)); });
  }
  return 0;
}
