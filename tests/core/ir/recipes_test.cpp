// Chains of folds on weights in a file: their results, what they cost, and that equal ones are one.
#include <numeric>
#include <random>

#include "ir/build/loop_memory.h"
#include "support.h"
#include "target/runtime.h"

namespace pb2onnx::testing {
namespace {

class CountingFile final : public ByteSource {
 public:
  explicit CountingFile(std::string bytes) : file_(memory_source(std::move(bytes))) {}
  uint64_t size() const override { return file_->size(); }
  void read(uint64_t offset, std::span<std::byte> out) const override {
    bytes_read += out.size();
    file_->read(offset, out);
  }

  mutable uint64_t bytes_read = 0;

 private:
  std::shared_ptr<const ByteSource> file_;
};

using Numbers = std::vector<double>;

Numbers counting(int64_t count) {
  Numbers numbers(static_cast<size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

struct Folding {
  Module module;
  Log log;
  Builder build{module.add_graph(), Target(kDefaultOpset, default_runtime()), log};
  std::shared_ptr<CountingFile> file;

  Value* in_file(const Ints& shape, const Numbers& numbers) {
    file = std::make_shared<CountingFile>(Tensor::from_doubles(DType::f32, shape, numbers).bytes());
    return build.constant(Tensor::from_range(DType::f32, shape, {file, 0, file->size()}));
  }
  Value* in_file(const Ints& shape) { return in_file(shape, counting(element_count(shape))); }
};

// One op, on a chain and on the chain's result in memory.
using Step = std::function<Value*(Builder& build, Value* x)>;

Step random_step(std::mt19937& random, const Ints& shape) {
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % static_cast<uint32_t>(end)); };
  const int64_t rank = std::ssize(shape);
  const int64_t axis = below(rank);
  const int64_t size = shape[axis];
  switch (below(6)) {
    case 0: {
      Ints order = identity_permutation(rank);
      std::swap(order[axis], order[below(rank)]);
      return [=](Builder& build, Value* x) { return build.transpose(x, order); };
    }
    case 1: {
      Ints other;
      int64_t rest = element_count(shape);
      while (other.size() < 2) rest /= other.emplace_back(std::gcd(rest, 2 + below(23)));
      other.insert(other.begin() + below(3), rest);
      return [=](Builder& build, Value* x) { return build.reshape(x, other); };
    }
    case 2: {
      const int64_t first = below((size + 3) / 4);
      const int64_t step = 1 + below(2);
      return [=](Builder& build, Value* x) { return build.slice(x, first, kToEnd, {axis}, {step}); };
    }
    case 3:
      return [=](Builder& build, Value* x) { return build.slice(x, -1, kToStart, {axis}, {-1}); };
    case 4: {
      Ints along(shape.size(), 1);
      along[axis] = size;
      const Tensor shift = Tensor::from_doubles(DType::f32, along, counting(size));
      return [=](Builder& build, Value* x) { return build.sub(x, build.constant(shift)); };
    }
    default:
      return [=](Builder& build, Value* x) {
        return build.concat({build.neg(build.slice(x, size / 2, kToEnd, {axis})), x}, axis);
      };
  }
}

TEST_CASE("recipes: a chain of folds gives what its steps give one by one") {
  for (uint32_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Folding folding;
    Value* chain = folding.in_file({12, 30, 24});
    Value* plain = folding.build.constant(Tensor::from_doubles(DType::f32, {12, 30, 24}, counting(8640)));
    for (int count = 0; count < 6; ++count) {
      const Step step = random_step(random, chain->constant()->shape());
      chain = step(folding.build, chain);
      // In a module of its own, where it cannot turn out to be the chain.
      Folding apart;
      const Tensor next = step(apart.build, apart.build.constant(plain->constant()->loaded()))->constant()->loaded();
      plain = folding.build.constant(next);
      const std::string expected = next.bytes();
      REQUIRE((chain->constant()->bytes() == expected));
      const size_t offset = expected.size() / 12 * 4;
      std::string middle(offset, '\0');
      chain->constant()->recipe().read(offset, std::as_writable_bytes(std::span(middle)));
      REQUIRE((middle == expected.substr(offset, offset)));
    }
  }
}

TEST_CASE("recipes: transposing back and forth reads a weight once") {
  Folding folding;
  Builder& build = folding.build;
  Value* x = folding.in_file({600, 1000});
  for (int round = 0; round < 3; ++round) {
    Value* scale = build.constant(Tensor::from_doubles(DType::f32, {600}, counting(600)));
    x = build.transpose(build.mul(build.transpose(x, {1, 0}), scale), {1, 0});
  }
  SECTION("with scales between") {}
  SECTION("with reshapes between that cut across the axes") {
    for (const int64_t rows : {750, 400, 625}) x = build.transpose(build.reshape(x, Ints{rows, -1}), {1, 0});
  }
  folding.file->bytes_read = 0;
  x->constant()->bytes();
  CHECK(folding.file->bytes_read == folding.file->size());
}

TEST_CASE("recipes: equal weights are one value") {
  Folding folding;
  Builder& build = folding.build;
  Value* weight = folding.in_file({200, 300});
  Value* transposed = build.transpose(weight, {1, 0});
  CHECK(build.transpose(transposed, {1, 0}) == weight);
  CHECK(build.transpose(build.mul(weight, 2.0), {1, 0}) == build.mul(transposed, 2.0));
  CHECK(build.mul(weight, 2.0) != build.mul(weight, 3.0));
  CHECK(folding.in_file({200, 300}) == weight);

  Numbers numbers = counting(60'000);
  numbers.back() = 0;
  CHECK(folding.in_file({200, 300}, numbers) != weight);
  CHECK(folding.in_file({200, 300}, Numbers(60'000, 1.5)) != weight);
  CHECK(folding.file->bytes_read < folding.file->size() / 50);
}

TEST_CASE("recipes: a nest of loops whose shape grows is not emitted two to the power of its depth times") {
  Folding folding;
  Builder& build = folding.build;
  constexpr size_t kDepth = 12;
  std::vector<LoopMemory> memories(kDepth);
  size_t bodies = 0;
  const std::function<Value*(Value*, size_t)> nest = [&](Value* x, size_t depth) {
    if (depth == kDepth) return build.concat({x, x}, 0);
    const auto turn = [&](Value*, const Values& now) {
      ++bodies;
      return Turn{.carried = {nest(now[0], depth + 1)}};
    };
    return build.loop(build.integer(2), nullptr, {x}, turn, &memories[depth])[0];
  };
  const Value* result = nest(build.graph().add_input({DType::f32, Dims{2, 4}}), 0);
  CHECK(!result->dim(0).is_fixed());
  CHECK(result->dim(1) == 4);
  CHECK(bodies <= kDepth * kDepth);
}

}  // namespace
}  // namespace pb2onnx::testing
