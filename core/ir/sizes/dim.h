// Symbolic integers. They let rewrites prove what holds at every input size.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/strings.h"

namespace pb2onnx {

struct LinearSum;
class AtomTable;

// A constant plus a linear sum of atoms: variables, floor quotients, products. Cheap to copy.
// `==` means provably equal, so `!=` means only "not proved equal".
class [[gnu::packed]] alignas(void*) Dim {  // 12 bytes in WebAssembly, not 16
 public:
  Dim(int64_t value = 0) : offset_(value) {}  // NOLINT(google-explicit-constructor): a number is a Dim

  bool is_fixed() const { return sum_ == nullptr; }
  std::optional<int64_t> fixed() const { return is_fixed() ? std::optional(int64_t{offset_}) : std::nullopt; }
  // Of a fixed Dim. Refuses otherwise, so that no attribute ever holds an unknown size.
  int64_t value() const;

  // Bounds that hold for all values of the variables.
  std::optional<int64_t> lower_bound() const;
  std::optional<int64_t> upper_bound() const;
  bool is_at_least(int64_t bound) const;
  bool is_at_most(int64_t bound) const;

  // Whether it holds a variable made after `Symbols::mark()` gave `mark`, as those of a loop's body are.
  bool is_newer_than(uint32_t mark) const;
  // Whether all its variables are sizes of the model's inputs, which no data can change.
  bool follows_from_inputs() const;
  // Whether all its variables are sizes, and none an integer that was fed in or computed from data.
  bool follows_from_sizes() const;

  bool operator==(const Dim&) const = default;

 private:
  friend class AtomTable;
  int64_t offset_;
  const LinearSum* sum_ = nullptr;
};

using Dims = SmallVector<Dim, 4>;

Dim operator+(Dim a, Dim b);
Dim operator-(Dim a, Dim b);
Dim operator-(Dim a);
Dim operator*(Dim a, Dim b);
// These round towards minus infinity, as TensorFlow does.
Dim floor_div(Dim a, Dim b);
Dim floor_mod(Dim a, Dim b);
Dim ceil_div(Dim a, Dim b);
Dim min(Dim a, Dim b);
Dim max(Dim a, Dim b);
// The size that two sizes broadcast to.
Dim broadcast(Dim a, Dim b);
Dim product(std::span<const Dim> dims);

std::optional<Ints> fixed_values(std::span<const Dim> dims);
Dims to_dims(std::span<const int64_t> numbers);

void append_text(std::string& out, const Dim& dim);
void append_text(std::string& out, const Dims& dims);

// Makes variables, and owns all that Dims point to.
class Symbols {
 public:
  Symbols();
  ~Symbols();
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;

  // A size of an input of the model. The same name gives the same Dim.
  Dim input_size(const std::string& name);
  // A size that is known only at run time: at least 0, and equal to no other.
  Dim fresh_size();
  Dims fresh_sizes(int64_t count);
  // A run-time integer of any sign.
  Dim fresh_integer();
  uint32_t mark() const;

 private:
  std::unique_ptr<AtomTable> table_;
};

}  // namespace pb2onnx
