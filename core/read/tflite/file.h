// A TensorFlow Lite file: verified, with every index in range, and with its weights left where they are.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/attributes.h"
#include "support/bytes.h"

namespace pb2onnx::tflite {

// A member of one of the schema's unions.
struct Member {
  int type = 0;
  const void* table = nullptr;
};

// real = (level - zero) * scale, with one of each or one for each place along `axis`.
struct Grid {
  Floats scales;
  Ints zeros;
  int64_t axis = 0;

  bool empty() const { return scales.empty(); }
};

struct SparseAxis {
  bool is_compressed;
  int64_t size;
  Member segments;
  Member indices;
};

struct Sparsity {
  Ints order;
  Ints block_map;
  std::vector<SparseAxis> axes;
};

struct TensorDef {
  std::string name;  // unique in its subgraph
  DType dtype = DType::unknown;
  bool is_int4 = false;  // then `dtype` is int8
  bool is_variable = false;
  Ints shape;
  DeclaredShape declared;
  uint32_t buffer = 0;
  Grid grid;
  Member other_grid;
  std::optional<Sparsity> sparsity;

  bool is_empty() const { return std::ranges::count(shape, 0) > 0; }
};

inline constexpr int64_t kAbsent = -1;

struct OperatorDef {
  int code = 0;
  std::string_view custom_code;
  Ints inputs;  // may be kAbsent
  Ints outputs;
  Member options;  // the types of the schema's second union count from kSecondUnion
  ByteRange custom_options;
};

inline constexpr int kSecondUnion = 256;

struct Subgraph {
  std::vector<TensorDef> tensors;
  Ints inputs;
  Ints outputs;
  std::vector<OperatorDef> operators;
};

struct SignatureDef {
  std::string key;
  size_t subgraph;
};

class File {
 public:
  explicit File(InputFile input);

  const InputFile& input() const { return input_; }
  const std::vector<SignatureDef>& signatures() const { return signatures_; }
  size_t subgraph_count() const { return subgraphs_.size(); }
  const Subgraph& subgraph(int64_t index) const;
  // Whether it is a constant.
  bool has_value(const TensorDef& tensor) const;
  // As uint8. Empty for a tensor that is no constant.
  const Tensor& buffer(uint32_t index) const { return buffers_.at(index); }

  // `layout` lists the table's fields in order, each as name:type or name:type=default. The types are b (a byte), i
  // (int32), l (int64), f (float), s (a string), and the lists I (int32), L (int64), F (float), H (uint16) and B
  // (uint8). A field named - is skipped. Those not at their default are marked as having to be read, and a further
  // field is refused.
  Attributes fields(const void* table, std::string_view layout);

  std::string bytes(const ByteRange& range);
  // Counts what is unpacked into the heap. Tables may share their lists, so a small file could hold any amount.
  void hold(uint64_t bytes);
  // `fault` is a clause: "a tensor's index is out of range".
  [[noreturn]] void refuse_damaged(std::string_view fault) const;

 private:
  class Unpacker;
  void load_image();

  InputFile input_;
  // The flatbuffer, each byte at its own offset. The room of large buffers is never touched, so it costs no memory.
  std::unique_ptr<uint8_t[]> image_;
  size_t image_size_ = 0;
  uint64_t held_bytes_ = 0;
  std::vector<Tensor> buffers_;
  std::vector<Subgraph> subgraphs_;
  std::vector<SignatureDef> signatures_;
};

// From this size on, a buffer is left in the file.
inline constexpr uint64_t kLargeBuffer = 4096;
inline constexpr std::string_view kOutOfBounds = "an offset or a size in it is out of range";

}  // namespace pb2onnx::tflite
