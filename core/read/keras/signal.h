// A tensor on its way through the layers: a value of the sketch, what is known of its shape, and its mask.
//
// The rank is always known, because layers depend on it. The sizes only serve to check weights and to declare a cut:
// the graph takes each size from the tensor itself, and lowering folds that.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string_view>
#include <vector>

#include "read/sketch.h"

namespace pb2onnx::keras {

class Canvas;
class Signal;
using Signals = std::vector<Signal>;

inline constexpr int64_t kUnknown = -1;

// A pointer's worth, valid as long as its Canvas. A negative axis counts from the end.
class Signal {
 public:
  Signal() = default;
  explicit operator bool() const { return facts_ != nullptr; }

  Canvas& canvas() const;
  Value* value() const;
  DType dtype() const;
  const Ints& shape() const;
  int64_t rank() const;
  int64_t axis(int64_t given) const;
  Ints axes(Ints given) const;  // sorted
  int64_t size(int64_t given) const { return shape()[axis(given)]; }
  void require_rank(int64_t wanted) const;

  // No op passes a mask on: that is for the layer to do.
  Signal mask() const;
  Signal with_mask(Signal mask) const;
  Signal with_shape(Ints shape) const;

  // This is the op's first input.
  Signal op(std::string_view name, const Signals& others, Ints shape, Attributes attributes) const;
  Signal op(std::string_view name, const Signals& others, Ints shape) const;
  // Elementwise.
  Signal apply(std::string_view name) const;
  Signal apply(std::string_view name, Signal other) const;
  Signal apply(std::string_view name, double other) const;
  Signal choose(Signal if_true, Signal if_false) const;
  Signal to(DType type) const;

  // Constants: of this one's type, and int32.
  Signal number(double value) const;
  Signal integer(int64_t value) const;
  Signal ints(const Ints& values) const;
  // As int32, at run time.
  Signal length(int64_t given) const;
  Signals lengths() const;

  Signal reshape(const Signals& sizes) const;
  Signal transpose(const Ints& order) const;
  Signal move_axis(int64_t from, int64_t to) const;
  Signal expand(int64_t given) const;
  Signal squeeze(int64_t given) const;
  Signal reverse(int64_t given) const;
  Signal reduce(std::string_view name, const Ints& given, bool keeps_axes = false) const;
  Signal slice(int64_t given, Signal first, Signal count) const;
  Signals split(int64_t given, int64_t parts) const;
  // Each element, so many times in a row.
  Signal repeat(int64_t given, int64_t times) const;
  Signal gather(Signal indices, int64_t given = 0) const;
  Signal matmul(Signal other) const;
  // A tensor of these sizes, full of this scalar.
  Signal fill(const Signals& sizes) const;
  // 0, 1, ... up to this scalar.
  Signal range() const;

 private:
  friend class Canvas;
  struct Facts;
  explicit Signal(const Facts* facts) : facts_(facts) {}
  const Facts& facts() const;
  Signal with_number(int64_t known) const;

  const Facts* facts_ = nullptr;
};

struct Signal::Facts {
  Canvas* canvas;
  Value* value;
  Ints shape;
  Signal mask{};
  int64_t number = kUnknown;  // of a scalar that is a size
};

class Canvas {
 public:
  explicit Canvas(Module& module) : sketch(module) {}

  Signal lift(Value* value, Ints shape);
  Signal constant(Tensor tensor);
  // Every output gets this shape.
  Signals ops(std::string_view name, const Signals& inputs, const Ints& shape, Attributes attributes = {});

  // Takes the mask from this tensor for all who use it from now on, and from those that only pass it on.
  void erase_mask(Signal signal);

  Sketch sketch;

 private:
  friend class Signal;
  std::deque<Signal::Facts> facts_;
  std::set<const Value*> unmasked_;
};

Signal operator+(Signal a, Signal b);
Signal operator-(Signal a, Signal b);
Signal operator*(Signal a, Signal b);
Signal operator/(Signal a, Signal b);
inline Signal operator+(Signal a, double b) { return a + a.number(b); }
inline Signal operator-(Signal a, double b) { return a - a.number(b); }
inline Signal operator*(Signal a, double b) { return a * a.number(b); }
inline Signal operator/(Signal a, double b) { return a / a.number(b); }
// Either may be absent.
Signal both(Signal a, Signal b);

Values values_of(const Signals& signals);
Signal concat(const Signals& parts, int64_t axis);
Signal stack(const Signals& parts, int64_t axis = 0);
Signal einsum(const std::string& equation, Signal a, Signal b);

// Sizes that may be unknown. One that grows absurd becomes so.
int64_t size_sum(int64_t a, int64_t b);
int64_t size_product(int64_t a, int64_t b);
Ints broadcast_shape(Ints a, const Ints& b);
// first, first + 1, ... before `end`.
Ints count_from(int64_t first, int64_t end);

}  // namespace pb2onnx::keras
