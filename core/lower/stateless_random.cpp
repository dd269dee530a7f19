// A stateless draw is a function of its seed, so it is computed as TensorFlow's CPU kernels compute it, with the
// generator Philox-4x32-10 (Salmon and others, 2011). Each 32-bit word is held in an int64.
#include <cmath>
#include <numbers>

#include "lower/idioms.h"
#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

constexpr int64_t kWord = int64_t{1} << 32;
constexpr int64_t kPhilox = 1;
constexpr int64_t kAnyAlgorithm = 3;

// 2 words and 4, the lowest first.
struct Generator {
  Term key;
  Term counter;
};

Term high_word(const Term& x) { return (x - x % kWord) / kWord % kWord; }

// Of a vector of 64-bit numbers.
Term words_of(const Term& x) { return x.lift(x.builder().stack({x % kWord, high_word(x)}, 1)).flatten(); }

Term join_words(const Term& words) {
  const Term pairs = words.reshape({-1, 2});
  return pairs.gather(1, 1) * kWord + pairs.gather(0, 1);
}

Term exclusive_or(const Term& a, const Term& b) {
  if (a.builder().target().has("BitwiseXor")) return combine("BitwiseXor", a, b);
  Ints places;
  for (int64_t place = 1; place < kWord; place *= 2) places.push_back(place);
  return ((a.unsqueeze({-1}) / places + b.unsqueeze({-1}) / places) % 2 * places).reduce("ReduceSum", {-1});
}

// Each row of 4 words gives a row of 4 random ones.
Term philox(const Term& key, const Term& counters) {
  constexpr int64_t kRounds = 10;
  Builder& builder = key.builder();
  const auto round = [&](Value* index, const Values& now) {
    const Term products = key.lift(now[0]).gather({1, 0}, 1) * Ints{0xCD9E8D57, 0xD2511F53};
    const Term round_key = (key + key.lift(index) * Ints{0x9E3779B9, 0xBB67AE85}) % kWord;
    return Turn{{exclusive_or(exclusive_or(high_word(products), key.lift(now[1])), round_key), products % kWord}};
  };
  Values halves{counters.gather({0, 2}, 1), counters.gather({1, 3}, 1)};
  if (key->constant() && counters->constant()) {
    for (int64_t index = 0; index < kRounds; ++index) halves = round(builder.integer(index), halves).carried;
  } else {
    halves = builder.loop(builder.integer(kRounds), nullptr, halves, round);
  }
  return key.lift(builder.concat(halves, 1)).gather({0, 2, 1, 3}, 1);
}

// The seed is scrambled by the generator itself.
Generator seeded(const Term& seed) {
  const Term fixed_key = seed.lift(seed.builder().ints({0x3EC8F720, 0x02461E29}));
  const Term mixed = philox(fixed_key, words_of(seed.to_int64().reshape({2})).unsqueeze({0})).flatten();
  return {mixed.slice(0, 2), mixed * Ints{0, 0, 1, 1}};
}

// The first versions of the ops take a seed; the second a key, a counter and an algorithm.
bool takes_key(OpContext& op) { return op.input(1)->dtype() == DType::u64; }

Generator generator_of(OpContext& op) {
  if (!takes_key(op)) return seeded(term(op, 1));
  const int64_t algorithm = op.constant_int(3, "the algorithm");
  if (algorithm != kPhilox && algorithm != kAnyAlgorithm) op.unsupported("its algorithm is not Philox");
  return {words_of(term(op, 1).to_int64().reshape({1})),
          words_of(term(op, 2).to_int64().flatten().slice(0, 2).reshape({2}))};
}

// The 4 words that lie each of these steps on from the counter.
Term words_at(const Generator& generator, const Term& steps) {
  Values words;
  Term carry = steps;
  for (int64_t word = 0; word < 4; ++word) {
    const Term sum = carry + generator.counter.gather(word);
    words.push_back(sum % kWord);
    carry = sum / kWord;
  }
  return philox(generator.key, steps.lift(steps.builder().stack(words, 1)));
}

int64_t words_for(DType dtype) { return byte_width(dtype) == 8 ? 2 : 1; }

// Enough words for `count` numbers of this type.
Term first_words(const Generator& generator, const Term& count, DType dtype) {
  return words_at(generator, count_to((count * words_for(dtype) + 3) / 4));
}

// In [0, 1): the last bits of the words become a number's fraction.
Term fractions(const Term& words, DType dtype) {
  if (dtype == DType::f64) {
    const Term pairs = words.reshape({-1, 2});
    return (pairs.gather(0, 1) % (1 << 20) * kWord + pairs.gather(1, 1)).to(dtype) * 0x1p-52;
  }
  const int narrow_bits = dtype == DType::f16 ? 10 : 7;
  const int bits = dtype == DType::f32 ? 23 : narrow_bits;
  return (words.flatten() % (1 << bits)).to(DType::f32) * std::ldexp(1.0, -bits);
}

// Box and Muller's transform makes two of each pair.
Term normals(const Term& words, DType dtype) {
  constexpr double kLeastFraction = 1e-7;
  const Term pairs = fractions(words, dtype == DType::f64 ? dtype : DType::f32).reshape({-1, 2});
  const Term radius = (pairs.gather(0, 1).at_least(kLeastFraction).apply("Log") * -2).apply("Sqrt");
  const Term angle = pairs.gather(1, 1) * (2 * std::numbers::pi);
  return words.lift(words.builder().stack({angle.apply("Sin") * radius, angle.apply("Cos") * radius}, 1));
}

// `make` is told how many numbers are wanted, and may give more.
Outputs draw(OpContext& op, const std::function<Term(const Generator&, const Term& count, DType)>& make) {
  const Term shape = term(op, 0).with_rank(1).to_int64();
  const Term count{op, product_of(op, shape)};
  return make(generator_of(op), count, op.output_dtype()).flatten().slice(0, count).reshape(shape);
}

Outputs uniform(OpContext& op) {
  return draw(op, [](const Generator& generator, const Term& count, DType dtype) {
    return fractions(first_words(generator, count, dtype), dtype);
  });
}

Outputs normal(OpContext& op) {
  return draw(op, [](const Generator& generator, const Term& count, DType dtype) {
    return normals(first_words(generator, count, dtype), dtype);
  });
}

// Each group of results has a stretch of the generator to itself, and takes the first numbers there that lie within 2.
Outputs truncated_normal(OpContext& op) {
  constexpr int64_t kWordsForEachResult = 256;
  constexpr int64_t kCandidates = 16;  // too few with a chance of 1e-15
  return draw(op, [&](const Generator& generator, const Term& count, DType dtype) {
    const int64_t group = 4 / words_for(dtype);
    const Term starts = count_to((count + (group - 1)) / group) * (group * kWordsForEachResult / 4);
    const Term steps = (starts.unsqueeze({1}) + identity_permutation(kCandidates / group)).flatten();
    const Term candidates = normals(words_at(generator, steps), dtype).reshape({-1, kCandidates});
    Value* taken = op.emit_multi("TopK", {(candidates.apply("Abs") < 2).to(DType::f32), op.ints({group})}, {}, 2)[1];
    return count.lift(op.emit("GatherElements", {candidates, taken}, {{"axis", 1}}));
  });
}

Term integers(const Generator& generator, const Term& count, DType dtype) {
  const Term words = first_words(generator, count, dtype);
  return words_for(dtype) == 2 ? join_words(words) : words;
}

Outputs uniform_full_int(OpContext& op) { return draw(op, integers); }

// The bounds are the last two inputs.
Outputs uniform_int(OpContext& op) {
  const Term least = term(op, op.input_count() - 2).to_int64();
  const Term width = term(op, op.input_count() - 1).to_int64() - least;
  return draw(op, [&](const Generator& generator, const Term& count, DType dtype) {
    const DType unsigned_type = words_for(dtype) == 2 ? DType::u64 : DType::i64;
    return (integers(generator, count, dtype).to(unsigned_type) % width.to(unsigned_type)).to_int64() + least;
  });
}

// Each sample looks a uniform number up in its row's running total of the chances.
Outputs multinomial(OpContext& op) {
  const Term logits = term(op, 0).with_rank(2).to(DType::f64);
  const Term samples = term(op, 1).to_int64().as_scalar();
  const Term count = logits.size(0) * samples;
  Value* infinity = greatest_of(op, DType::f64);
  const Term finite = (logits.apply("Abs") < infinity).choose(logits, op.neg(infinity));
  const Term chances = (finite - finite.reduce("ReduceMax", {1}, true)).apply("Exp");
  const Term totals = Term(op, op.emit("CumSum", {chances, op.integer(1)})).unsqueeze({1});
  const Term shares = fractions(first_words(seeded(term(op, 2)), count, DType::f64), DType::f64).slice(0, count);
  const Term sought = shares.reshape(op.vector_of({logits.size(0), samples, 1})) * totals.slice(-1, kToEnd, 2);
  return (totals <= sought).to(DType::i32).reduce("ReduceSum", {2});
}

Outputs key_and_counter(OpContext& op) {
  const Generator generator = seeded(term(op, 0));
  return {join_words(generator.key), join_words(generator.counter), op.integer(kPhilox)};
}

Outputs algorithm(OpContext& op) { return op.integer(kPhilox); }

}  // namespace

void add_stateless_random(Table& table) {
  constexpr std::string_view kOnlyPhilox = "Only the algorithm Philox.";
  table.add("StatelessMultinomial", multinomial, "As TensorFlow draws on one thread; on more, its own draws differ.");
  table.add("StatelessRandomGetAlg", algorithm);
  table.add({"StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"}, key_and_counter);
  table.add({"StatelessRandomNormal", "StatelessRandomNormalV2"}, normal, kOnlyPhilox);
  table.add({"StatelessRandomUniform", "StatelessRandomUniformV2"}, uniform, kOnlyPhilox);
  table.add({"StatelessRandomUniformFullInt", "StatelessRandomUniformFullIntV2"}, uniform_full_int, kOnlyPhilox);
  table.add({"StatelessRandomUniformInt", "StatelessRandomUniformIntV2"}, uniform_int, kOnlyPhilox);
  table.add({"StatelessTruncatedNormal", "StatelessTruncatedNormalV2"}, truncated_normal, kOnlyPhilox);
}

}  // namespace pb2onnx::lower
