// Constants. A tensor is a recipe for its bytes, so that weights need not be in the heap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/tensor/dtype.h"
#include "support/bytes.h"
#include "support/strings.h"

namespace pb2onnx {

// Yields any range of a tensor's bytes: row-major and little-endian.
class Recipe {
 public:
  virtual ~Recipe() = default;
  // `offset` and the size of `out` are whole elements.
  virtual void read(uint64_t offset, std::span<std::byte> out) const = 0;
  // Where the bytes lie unchanged in an input.
  virtual const ByteRange* untouched() const { return nullptr; }
  // Where the bytes lie in the heap.
  virtual const std::byte* in_memory() const { return nullptr; }
  // Whether it is one element, repeated.
  virtual bool is_filled() const { return false; }
  // How many steps a read takes.
  virtual int cost() const { return 1; }
};

// Immutable, and cheap to copy.
class Tensor {
 public:
  Tensor(DType dtype, Ints shape, std::shared_ptr<const Recipe> recipe);

  static Tensor from_bytes(DType dtype, Ints shape, std::string bytes);
  static Tensor from_range(DType dtype, Ints shape, ByteRange range);
  static Tensor from_strings(Ints shape, Strings strings);
  // These convert each number to `dtype`.
  static Tensor from_ints(DType dtype, Ints shape, std::span<const int64_t> numbers);
  static Tensor from_doubles(DType dtype, Ints shape, std::span<const double> numbers);
  static Tensor scalar(DType dtype, double number);
  // TensorFlow's short value list: the last of `leading` repeats, and none at all means zeros. Stays small.
  static Tensor repeating_last(const Tensor& leading, Ints shape);

  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  int64_t rank() const { return static_cast<int64_t>(shape_.size()); }
  int64_t size() const { return size_; }
  uint64_t byte_size() const { return static_cast<uint64_t>(size_) * byte_width(dtype_); }
  const Recipe& recipe() const { return *recipe_; }

  Tensor reshaped(Ints shape) const;
  // The same bytes as another type; the shape must fit them.
  Tensor reinterpreted(DType dtype, Ints shape) const;

  // These bring the whole tensor into the heap: not for weights.
  std::string bytes() const;
  Ints to_ints() const;
  std::vector<double> to_doubles() const;
  const Strings& strings() const;
  Tensor loaded() const;

  // The number that every element equals, if any. Stops reading at the first that differs.
  std::optional<double> uniform_value() const;
  // Whether both are one recipe, or small with the same bytes.
  bool operator==(const Tensor& other) const;

 private:
  DType dtype_;
  Ints shape_;
  int64_t size_;
  std::shared_ptr<const Recipe> recipe_;
};

// Refuses a negative size, or a count past 2^58.
int64_t element_count(std::span<const int64_t> shape);

}  // namespace pb2onnx
