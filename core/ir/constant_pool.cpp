#include "ir/constant_pool.h"

#include <algorithm>
#include <array>

#include "ir/fold/recipes.h"
#include "ir/graph.h"

namespace pb2onnx {
namespace {

constexpr uint64_t kSampleBytes = 4096;
constexpr uint64_t kMostComparedAtOnce = uint64_t{1} << 20;
// Many tensors that differ only outside their samples would otherwise cost their number squared.
constexpr int kMostComparisons = 4;

bool is_stored(const Tensor& tensor) { return tensor.recipe().in_memory() || tensor.recipe().untouched(); }

// Of a stored tensor. The result may lie in `room`.
std::string_view bytes_at(const Tensor& tensor, uint64_t offset, uint64_t most, std::string& room) {
  const auto count = static_cast<size_t>(std::min(most, tensor.byte_size() - offset));
  if (const std::byte* memory = tensor.recipe().in_memory()) {
    return {reinterpret_cast<const char*>(memory) + offset, count};
  }
  room.resize(count);
  tensor.recipe().read(offset, std::as_writable_bytes(std::span(room)));
  return room;
}

bool have_same_bytes(const Tensor& a, const Tensor& b) {
  std::string left;
  std::string right;
  for (uint64_t done = 0, piece = kSampleBytes; done < a.byte_size();
       piece = std::min(16 * piece, kMostComparedAtOnce)) {
    if (bytes_at(a, done, piece, left) != bytes_at(b, done, piece, right)) return false;
    done += piece;
  }
  return true;
}

}  // namespace

uint32_t ConstantPool::hash_of(const Tensor& tensor) {
  uint32_t hash = hash_of_numbers<int64_t>(tensor.shape());
  if (tensor.dtype() == DType::string) {
    for (const std::string& text : tensor.strings()) hash = pb2onnx::hash_of(text, hash);
    return hash;
  }
  if (!is_stored(tensor)) return hash ^ hash_of_recipe(tensor);
  std::string room;
  const uint64_t middle = tensor.byte_size() / 2 / kSampleBytes * kSampleBytes;
  return pb2onnx::hash_of(bytes_at(tensor, middle, kSampleBytes, room), hash);
}

Value* ConstantPool::find(const Tensor& tensor, uint32_t hash) const {
  int comparisons = 0;
  const auto twin = index_.find(hash, [&](uint32_t place) {
    const Tensor& other = *constants_[place]->constant();
    if (other.dtype() != tensor.dtype() || other.shape() != tensor.shape()) return false;
    if (tensor.dtype() == DType::string) return other == tensor;
    if (have_same_recipe(other, tensor)) return true;
    return is_stored(other) && is_stored(tensor) && ++comparisons <= kMostComparisons && have_same_bytes(other, tensor);
  });
  return twin ? constants_[*twin] : nullptr;
}

void ConstantPool::add(Value& constant, uint32_t hash) {
  index_.add(hash, constants_.size());
  constants_.push_back(&constant);
}

}  // namespace pb2onnx
