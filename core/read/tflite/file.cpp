#include "read/tflite/file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "api/problem.h"
#include "ir/tensor/elements.h"
#include "read/limits.h"
#include "read/tflite/schema_generated.h"

namespace pb2onnx::tflite {
namespace {

constexpr uint32_t kSchemaVersion = 3;
constexpr uint8_t kInt4 = 17;

DType dtype_of(uint8_t type) {
  using enum DType;
  static constexpr std::array kTypes{f32, f16,        i32, u8,       i64,     string, boolean, i16, complex64, i8,
                                     f64, complex128, u64, resource, variant, u32,    u16,     i8,  bf16};
  return type < kTypes.size() ? kTypes[type] : unknown;
}

uint32_t length_of(const auto* list) { return list ? list->size() : 0; }

// Names may repeat or be missing. The ends get theirs first.
void make_names_unique(Subgraph& graph) {
  std::unordered_set<std::string> taken;
  std::vector<bool> is_named(graph.tensors.size());
  const auto name = [&](size_t index) {
    if (is_named[index]) return;
    is_named[index] = true;
    std::string& text = graph.tensors[index].name;
    if (text.empty()) text = cat("tensor_", index);
    while (!taken.insert(text).second) text += cat("_", index);
  };
  for (const int64_t index : graph.inputs) name(index);
  for (const int64_t index : graph.outputs) name(index);
  for (size_t index = 0; index < graph.tensors.size(); ++index) name(index);
}

}  // namespace

class File::Unpacker {
 public:
  Unpacker(File& file, const schema::Model& model) : file_(file), model_(model) {}

  void unpack() {
    for (uint32_t i = 0; i < length_of(model_.buffers()); ++i)
      file_.buffers_.push_back(buffer(*model_.buffers()->Get(i)));
    if (file_.buffers_.empty()) file_.buffers_.push_back(Tensor::from_bytes(DType::u8, {0}, ""));
    for (uint32_t i = 0; i < length_of(model_.subgraphs()); ++i)
      file_.subgraphs_.push_back(subgraph(*model_.subgraphs()->Get(i)));
    for (uint32_t i = 0; i < length_of(model_.signatures()); ++i) {
      const schema::Signature& signature = *model_.signatures()->Get(i);
      file_.subgraph(signature.subgraph_index());
      file_.signatures_.push_back({text(signature.key()), signature.subgraph_index()});
    }
  }

 private:
  std::string text(const flatbuffers::String* string) {
    file_.hold(length_of(string));
    return flatbuffers::GetString(string);
  }

  // A list need not be aligned for its type.
  template <typename Number>
  Ints numbers(const flatbuffers::Vector<Number>* list) {
    file_.hold(uint64_t{length_of(list)} * sizeof(int64_t));
    Ints found(length_of(list));
    if (!found.empty())
      load_elements(sizeof(Number) == 4 ? DType::i32 : DType::i64, reinterpret_cast<const std::byte*>(list->Data()),
                    std::span<int64_t>(found));
    return found;
  }

  Ints indices(const flatbuffers::Vector<int32_t>* list, const Subgraph& graph, int64_t lowest = 0) {
    Ints found = numbers(list);
    for (const int64_t index : found) {
      if (index < lowest || index >= std::ssize(graph.tensors))
        file_.refuse_damaged("a tensor's index is out of range");
    }
    return found;
  }

  // An offset of 1 stands for none.
  ByteRange range(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset, uint64_t size) const {
    const auto& source = file_.input_.bytes;
    if (offset <= 1)
      return {source, inside ? static_cast<uint64_t>(inside->Data() - file_.image_.get()) : 0, length_of(inside)};
    if (offset > source->size() || size > source->size() - offset) file_.refuse_damaged("its weights run past the end");
    return {source, offset, size};
  }

  Tensor buffer(const schema::Buffer& buffer) {
    const ByteRange bytes = range(buffer.data(), buffer.offset(), buffer.size());
    const Ints shape{static_cast<int64_t>(bytes.size)};
    if (bytes.size >= kLargeBuffer || buffer.offset() > 1) return Tensor::from_range(DType::u8, shape, bytes);
    file_.hold(bytes.size);
    const uint8_t* start = file_.image_.get() + bytes.offset;
    return Tensor::from_bytes(DType::u8, shape, std::string(start, start + bytes.size));
  }

  // Most tensors have a table with no scale, and a float's scale only records how it was calibrated.
  Grid grid(const schema::Quantization& table, const TensorDef& tensor) {
    if (length_of(table.scale()) == 0 || !is_integer(tensor.dtype)) return {};
    file_.hold(uint64_t{table.scale()->size()} * sizeof(float));
    Grid grid{Floats(table.scale()->begin(), table.scale()->end()), numbers(table.zero_point())};
    if (std::ranges::count(grid.scales, 0.0F) == std::ssize(grid.scales)) return {};
    if (grid.zeros.size() <= 1) grid.zeros = Ints(grid.scales.size(), grid.zeros.empty() ? 0 : grid.zeros[0]);
    // A bias may state the axis of its weights.
    if (grid.scales.size() > 1 && tensor.shape.size() > 1) grid.axis = table.quantized_dimension();
    const bool fits = grid.scales.size() == 1 || (grid.axis >= 0 && grid.axis < std::ssize(tensor.shape) &&
                                                  tensor.shape[grid.axis] == std::ssize(grid.scales));
    const auto is_level = [&](int64_t zero) {
      return static_cast<double>(zero) >= lowest_value(tensor.dtype) &&
             static_cast<double>(zero) <= highest_value(tensor.dtype);
    };
    if (!fits || grid.zeros.size() != grid.scales.size() || !std::ranges::all_of(grid.zeros, is_level))
      file_.refuse_damaged(cat("the scales or zero points of ", tensor.name, " do not fit it"));
    return grid;
  }

  Sparsity sparsity(const schema::Sparsity& table) {
    Sparsity found{numbers(table.traversal_order()), numbers(table.block_map()), {}};
    for (uint32_t i = 0; i < length_of(table.axes()); ++i) {
      const schema::SparseAxis& axis = *table.axes()->Get(i);
      file_.hold(sizeof(SparseAxis));
      found.axes.push_back({axis.is_compressed(),
                            axis.dense_size(),
                            {axis.segments_type(), axis.segments()},
                            {axis.indices_type(), axis.indices()}});
    }
    return found;
  }

  TensorDef tensor(const schema::Tensor& table) {
    file_.hold(sizeof(TensorDef));
    TensorDef tensor{text(table.name()), dtype_of(table.type()), table.type() == kInt4, table.is_variable(),
                     numbers(table.shape())};
    // `shape` has 1 for an unknown size. An empty shape is a scalar's only where the file says so.
    Ints sizes = length_of(table.shape_signature()) > 0 ? numbers(table.shape_signature()) : tensor.shape;
    if (std::ssize(sizes) > kMaxRank || std::ssize(tensor.shape) > kMaxRank)
      refuse("too-large", cat("The tensor ", tensor.name, " has more dimensions than the limit of ", kMaxRank, "."));
    if (!sizes.empty() || table.has_rank()) tensor.declared.sizes = std::move(sizes);
    tensor.buffer = table.buffer();
    if (tensor.buffer >= file_.buffers_.size()) file_.refuse_damaged("a buffer's index is out of range");
    if (table.external_buffer() != 0) {
      refuse("unsupported-type", cat("The weights ", tensor.name, " lie in another file, which cannot be read."),
             "Export the model with its weights inside.");
    }
    if (const schema::Quantization* quantisation = table.quantization()) {
      tensor.other_grid = {quantisation->details_type(), quantisation->details()};
      if (tensor.other_grid.type == 0) tensor.grid = grid(*quantisation, tensor);
    }
    if (table.sparsity()) tensor.sparsity = sparsity(*table.sparsity());
    return tensor;
  }

  OperatorDef operation(const schema::Operator& table, const Subgraph& graph) {
    file_.hold(sizeof(OperatorDef));
    if (table.opcode_index() >= length_of(model_.operator_codes()))
      file_.refuse_damaged("an op's index is out of range");
    const schema::OperatorCode& code = *model_.operator_codes()->Get(table.opcode_index());
    return {std::max<int>(code.deprecated_builtin_code(), code.builtin_code()),
            flatbuffers::GetStringView(code.custom_code()),
            indices(table.inputs(), graph, kAbsent),
            indices(table.outputs(), graph),
            table.options_2() ? Member{kSecondUnion + table.options_2_type(), table.options_2()}
                              : Member{table.options_type(), table.options()},
            range(table.custom_options(), table.large_custom_options_offset(), table.large_custom_options_size())};
  }

  Subgraph subgraph(const schema::Subgraph& table) {
    file_.hold(sizeof(Subgraph));
    Subgraph graph;
    for (uint32_t i = 0; i < length_of(table.tensors()); ++i) graph.tensors.push_back(tensor(*table.tensors()->Get(i)));
    graph.inputs = indices(table.inputs(), graph);
    graph.outputs = indices(table.outputs(), graph);
    for (uint32_t i = 0; i < length_of(table.operators()); ++i)
      graph.operators.push_back(operation(*table.operators()->Get(i), graph));
    make_names_unique(graph);
    return graph;
  }

  File& file_;
  const schema::Model& model_;
};

File::File(InputFile input) : input_(std::move(input)) {
  load_image();
  flatbuffers::Verifier verifier(image_.get(), image_size_, {.max_tables = 4 * kMaxTensors});
  if (!schema::VerifyModelBuffer(verifier)) refuse_damaged(kOutOfBounds);
  const schema::Model& model = *schema::GetModel(image_.get());
  if (model.version() != kSchemaVersion) {
    refuse("other-format",
           cat(input_.path, " follows version ", model.version(), " of TensorFlow Lite's schema, not ", kSchemaVersion,
               "."),
           "Export it again with a current converter.");
  }
  Unpacker(*this, model).unpack();
  if (subgraphs_.empty()) refuse_damaged("it holds no graph");
}

const Subgraph& File::subgraph(int64_t index) const {
  if (index < 0 || index >= std::ssize(subgraphs_)) refuse_damaged("a subgraph's index is out of range");
  return subgraphs_[index];
}

bool File::has_value(const TensorDef& tensor) const {
  return !tensor.is_variable && (buffer(tensor.buffer).size() > 0 || tensor.sparsity || tensor.is_empty());
}

std::string File::bytes(const ByteRange& range) {
  hold(range.size);
  return range.size == 0 ? "" : Tensor::from_range(DType::u8, {static_cast<int64_t>(range.size)}, range).bytes();
}

void File::hold(uint64_t bytes) {
  held_bytes_ += bytes;
  if (held_bytes_ <= kMaxHeldBytes) return;
  refuse("too-large", cat("Without its plain weights, ", input_.path, " unpacks to more than the limit of ",
                          kMaxHeldBytes >> 20, " MiB."));
}

void File::refuse_damaged(std::string_view fault) const {
  refuse("damaged-file", cat(input_.path, " is a TensorFlow Lite model that is cut short or damaged: ", fault, "."),
         "Download or copy it again, as a binary file.");
}

}  // namespace pb2onnx::tflite
