// The recipes that folding makes. They keep one form, whatever the order of the ops: arithmetic outermost, over views
// of stored bytes. A view is cheap only in large pieces, so a view of a view would multiply the cost of each read; and
// with one form, equal weights have equal recipes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/fold/strided_copy.h"
#include "ir/tensor/tensor.h"

namespace pb2onnx {

using Tensors = std::vector<Tensor>;

// Reading recurses through a recipe, and may read a shared part many times. A fold past this cost is computed at once,
// or left to the runtime.
inline constexpr int kMostCost = 24;

// One step from other tensors.
class Derived : public Recipe {
 public:
  DType dtype() const { return dtype_; }
  const Tensors& sources() const { return sources_; }
  int cost() const override { return cost_; }
  // Whether a small read may touch much of a file.
  bool is_scattered() const { return is_scattered_; }
  // Whether it is made from a narrower type, in which it could be stored.
  bool is_widened() const { return is_widened_; }
  uint32_t hash() const { return hash_; }
  bool is_same_as(const Derived& other) const;

 protected:
  // `step` tells this step from any other on the same sources.
  Derived(DType dtype, Tensors sources, std::string step);

  int cost_ = 1;
  bool is_scattered_ = false;
  bool is_widened_ = false;

 private:
  DType dtype_;
  Tensors sources_;
  std::string step_;
  uint32_t hash_;
};

// Null where another kind of recipe makes the tensor.
template <typename Kind>
const Kind* recipe_if(const Tensor& tensor) {
  const auto* recipe = dynamic_cast<const Kind*>(&tensor.recipe());
  return recipe && recipe->dtype() == tensor.dtype() ? recipe : nullptr;
}

// Whether the recipes prove both to hold the same elements in the same order, at any shape. Neither reads a file.
bool have_same_recipe(const Tensor& a, const Tensor& b);
uint32_t hash_of_recipe(const Tensor& tensor);

// Some of the base's elements, in any order, and any of them repeated.
class Strided final : public Derived {
 public:
  // The axes are merged.
  Strided(const Tensor& base, CopyAxes axes, int64_t first);

  const Tensor& base() const { return sources()[0]; }
  const CopyAxes& axes() const { return axes_; }
  int64_t first() const { return first_; }
  void read(uint64_t offset, std::span<std::byte> out) const override;
  const ByteRange* untouched() const override { return range_ ? &*range_ : nullptr; }

 private:
  void read_range(size_t depth, int64_t origin, int64_t first, int64_t count, std::byte* out) const;
  void read_box(CopyAxes box, int64_t origin, std::byte* out) const;
  void pack(const CopyAxes& given, int64_t origin, std::byte* out) const;

  CopyAxes axes_;
  int64_t first_;
  int64_t width_;
  std::optional<ByteRange> range_;
  // The base's elements that each read brings into memory first, where it is scattered too.
  int64_t lowest_;
  int64_t span_to_load_ = 0;
};

// Each row of the result is a row of each part in turn.
class Concatenated final : public Derived {
 public:
  Concatenated(const Tensors& parts, int64_t axis);

  int64_t axis() const { return axis_; }
  int64_t rows() const { return rows_; }
  // Where each part begins in a row, and lastly the row's length.
  const std::vector<int64_t>& starts() const { return starts_; }
  void read(uint64_t offset, std::span<std::byte> out) const override;

 private:
  int64_t axis_;
  int64_t rows_;
  std::vector<int64_t> starts_{0};
};

// Each leaves its result in the first operand.
template <typename Number>
using ElementKernel = void (*)(Number* a, const Number* b, const Number* c, size_t count);

struct ElementKernels {
  ElementKernel<double> real = nullptr;
  ElementKernel<int64_t> integer = nullptr;
  ElementKernel<float> single = nullptr;  // for what is done to weights
};

// An elementwise op. Its sources are broadcast already.
class Mapped final : public Derived {
 public:
  // `kernels` has just one.
  Mapped(std::string_view op, const ElementKernels& kernels, DType dtype, Tensors operands);

  const std::string& op() const { return op_; }
  const ElementKernels& kernels() const { return kernels_; }
  void read(uint64_t offset, std::span<std::byte> out) const override;

 private:
  void read_piece(uint64_t first, std::span<std::byte> out) const;

  std::string op_;
  ElementKernels kernels_;
};

}  // namespace pb2onnx
