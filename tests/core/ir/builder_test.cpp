#include "ir/build/builder.h"

#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstddef>
#include <functional>
#include <random>
#include <tuple>
#include "target/runtime.h"

namespace pb2onnx::testing {
namespace {

struct Bench {
  Module module;
  Log log;
  Graph& graph = module.add_graph();
  Builder build{graph, Target{kCanonicalOpset, default_runtime()}, log};

  Value* input(DType dtype, Dims dims) { return graph.add_input({dtype, std::move(dims)}); }
};

// A lazy constant, and its elements as plain loops give them.
struct Mirrored {
  Value* lazy;
  Ints shape;
  Ints elements;

  // Each element of the result comes from the place that `source` makes of its own, or is -1 if that is outside.
  Mirrored moved(Value* result, const Ints& new_shape, const std::function<void(Ints&)>& source) const {
    Mirrored next{result, new_shape, {}};
    for (int64_t i = 0; i < element_count(new_shape); ++i) {
      Ints at{i / new_shape[2] / new_shape[1], i / new_shape[2] % new_shape[1], i % new_shape[2]};
      source(at);
      const bool is_inside = std::ranges::equal(at, shape, [](int64_t x, int64_t size) { return x >= 0 && x < size; });
      next.elements.push_back(is_inside ? elements[(at[0] * shape[1] + at[1]) * shape[2] + at[2]] : -1);
    }
    return next;
  }
};

Mirrored random_step(Builder& build, const Mirrored& x, std::mt19937& random) {
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  const int64_t axis = below(3);
  const int64_t size = x.shape[axis];
  const int64_t start = below(size);
  Ints shape = x.shape;
  switch (below(8)) {
    case 0: {
      const Ints order =
          below(2) == 0 ? Ints{axis, (axis + 1) % 3, (axis + 2) % 3} : Ints{axis, (axis + 2) % 3, (axis + 1) % 3};
      return x.moved(build.transpose(x.lazy, order), permuted(shape, order),
                     [&](Ints& at) { at = permuted(at, inverse(order)); });
    }
    case 1: {
      const int64_t step = Ints{-2, -1, 1, 3}[below(4)];
      shape[axis] = (step > 0 ? size - 1 - start : start) / std::abs(step) + 1;
      return x.moved(build.slice(x.lazy, start, step > 0 ? kToEnd : kToStart, {axis}, {step}), shape,
                     [&](Ints& at) { at[axis] = start + at[axis] * step; });
    }
    case 2: {
      const Ints indices{start, -1, below(size), start};
      shape[axis] = std::ssize(indices);
      return x.moved(build.gather(x.lazy, indices, axis), shape,
                     [&](Ints& at) { at[axis] = (indices[at[axis]] + size) % size; });
    }
    case 3: {
      Ints pads(6);
      pads[axis] = 2;
      pads[axis + 3] = 1;
      shape[axis] += 3;
      return x.moved(build.pad(x.lazy, pads, -1), shape, [&](Ints& at) { at[axis] -= 2; });
    }
    case 4:
    case 5: {
      Ints repeats(3, 1);
      repeats[axis] = 2;
      shape[axis] *= 2;
      return x.moved(below(2) == 0 ? build.tile(x.lazy, repeats) : build.concat({x.lazy, x.lazy}, axis), shape,
                     [&](Ints& at) { at[axis] %= size; });
    }
    case 6: {
      std::swap(shape[axis], shape[(axis + 1) % 3]);
      return {build.reshape(x.lazy, shape), shape, x.elements};
    }
    default: {
      Mirrored sum{build.add(x.lazy, build.cast(build.range(0, shape[2]), x.lazy->dtype())), shape, x.elements};
      for (int64_t i = 0; i < std::ssize(sum.elements); ++i) sum.elements[i] += i % shape[2];
      return sum;
    }
  }
}

Ints read_range(const Tensor& tensor, int64_t first, int64_t count) {
  const size_t width = byte_width(tensor.dtype());
  std::string bytes(count * width, '\0');
  tensor.recipe().read(first * width, std::as_writable_bytes(std::span(bytes)));
  return Tensor::from_bytes(tensor.dtype(), {count}, bytes).to_ints();
}

TEST_CASE("any range of a chain of lazy views reads as plain loops compute it") {
  std::mt19937 random(2);
  for (int round = 0; round < 60; ++round) {
    Bench bench;
    // Small constants are computed at once, so most rounds take a large one.
    const Ints shape = round % 4 == 0 ? Ints{2, 3, 4} : Ints{17, 12, 23};
    const Ints elements = identity_permutation(element_count(shape));
    const DType dtype = std::array{DType::f32, DType::i16, DType::i64}[round % 3];
    const std::string bytes = Tensor::from_ints(dtype, shape, elements).bytes();
    Mirrored x{bench.build.constant(Tensor::from_range(dtype, shape, {memory_source(bytes), 0, bytes.size()})), shape,
               elements};
    for (int step = 0; step < 4; ++step) x = random_step(bench.build, x, random);

    INFO(cat("round ", round));
    REQUIRE(x.lazy->constant() != nullptr);
    REQUIRE(x.lazy->fixed_shape() == x.shape);
    CHECK((x.lazy->constant()->to_ints() == x.elements));
    const auto first = static_cast<int64_t>(random() % x.elements.size());
    const auto count = static_cast<int64_t>(1 + random() % (x.elements.size() - first));
    CHECK(
        std::ranges::equal(read_range(*x.lazy->constant(), first, count), std::span(x.elements).subspan(first, count)));
  }
}

TEST_CASE("16-bit floats read exactly, and round to the nearest even") {
  for (const auto& [dtype, fraction_bits, bias] : {std::tuple(DType::f16, 10, 15), {DType::bf16, 7, 127}}) {
    const int infinity = (2 * bias + 1) << fraction_bits;
    std::vector<double> numbers;
    std::vector<double> halfway;
    Ints even_neighbours;
    for (int bits = 0; bits < infinity; ++bits) {
      const int exponent = bits >> fraction_bits;
      const int digits = bits % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
      const double unit = std::ldexp(1.0, std::max(exponent, 1) - bias - fraction_bits);
      numbers.push_back(digits * unit);
      halfway.push_back((digits + 0.5) * unit);
      even_neighbours.push_back(bits + bits % 2);
    }
    const Ints shape{infinity};
    const Tensor patterns = Tensor::from_ints(DType::u16, shape, identity_permutation(infinity));
    CHECK((patterns.reinterpreted(dtype, shape).to_doubles() == numbers));
    CHECK((Tensor::from_doubles(dtype, shape, numbers).bytes() == patterns.bytes()));
    CHECK((Tensor::from_doubles(dtype, shape, halfway).reinterpreted(DType::u16, shape).to_ints() == even_neighbours));
    CHECK(std::isnan(Tensor::scalar(dtype, std::nan("")).to_doubles()[0]));
    CHECK(Tensor::scalar(dtype, -1.5).to_doubles()[0] == -1.5);
  }
}

TEST_CASE("folding keeps int64 beyond 2^53, and each op's sign rule") {
  Bench bench;
  Builder& build = bench.build;
  constexpr int64_t kLarge = (int64_t{1} << 60) + 1;
  CHECK(build.add(build.ints({kLarge}), 2)->ints() == Ints{kLarge + 2});
  CHECK(build.div(build.ints({7, -7}), 2)->ints() == Ints{3, -3});
  CHECK(build.mod(build.ints({7, -7}), -3)->ints() == Ints{-2, -1});
  CHECK(build.to_int64(build.scalar(DType::f32, -2.9))->ints() == Ints{-2});
}

TEST_CASE("a constant condition emits one branch, in place") {
  Bench bench;
  Value* x = bench.input(DType::f32, {2});
  const Values results = bench.build.branch(
      bench.build.scalar(DType::boolean, 0), [&] { return Values{bench.build.neg(x)}; },
      [&] { return Values{bench.build.emit("Abs", {x})}; });
  CHECK(results.at(0)->producer_if("Abs") != nullptr);
  CHECK(bench.graph.size() == 1);
}

TEST_CASE("a branch's result keeps the sizes on which both sides agree") {
  Bench bench;
  Value* x = bench.input(DType::f32, {2, 3});
  const Values results = bench.build.branch(
      bench.input(DType::boolean, {}), [&] { return Values{x}; },
      [&] { return Values{bench.build.concat({x, x}, 0)}; });
  CHECK_FALSE(results.at(0)->dim(0).is_fixed());
  CHECK(results.at(0)->dim(1) == Dim(3));
  bench.graph.set_outputs(results);
  CHECK_NOTHROW(verify(bench.graph));
}

TEST_CASE("a loop forgets the size that a turn changes, and stacks what it scans") {
  Bench bench;
  Value* row = bench.input(DType::f32, {1, 3});
  const Values results = bench.build.loop(bench.input(DType::i64, {}), nullptr, {row}, [&](Value*, const Values& now) {
    return Turn{{bench.build.concat({now[0], row}, 0)}, {bench.build.neg(row)}};
  });
  REQUIRE(results.size() == 2);
  CHECK_FALSE(results[0]->dim(0).is_fixed());
  CHECK(results[0]->dim(1) == Dim(3));
  CHECK(Dims(results[1]->dims().begin() + 1, results[1]->dims().end()) == Dims{1, 3});
  bench.graph.set_outputs(results);
  CHECK_NOTHROW(verify(bench.graph));
}

}  // namespace
}  // namespace pb2onnx::testing
